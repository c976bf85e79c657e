"""Writing frames as .mp4 or .gif, one at a time."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av
import av.filter

from ..system.errors import MultiverseError, cause
from ..system.files import partial_beside
from ..system.fixed import TICK_RATE, Bytes
from .soundtrack import Soundtrack
from .waves import RATE


class Format(NamedTuple):
    name: str
    height: int
    every: int  # ticks from one frame to the next
    has_sound: bool = False


FORMATS = {".mp4": Format("mp4", 576, 1, has_sound=True), ".gif": Format("gif", 288, 2)}
# Without them a player guesses the colours from the height.
_BT709_TAGS = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "bt709", "color_range": "tv"}


def _with_palettes(frames: Iterable[Any], first: Any) -> Iterator[Any]:
    """A palette for each frame, since one for all would need the whole film in memory."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=first.width, height=first.height, format=first.format, time_base=first.time_base)
    split = graph.add("split")
    make_palette = graph.add("palettegen", "stats_mode=single")
    use_palette = graph.add("paletteuse", "new=1:dither=none")
    source.link_to(split)
    split.link_to(use_palette, output_idx=0, input_idx=0)
    split.link_to(make_palette, output_idx=1)
    make_palette.link_to(use_palette, input_idx=1)
    use_palette.link_to(graph.add("buffersink"))
    graph.configure()
    for frame in chain(frames, [None]):
        graph.push(frame)
        try:
            while True:
                yield graph.pull()
        except (BlockingIOError, av.EOFError):
            continue


def _in_bt709(frame: Any) -> Any:
    return frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")


def _timed_frames(pictures: Iterable[Bytes], rate: int) -> Iterator[Any]:
    for number, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        frame.pts = number
        frame.time_base = Fraction(1, rate)
        yield frame


def _add_stream(container: Any, kind: Format, rate: int) -> Any:
    if kind.name == "gif":
        return container.add_stream("gif", rate, pix_fmt="pal8")
    if "libx264" in av.codecs_available:
        return container.add_stream("libx264", rate, {"crf": "20"} | _BT709_TAGS, pix_fmt="yuv420p")
    return container.add_stream("mpeg4", rate, _BT709_TAGS, pix_fmt="yuv420p")


def _mux_sound(container: Any, stream: Any, soundtrack: Soundtrack) -> None:
    """The encoder numbers the samples, and cuts them to its own length of frame."""
    for block in soundtrack.take():
        frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), format="flt", layout="stereo")
        frame.sample_rate = RATE
        container.mux(stream.encode(frame))


def write_video(path: Path, kind: Format, pictures: Iterable[Bytes], soundtrack: Soundtrack | None = None) -> int:
    """`pictures` are (rows, columns, RGB) with even sides. Returns how many were written.

    The sound track grows as the pictures are made.
    """
    rate = TICK_RATE // kind.every
    frames = _timed_frames(pictures, rate)
    first = next(frames)
    frames = chain([first], frames)
    frames = _with_palettes(frames, first) if kind.name == "gif" else map(_in_bt709, frames)
    count = 0
    try:
        with partial_beside(path) as partial:
            # FFmpeg opens the file itself, since PyAV loses the cause when a Python file's write fails.
            with av.open(f"file:{partial}", "w", format=kind.name) as container:
                stream = _add_stream(container, kind, rate)
                stream.codec_context.width = first.width
                stream.codec_context.height = first.height
                audio = container.add_stream("aac", RATE, layout="stereo") if soundtrack else None
                for frame in frames:
                    container.mux(stream.encode(frame))
                    count += 1
                    if soundtrack:
                        _mux_sound(container, audio, soundtrack)
                if soundtrack and audio:
                    soundtrack.ring_out()
                    _mux_sound(container, audio, soundtrack)
                    container.mux(audio.encode(None))
                container.mux(stream.encode(None))
            partial.replace(path)
    except (av.FFmpegError, OSError) as error:
        raise MultiverseError(f"cannot write {path}: {cause(error)}") from error
    return count
