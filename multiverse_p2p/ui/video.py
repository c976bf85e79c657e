"""Writing frames as .mp4 or .gif, one at a time."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av
import av.filter

from ..system.errors import MultiverseError
from ..system.files import replacing
from ..system.fixed import TICK_RATE, Bytes


class Format(NamedTuple):
    name: str
    height: int
    every: int  # ticks from one frame to the next


FORMATS = {".mp4": Format("mp4", 576, 1), ".gif": Format("gif", 288, 2)}


def _with_palettes(frames: Iterable[Any], first: Any) -> Iterator[Any]:
    """A palette for each frame, since one for all would need the whole film in memory."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=first.width, height=first.height, format=first.format, time_base=first.time_base)
    split, make = graph.add("split"), graph.add("palettegen", "stats_mode=single")
    use, sink = graph.add("paletteuse", "new=1:dither=none"), graph.add("buffersink")
    for start, end, out_port, in_port in (
        (source, split, 0, 0), (split, use, 0, 0), (split, make, 1, 0), (make, use, 0, 1), (use, sink, 0, 0),
    ):  # fmt: skip
        start.link_to(end, out_port, in_port)
    graph.configure()
    for frame in chain(frames, [None]):
        graph.push(frame)
        try:
            while True:
                yield graph.pull()
        except (BlockingIOError, av.EOFError):
            continue


def write_video(path: Path, kind: Format, pictures: Iterable[Bytes]) -> int:
    """`pictures` are (rows, columns, RGB) with even sides. Returns how many were written."""
    rate, count = TICK_RATE // kind.every, 0

    def timed() -> Iterator[Any]:
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = number, Fraction(1, rate)
            yield frame

    frames, gif = timed(), kind.name == "gif"
    first = next(frames)
    try:
        with replacing(path, "w+b") as file, av.open(file, "w", format=kind.name) as container:
            codec = "gif" if gif else "libx264" if "libx264" in av.codecs_available else "mpeg4"
            stream: Any = container.add_stream(codec, rate, {"crf": "20"} if codec == "libx264" else {})
            stream.width, stream.height, stream.pix_fmt = first.width, first.height, "pal8" if gif else "yuv420p"
            for frame in _with_palettes(chain([first], frames), first) if gif else chain([first], frames):
                container.mux(stream.encode(frame))
                count += 1
            container.mux(stream.encode(None))
    except (av.FFmpegError, OSError) as error:
        raise MultiverseError(f"cannot write {path}: {error.strerror}") from error
    return count
