"""Any video that PyAV opens, as upright frames of one size with their true times."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ....system.errors import MultiverseError, cause
from ....system.fixed import Bytes

SIZE = (192, 256)  # rows and columns
_ASPECT = 4 / 3
_BLACK = 20  # the most that compression leaves in a black bar, of 255
_BAR_SAMPLES = 6
_USUAL_RATE = 25  # of a bare stream, which has no time stamps
_SLACK_S = 1e-4


class Shot(NamedTuple):
    """A decoded frame, not yet converted."""

    time_s: float  # from the start of the video
    frame: av.VideoFrame


class Framing(NamedTuple):
    """Which part of the stored picture is used, and which way up."""

    width: int
    height: int
    rows: slice
    columns: slice
    quarter_turns: int  # anticlockwise


@contextmanager
def _opened(video: Path) -> Iterator[InputContainer]:
    try:
        # Absolute, so that a name with a colon in it is not taken for an address.
        with av.open(str(video.absolute()), metadata_errors="ignore") as container:
            if not container.streams.video:
                raise MultiverseError(f"{video.name} has no picture")
            yield container
    except av.FFmpegError as error:
        raise MultiverseError(f"cannot read {video.name} as a video: {cause(error)}") from error


def _decoded(container: InputContainer) -> Iterator[Shot]:
    """In order of time. A damaged stretch is passed over, as a player would."""
    stream = container.streams.video[0]
    origin_s = float(stream.start_time * stream.time_base) if stream.start_time and stream.time_base else 0.0
    period_s = 1 / float(stream.guessed_rate or _USUAL_RATE)
    last_s = None
    for packet in container.demux(stream):
        try:
            decoded = stream.decode(packet)
        except av.InvalidDataError:
            continue
        for frame in decoded:
            following_s = 0.0 if last_s is None else last_s + period_s
            time_s = following_s if frame.pts is None else frame.time - origin_s
            last_s = time_s if last_s is None or time_s > last_s else following_s
            yield Shot(last_s, frame)


def _seek(container: InputContainer, time_s: float) -> None:
    stream = container.streams.video[0]
    container.seek((stream.start_time or 0) + int(time_s / (stream.time_base or 1)), stream=stream)


def shots(video: Path, start_s: float = 0.0) -> Iterator[Shot]:
    """From the first frame at or after `start_s`."""
    # Some containers seek to a key frame after the time asked for, or to no key frame, or cannot seek at all.
    for seek_s in (start_s, start_s - 2, start_s - 15):
        if seek_s <= 0:
            break
        with _opened(video) as container:
            try:
                _seek(container, seek_s)
            except av.FFmpegError:
                break
            decoded = _decoded(container)
            first = next(decoded, None)
            is_sound = first and first.frame.key_frame and first.frame.pts is not None
            if first and is_sound and first.time_s <= start_s + _SLACK_S:
                yield from (shot for shot in itertools.chain([first], decoded) if shot.time_s >= start_s - _SLACK_S)
                return
    with _opened(video) as container:
        yield from (shot for shot in _decoded(container) if shot.time_s >= start_s - _SLACK_S)


def length_s(video: Path) -> float:
    """Also makes sure that a frame of it decodes."""
    with _opened(video) as container:
        stream = container.streams.video[0]
        if next(_decoded(container), None) is None:
            raise MultiverseError(f"{video.name} has no frame that can be decoded")
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        if container.duration:
            return container.duration / av.time_base
        # A recording that was cut short never wrote its length.
        return sum(1 for _ in container.demux(stream)) / float(stream.guessed_rate or _USUAL_RATE)


def _bar(lit: np.ndarray) -> int:
    """Bars come in equal pairs; black on one side alone is a night sky."""
    return int(min(lit.argmax(), lit[::-1].argmax()))


def _middle(whole: int, wanted: float) -> slice:
    margin = min(round((whole - wanted) / 2), (whole - 1) // 2)
    return slice(margin, whole - margin)


@lru_cache(maxsize=256)
def _framing(video: Path, _version: tuple[int, int]) -> Framing:
    seconds = length_s(video)
    with _opened(video) as container:
        first = next(_decoded(container)).frame
        pixel_aspect = float(container.streams.video[0].sample_aspect_ratio or 1)
        samples = [first]
        with suppress(av.FFmpegError):
            for sample in range(1, _BAR_SAMPLES):
                _seek(container, seconds * sample / _BAR_SAMPLES)
                samples += [shot.frame for shot in itertools.islice(_decoded(container), 1)]
    width, height = first.width, first.height
    lit_rows, lit_columns = np.zeros(height, int), np.zeros(width, int)
    for frame in samples:
        lit = frame.to_ndarray(width=width, height=height, format="gray") > _BLACK
        lit_rows += lit.mean(axis=1) > 0.25
        lit_columns += lit.mean(axis=0) > 0.25
    # A menu may fill the screen where the game does not.
    rows = height - 2 * _bar(lit_rows > lit_rows.max() / 3)
    columns = width - 2 * _bar(lit_columns > lit_columns.max() / 3)
    quarter_turns = round(first.rotation / 90) % 4
    columns_per_row = (1 / _ASPECT if quarter_turns % 2 else _ASPECT) / pixel_aspect
    kept_rows, kept_columns = min(rows, columns / columns_per_row), min(columns, rows * columns_per_row)
    return Framing(width, height, _middle(height, kept_rows), _middle(width, kept_columns), quarter_turns)


class Converter:
    """Turns one video's decoded frames into pictures. For one thread."""

    def __init__(self, video: Path, size: tuple[int, int] = SIZE) -> None:
        facts = video.stat()
        self._framing = _framing(video, (facts.st_size, facts.st_mtime_ns))
        self._size = size[::-1] if self._framing.quarter_turns % 2 else size
        self._colour = VideoReformatter()
        self._grey = VideoReformatter()

    def picture(self, shot: Shot) -> Bytes:
        """uint8 (rows, columns, 3)."""
        framing = self._framing
        whole = self._colour.reformat(shot.frame, framing.width, framing.height, "rgb24", threads=1).to_ndarray()
        small = cv2.resize(whole[framing.rows, framing.columns], self._size[::-1], interpolation=cv2.INTER_AREA)
        return np.ascontiguousarray(np.rot90(small, framing.quarter_turns))

    def glance(self, shot: Shot) -> Bytes:
        """A few of its pixels in grey, which is enough to tell whether it repeats another."""
        grey = self._grey.reformat(shot.frame, 128, 96, "gray", interpolation="POINT", threads=1)
        return np.asarray(grey.to_ndarray(), np.uint8)


def frames(
    video: Path, size: tuple[int, int] = SIZE, start_s: float = 0.0, seconds: float = math.inf
) -> Iterator[tuple[float, Bytes]]:
    """Each frame's time on the video's clock, and its picture: without black bars, and cut to 4:3 about the centre."""
    converter = Converter(video, size)
    for shot in shots(video, start_s):
        if shot.time_s >= start_s + seconds - _SLACK_S:
            return
        yield shot.time_s, converter.picture(shot)
