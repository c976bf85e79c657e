"""From a folder to frames on the logs' clock."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("cv2")
pytest.importorskip("scipy")

import cv2
from toy_footage import HEADINGS, camera_yaws, race, view, write_log, write_video

from multiverse_p2p.lab.learn.drives import Drive
from multiverse_p2p.lab.learn.filming import SCORES, Filming
from multiverse_p2p.lab.learn.footage import LogHints, clips, find_recordings, frames, holding_out, store
from multiverse_p2p.lab.learn.footage.hud import HudFinder
from multiverse_p2p.lab.learn.footage.motion import Motion
from multiverse_p2p.lab.learn.footage.timing import pieces_of
from multiverse_p2p.system.errors import MultiverseError

LATE_S = 7.33
FILMED_S = 16


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    yaws = camera_yaws(0, 40, LATE_S + np.arange(20 * FILMED_S) / 20)
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4", [view(yaw) for yaw in yaws])


@pytest.fixture
def fill(tmp_path, video):
    def fill(*names, rows=None):
        for name in names:
            if name.lower().endswith(".csv"):
                write_log(tmp_path / name, race() if rows is None else rows)
            else:
                (tmp_path / name).write_bytes(video.read_bytes())
        return tmp_path

    return fill


@pytest.fixture(scope="module")
def clip(video):
    write_log(video.with_suffix(".csv"), race())
    (recording,) = find_recordings(video.parent, least_seconds=1).recordings
    return store(recording, video.parent / "work")


def drives_of(rows):
    return (Drive("a", "a", 0, rows[:, 0], rows[:, 1:7], rows[:, 7:]),)


def test_files_pair_by_name_in_any_case(fill):
    folder = fill(
        "A.0.MP4", "a.0.csv", "a.1.mov", "A.1.CSV", "b.mkv", "b.mkv.csv", "c.csv", "d.mp4", "._b.mkv", "b.jpg"
    )
    (folder / "notes.txt").write_text("Filmed on Monday")
    (folder / "laps.csv").write_text("lap,time\n1,61.2\n2,59.8\n")
    footage = find_recordings(folder, least_seconds=40)
    found = [(one.name, one.race, one.player, one.seconds) for one in footage.recordings]
    assert found == [("A.0", "a", 0, FILMED_S), ("a.1", "a", 1, FILMED_S), ("b", "b", 0, FILMED_S)]
    assert [drive.name for drive in footage.drives] == ["A.0", "a.1", "b", "c"]
    for words in ("c.csv has no video, so", "d.mp4 is left out", "laps.csv has no video, and is left out"):
        assert any(words in note for note in footage.notes)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.csv"], "has no video in it"),
        (["a.mp4", "b.csv"], "has 16 s of video, and a world needs 60 s"),
        (["a.mp4", "a.csv"], "has 16 s of video with a log, and a world needs 60 s"),
        (["a.0.mp4", "a.1.mp4", "a.2.mp4"], "a world has two players"),
        (["a.mp4", "a.0.mp4"], "rename one"),
    ],
)
def test_a_folder_that_cannot_teach_is_refused(fill, names, message):
    with pytest.raises(MultiverseError, match=message):
        find_recordings(fill(*names))


def test_videos_with_no_poses_are_left_to_be_located(fill):
    write_log(fill("a.mp4") / "a.csv", race()[:, [0, 7, 8, 9]], [HEADINGS[0], *HEADINGS[7:]])
    footage = find_recordings(fill("b.mp4"), least_seconds=1)
    assert not footage.drives and "a.csv does not say where the car was" in footage.notes[0]
    assert [(one.name, bool(one.controls)) for one in footage.recordings] == [("a", True), ("b", False)]


def test_a_held_out_race_has_both_its_screens_and_leaves_one_to_learn_from(fill):
    folder = fill("a.0.mp4", "a.0.csv", "a.1.mp4", "a.1.csv", "b.mp4", "b.csv")
    footage = find_recordings(folder, least_seconds=1)
    assert [one.is_held_out for one in holding_out(footage, ["A.1.MP4"]).recordings] == [True, True, False]
    for names, message in ((["c"], "no such video"), (["a.0", "b"], "no race to learn from")):
        with pytest.raises(MultiverseError, match=message):
            holding_out(footage, names)


def test_no_frame_of_a_held_out_video_is_learned_from_and_no_other_is_scored(clip):
    rows = race()
    drives = [*drives_of(rows), replace(drives_of(rows)[0], name="b", race="b")]
    taught = replace(clip, recording=replace(clip.recording, race="b"))
    assert SCORES in Filming([clip, taught], drives).use[len(clip) :]
    filming = Filming([replace(clip, recording=replace(clip.recording, is_held_out=True)), taught], drives)
    assert ((filming.use == SCORES) == (filming.clip == 0)).all()


def test_two_players_need_one_clock(fill):
    fill("a.1.mp4", "a.1.csv", rows=race() + 100 * np.eye(10)[0])
    with pytest.raises(MultiverseError, match="their logs share no time"):
        find_recordings(fill("a.0.mp4", "a.0.csv"))


@pytest.mark.parametrize("flipped", [[9], [2, 4, 6]], ids=["steering to the left", "left-handed"])
def test_the_video_tells_mirrored_axes_from_mirrored_steering(fill, flipped):
    rows = race()
    rows[:, flipped] *= -1
    (drive,) = find_recordings(fill("a.mp4", "a.csv", rows=rows), least_seconds=1).drives
    np.testing.assert_allclose(np.column_stack([drive.poses, drive.controls]), race()[:, 1:], atol=1e-5)


def test_stored_frames_are_the_videos_on_the_logs_clock(clip, video):
    assert clip.offset_s == pytest.approx(LATE_S, abs=0.03)
    assert len(clip) > 0.9 * 20 * FILMED_S and not clip.hud.any()
    assert clip.times == pytest.approx(clip.video_times + clip.offset_s)
    with ThreadPoolExecutor(4) as pool:
        read = list(pool.map(clip.read, range(0, len(clip), 40)))
    assert np.array_equal(read, [next(frames(video, start_s=time))[1] for time in clip.video_times[::40]])


def test_another_log_is_refused_unless_an_offset_is_given(clip, fill, monkeypatch):
    monkeypatch.setattr(clips, "fresh_frames", None)  # what is stored is used again
    mirrored = race() * [1, 1, -1, 1, -1, 1, -1, 1, 1, -1]
    for rows, message in ((race(1), "is not that video's.*--offset a="), (mirrored, "mirrored.*--handed")):
        with pytest.raises(MultiverseError, match=message):
            store(replace(clip.recording, drives=drives_of(rows)), clip.path.parent)
    folder = fill("a.mp4", "a.csv", rows=race(1))
    (forced,) = find_recordings(folder, LogHints(offsets_s={"A": -10}), least_seconds=1).recordings
    early = store(replace(forced, video=clip.recording.video), clip.path.parent)
    assert (early.times[0], early.video_times[0], early.times[-1]) == pytest.approx((0, 10, 5.95))


def test_a_changed_video_or_rate_is_stored_again_and_a_full_disk_leaves_nothing(clip, tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", [view(number / 20) for number in range(20)])
    recording, work = replace(clip.recording, video=path, given_offset_s=1), tmp_path / "work"
    assert [len(store(recording, work, per_second)) for per_second in (20, 10)] == [20, 10]
    write_video(path, [view(number / 20) for number in range(10)])
    assert len(store(recording, work, 10)) == 5

    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(MultiverseError, match=r"No space left.*take up to 47 MB"):
        store(recording, work)
    assert list(work.iterdir()) == []


@pytest.mark.parametrize(("lag_s", "offset_s"), [(0, 12.34), (0.15, -20.02), (0.45, 0.71)])
def test_the_offset_allows_for_the_cameras_lag(lag_s, offset_s):
    times = np.arange(0, 60, 1 / 20)
    pans = 130 * camera_yaws(0, 100, times + offset_s + 25, lag_s)
    rows = race(0, 100, 50)[50 * 25 :] - 25 * np.eye(10)[0]
    (piece,) = pieces_of(Motion(times, pans), drives_of(rows))
    assert (piece.offset_s, piece.drift) == pytest.approx((offset_s, 0), abs=0.02)


def test_a_pause_that_stops_only_the_logs_clock_and_a_clock_that_runs_fast():
    times = np.arange(0, 100, 1 / 20)
    pans, drives = 130 * camera_yaws(0, 100, times), drives_of(race(0, 100))
    before, after = pieces_of(Motion(times + 8 * (times > 40), pans), drives)
    assert (before.offset_s, after.offset_s) == pytest.approx((0, -8), abs=0.02)
    assert 39 < before.end_s <= 40 and 48 <= after.start_s < 49
    (piece,) = pieces_of(Motion(times * 1.001, pans), drives)
    assert piece.on_log(times * 1.001) == pytest.approx(times, abs=0.02)


def test_the_hud_is_masked_and_the_car_and_the_sky_are_not():
    finder, covered = HudFinder(), np.zeros((192, 256), bool)
    for number in range(80):
        scene = cv2.resize(view(number / 9), (256, 192))
        picture = scene.copy()
        picture[160:186, 200:250] //= 3
        cv2.putText(picture, f"LAP {number * 137 % 1000:03}", (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 0))
        cv2.circle(picture, (30, 150), 22, (255, 255, 255), 2)
        cv2.line(picture, (30, 150), (30 + round(20 * np.cos(number)), 150 + round(20 * np.sin(number))), (255, 0, 0))
        covered |= (picture != scene).any(axis=2)
        finder.add(picture)
    mask = finder.mask()
    assert mask[covered].all()
    assert not mask[:, 70:190].any() and not mask[30:120].any()
