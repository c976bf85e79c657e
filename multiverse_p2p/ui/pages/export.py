"""A replay, or a clip of it, as a video."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lockstep import plain

from ...matches.facts.events import Announce, Progress
from ...matches.loops.viewer import ReplayMatch
from ...matches.setup.lobby import Cancelled
from ...system.errors import MultiverseError
from ...system.files import check_writable, data_folder, free_name
from ...system.fixed import TICK_RATE
from ...system.libraries import install_command
from ...worlds.angles import Angle
from ...worlds.state import SUBTICKS
from .. import boards, words
from ..clips import Clip, marked_clip
from ..film import Film, frames_of
from .home import Home
from .items import Button, Item, Slider, choice
from .menu import Page

_FORMATS = {".mp4": "MP4, with sound", ".gif": "GIF"}


class ExportPage(Page):
    title = "Export a video"

    def __init__(self, home: Home, path: Path, match: ReplayMatch, seat: int) -> None:
        super().__init__(home.pages)
        self._home = home
        self._path = path
        self._match = match
        self._seconds = range(match.ticks.start // TICK_RATE, math.ceil(match.ticks[-1] / TICK_RATE) + 1)
        self._views = list(dict.fromkeys([*((one,) for one in range(match.race.seats)), (*range(match.race.seats),)]))
        self._clip = Clip(self._seconds[0], self._seconds[-1], (seat,), Angle.CHASE)
        self._suffix = ".mp4"
        self.refresh()

    def refresh(self) -> None:
        clip = marked_clip(self._path)
        if clip and clip.from_s in self._seconds and clip.to_s >= clip.from_s and clip.seats in self._views:
            self._clip = clip._replace(to_s=min(clip.to_s, self._seconds[-1]))

    def _set(self, **changes: Any) -> None:
        """One end of the clip pushes the other."""
        clip = self._clip._replace(**changes)
        if clip.from_s > clip.to_s:
            second = clip.from_s if "from_s" in changes else clip.to_s
            clip = clip._replace(from_s=second, to_s=second)
        self._clip = clip

    def _set_suffix(self, suffix: str) -> None:
        self._suffix = suffix

    def _video(self, announce: Announce, cancelled: Callable[[], bool]) -> Path:
        try:
            from ..video import FORMATS, write_video
        except ModuleNotFoundError as error:
            command = install_command("video")
            raise MultiverseError(f"a video needs the package av; in a clone, run: {command}") from error
        kind = FORMATS[self._suffix]
        clip = self._clip
        match = self._match
        ticks = range(max(clip.ticks.start, match.ticks.start), min(clip.ticks.stop, match.ticks.stop), kind.every)
        if clip.from_s == clip.to_s:
            raise MultiverseError("there is nothing between the clip's start and its end")
        video = free_name(data_folder() / "videos" / f"{self._path.stem}{self._suffix}")
        check_writable(video, "the video")
        match.seats = clip.seats

        def tell() -> None:
            if cancelled():
                raise Cancelled
            announce(Progress("Making the video", (match.tape.tick - ticks.start) / (ticks.stop - ticks.start)))

        film = Film(match.world, kind.height, len(clip.seats), hud=True, plain=False, sound=kind.has_sound)
        write_video(video, kind, frames_of(match, film, ticks, tell, clip.angle), film.soundtrack)
        return video

    def _export(self) -> None:
        self.news = f"The video is {plain(self._home.wait(self._video))}"

    def _view_name(self, seats: tuple[int, ...]) -> str:
        return self._match.names[seats[0]] if len(seats) == 1 else "All"

    def items(self) -> list[Item]:
        clip = self._clip
        hint = "While it plays, M or B marks the clip's start, and then its end"
        items: list[Item] = [
            Button("Export", self._export, f"{clip.to_s - clip.from_s} s"),
            Button("Watch, and mark a clip", lambda: self._home.watch(self._path), hint=hint),
        ]
        if len(self._seconds) > 1:
            items.append(Slider("From second", clip.from_s, self._seconds, lambda second: self._set(from_s=second)))
            items.append(Slider("To second", clip.to_s, self._seconds, lambda second: self._set(to_s=second)))
        if len(self._views) > 1:
            items.append(choice("Car", clip.seats, self._views, lambda seats: self._set(seats=seats), self._view_name))
        if self._match.world.abilities.cameras:
            items.append(choice("Camera", clip.angle, list(Angle), lambda angle: self._set(angle=angle), _angle_name))
        items.append(choice("Format", self._suffix, list(_FORMATS), self._set_suffix, _FORMATS.__getitem__))
        return [*items, Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        start, end = (words.clock(second * TICK_RATE * SUBTICKS, decimals=1) for second in self._clip[:2])
        column.heading("The clip", f"{start} to {end}")
        if track := self._match.race.track:
            boards.track_card(column, track, most=50)


def _angle_name(angle: Angle) -> str:
    return angle.name.title()
