from fractions import Fraction

import numpy as np
import pytest

pytest.importorskip("cv2")
pytest.importorskip("scipy")

import av
import cv2
from toy_footage import view, write_video

from multiverse_p2p.lab.learn.footage import frames
from multiverse_p2p.lab.learn.footage.motion import fresh_frames
from multiverse_p2p.system.errors import MultiverseError

PICTURE = cv2.GaussianBlur(view(0), (0, 0), 1.5)[:, :, [0, 0, 0]]  # grey, which a codec keeps best


def first(path, size=(96, 128)):
    return next(frames(path, size))[1]


def test_a_frame_is_the_mean_of_each_two_by_two_pixels(tmp_path):
    path = write_video(tmp_path / "a.mp4", [cv2.resize(view(0), (512, 384))])
    with av.open(str(path)) as container:
        whole = next(container.decode(video=0)).to_ndarray(format="rgb24")
    assert abs(first(path, (192, 256)) - whole.reshape(192, 2, 256, 2, 3).mean(axis=(1, 3))).max() <= 0.5


def narrow_pixels(stream):
    stream.codec_context.sample_aspect_ratio = Fraction(2)


def padded(picture, rows, columns, level):
    return np.pad(picture, ((rows, rows), (columns, columns), (0, 0)), constant_values=level)


@pytest.mark.parametrize(
    ("stored", "prepare"),
    [
        (padded(PICTURE, 0, 32, 200), None),
        (padded(PICTURE, 48, 0, 200), None),
        (padded(PICTURE, 16, 16, 0), None),
        (padded(padded(PICTURE, 0, 16, 200), 16, 0, 0), None),
        (cv2.resize(PICTURE, (64, 96), interpolation=cv2.INTER_AREA), narrow_pixels),
        (np.rot90(PICTURE), lambda stream: stream.set_display_rotation(-90)),
    ],
    ids=["wide", "tall", "framed in black", "wide between bars", "pixel aspect", "turned"],
)
def test_any_shape_gives_the_middle_upright(tmp_path, stored, prepare):
    path = write_video(tmp_path / "a.mp4", [stored] * 2, prepare=prepare)
    assert abs(first(path).astype(int) - PICTURE).mean() < 4


def test_a_night_sky_is_no_bar(tmp_path):
    night = PICTURE * (np.arange(96) >= 16)[:, None, None]
    assert abs(first(write_video(tmp_path / "a.mp4", [night] * 2)).astype(int) - night).mean() < 4


@pytest.mark.parametrize("full", [False, True])
def test_the_streams_colour_matrix_and_range_are_used(tmp_path, full):
    red, green, blue = colour = np.array([200, 60, 30])
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue  # BT.709
    planes = np.array([luma, (blue - luma) / 1.8556, (red - luma) / 1.5748])
    planes = planes + [0, 128, 128] if full else planes * [219, 224, 224] / 255 + [16, 128, 128]  # noqa: RUF005
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", width=64, height=48, pix_fmt="yuv444p")
        frame = av.VideoFrame.from_ndarray(np.tile(planes.round().astype(np.uint8)[:, None, None], (48, 64)), "yuv444p")
        stream.codec_context.colorspace = frame.colorspace = 1
        stream.codec_context.color_range = frame.color_range = 2 if full else 1
        container.mux([*stream.encode(frame), *stream.encode()])
    assert abs(first(tmp_path / "a.mkv") - colour).max() <= 3


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_times_are_the_streams_own_and_a_run_can_be_fetched_from_any(tmp_path, suffix):
    times = np.append(0, np.random.default_rng(0).integers(20, 200, 59)).cumsum() / 1000
    path = write_video(tmp_path / f"a: 100%.{suffix}", [view(time) for time in times], times)
    everything = list(frames(path, (24, 32)))
    assert [time for time, _ in everything] == pytest.approx(times)
    run = list(frames(path, (24, 32), start_s=times[40], seconds=times[45] - times[40]))
    assert [time for time, _ in run] == pytest.approx(times[40:45])
    assert np.array_equal([picture for _, picture in run], [picture for _, picture in everything[40:45]])


def test_repeats_and_freezes_are_dropped_and_the_rest_thinned_to_twenty_a_second(tmp_path):
    shown = [*np.repeat(np.arange(15), 4), *[14] * 60, *range(15, 75)]  # at 15, 0 and 60 frames a second
    path = write_video(tmp_path / "a.mp4", [view(0.03 * number) for number in shown], np.arange(180) / 60)
    times = np.array([time for time, _ in fresh_frames(path)])
    assert times[times < 2] == pytest.approx(np.arange(15) / 15, abs=1e-3)
    assert 20 <= (times >= 2).sum() <= 21


def test_a_damaged_video_gives_what_it_has_or_a_message(tmp_path):
    data = write_video(tmp_path / "whole.mkv", [view(number / 20) for number in range(40)]).read_bytes()
    (tmp_path / "cut.mkv").write_bytes(data[: len(data) // 2])
    assert 10 < len(list(frames(tmp_path / "cut.mkv"))) < 30
    for junk in (b"", b"no video" * 100, data[:300]):
        (tmp_path / "junk.mkv").write_bytes(junk)
        with pytest.raises(MultiverseError, match=r"junk\.mkv"):
            list(frames(tmp_path / "junk.mkv"))
