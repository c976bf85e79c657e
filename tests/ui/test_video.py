"""A video's colours, as a player works them out."""

import numpy as np
import pytest

av = pytest.importorskip("av", reason="needs the video extra")
from multiverse_p2p.ui.video import FORMATS, write_video  # noqa: E402


@pytest.mark.parametrize("codecs", [av.codecs_available, {"mpeg4"}], ids=["usual", "without x264"])
def test_an_mp4_is_in_bt709_and_says_so(tmp_path, monkeypatch, codecs):
    monkeypatch.setattr(av, "codecs_available", codecs)
    write_video(tmp_path / "a.mp4", FORMATS[".mp4"], [np.full((720, 64, 3), (40, 200, 60), np.uint8)])
    with av.open(tmp_path / "a.mp4") as video:
        (frame,) = video.decode(video=0)
        stream = video.streams.video[0].codec_context
        assert (stream.colorspace, stream.color_primaries, stream.color_trc, stream.color_range) == (1, 1, 1, 1)
    luma, blue, red = (bytes(plane)[0] for plane in frame.planes)
    light = 0.2126 * 40 + 0.7152 * 200 + 0.0722 * 60  # ITU-R BT.709, items 3.2 to 3.4
    wanted = 16 + 219 * light / 255, 128 + 224 * (60 - light) / 1.8556 / 255, 128 + 224 * (40 - light) / 1.5748 / 255
    assert (luma, blue, red) == pytest.approx(wanted, abs=2)
