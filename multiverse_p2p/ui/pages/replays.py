"""The list of replays, and what can be done with one."""

import time
import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lockstep import plain, read_replay

from ...matches.facts.events import Announce, Progress
from ...matches.facts.report import MatchReport
from ...matches.loops.viewer import ReplayMatch
from ...matches.saved.recording import folder_of_world, list_replays, own_shelf
from ...matches.saved.records import Record, enter_replay
from ...matches.saved.summary import Summary, summarise
from ...matches.setup.lobby import Cancelled
from ...system.errors import MultiverseError
from ...worlds.loading import race_in
from ...worlds.state import SUBTICKS
from .. import boards, words
from ..editor.background import Latest
from ..text import GOLD, RED, SEAT_COLOURS, WHITE
from .choices import keep_items
from .export import ExportPage
from .home import Home
from .items import Button, Item, choice
from .menu import Page

_LOOK_AROUND = 12  # replays either side of the chosen one that are read


def _draw_summary(column: boards.Column, summary: Summary | None) -> None:
    if summary is None:
        column.note("Reading...")
        return
    if summary.problem:
        column.note("It cannot be read.", RED)
        return
    length = words.clock(summary.ticks * SUBTICKS, decimals=1)
    if summary.track:
        boards.track_card(column, summary.track, words.sky(summary.conditions), most=32)
    column.heading("Best laps" if summary.track else f"{summary.world}: best laps", f"the race lasts {length}")
    lines = []
    for seat, (name, lap) in enumerate(zip(summary.names, summary.best_laps, strict=True)):
        colour = GOLD if lap and lap == summary.best_lap else WHITE
        won = "winner" if seat == summary.winner and len(summary.names) > 1 else ""
        lines.append(boards.Line(SEAT_COLOURS[seat], name, won, words.clock(lap) if lap else "no lap", colour))
    column.lines(lines)


class _DeletePage(Page):
    title = "Delete this replay?"
    has_side = False

    def __init__(self, parent: Page, path: Path, deleted: Callable[[], object]) -> None:
        super().__init__(parent.pages)
        self.subtitle = "A best lap has a copy of its own, and stays"
        self._parent = parent
        self._path = path
        self._deleted = deleted

    def _delete(self) -> None:
        try:
            self._path.unlink(missing_ok=True)
        except OSError as error:
            raise MultiverseError(f"cannot delete {self._path}: {error.strerror}") from error
        self._deleted()
        self._parent.back()

    def items(self) -> list[Item]:
        return [Button("Keep it", self.back), Button("Delete it", self._delete)]


class ReplayPage(Page):
    title = "Replay"

    def __init__(self, home: Home, path: Path, summary: Summary, deleted: Callable[[], object]) -> None:
        super().__init__(home.pages)
        self.subtitle = plain(path.name)
        self.problem = words.sentence(plain(summary.problem, 400))
        self._home = home
        self._path = path
        self._summary = summary
        self._deleted = deleted
        self._seat = summary.winner or 0

    def _set_seat(self, seat: int) -> None:
        self._seat = seat

    def _race_ghost(self, mode: str) -> None:
        home = self._home
        home.wish = home.plan(mode, ghost=str(self._path), ghost_seat=self._seat, bot=home.choices.bot)

    def _open(self, announce: Announce, paced: bool = False) -> ReplayMatch:
        replay = read_replay(self._path)
        world = self._home.worlds.load(folder_of_world(self._path, replay), self._home.base.backend, announce)
        return ReplayMatch(race_in(world), MatchReport(), replay, paced)

    def _verified_laps(self, announce: Announce, cancelled: Callable[[], bool]) -> list[Record]:
        match = self._open(announce)
        replay = read_replay(self._path)
        while not match.done:
            if cancelled():
                raise Cancelled
            match.pump()
            announce(Progress("Verifying", match.tape.tick / max(replay.ticks, 1)))
        return enter_replay(match.race, self._path, replay, match.tape.state, announce, unnamed_too=True)

    def _verify(self) -> None:
        entered = self._home.wait(self._verified_laps)
        names = ", ".join(record.name for record in entered)
        self.news = f"It verifies. In the table: {names}" if entered else "It verifies, and improves on nobody's lap"

    def _export(self) -> None:
        match = self._home.wait(lambda announce, _: self._open(announce, paced=True))  # which can jump to a clip
        self.pages.open(ExportPage(self._home, self._path, match, self._seat))

    def items(self) -> list[Item]:
        summary = self._summary
        items: list[Item] = []
        if not summary.problem:
            items.append(Button("Watch", partial(self._home.watch, self._path)))
            if len(summary.names) > 1:
                seats = range(len(summary.names))
                items.append(
                    choice(
                        "Car",
                        self._seat,
                        seats,
                        self._set_seat,
                        summary.names.__getitem__,
                        "For the ghost and the video",
                    )
                )
            if summary.track:
                items.append(Button("Time trial with its ghost", partial(self._race_ghost, "trial")))
            items.append(Button("Race with its ghost", partial(self._race_ghost, "solo")))
            items.append(Button("Verify, and enter its laps", self._verify, hint="They join the table of its track"))
            items.append(Button("Export a video", self._export, hint="All of it, or a clip"))
            items += keep_items(self, summary.track)
        items.append(
            Button(
                "Show its folder",
                lambda: webbrowser.open(self._path.absolute().parent.as_uri()),
                hint=plain(self._path),
            )
        )
        if self._path.parent == own_shelf():
            items.append(Button("Delete", lambda: self.pages.open(_DeletePage(self, self._path, self._deleted))))
        return [*items, Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        _draw_summary(column, self._summary)


class ReplaysPage(Page):
    title = "Replays"

    def __init__(self, home: Home) -> None:
        super().__init__(home.pages)
        self._home = home
        self._summaries: dict[Path, Summary] = {}
        self._reader = Latest(self._read)
        self.refresh()

    def refresh(self) -> None:
        self._replays = list_replays()
        self.subtitle = f"{len(self._replays)} saved" if self._replays else "Every race is saved here"

    def back(self) -> None:
        self._reader.close()
        super().back()

    def _read(self, path: Path) -> Summary:
        if path not in self._summaries:
            self._summaries[path] = summarise(path, self._home.worlds.load)
        return self._summaries[path]

    def _open(self, path: Path) -> None:
        summary = self._summaries.get(path) or self._home.wait(lambda *_: self._read(path))
        self.pages.open(ReplayPage(self._home, path, summary, self.refresh))

    def _label(self, path: Path) -> str:
        summary = self._summaries.get(path)
        if summary is None or summary.problem:
            return plain(path.stem)
        place = summary.track.name if summary.track else summary.world.title()
        return place if summary.winner is None else f"{place}: {summary.names[summary.winner]}"

    def items(self) -> list[Item]:
        items: list[Item] = [
            Button(
                self._label(path),
                partial(self._open, path),
                time.strftime("%d %b %H:%M", time.localtime(at)),
                key=str(path),
            )
            for path, at in self._replays
        ]
        return [*items, Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        paths = [replay.path for replay in self._replays]
        key = self.chosen.key
        at = paths.index(Path(key)) if key else len(paths)
        near = sorted(range(max(at - _LOOK_AROUND, 0), min(at + _LOOK_AROUND, len(paths))), key=lambda i: abs(i - at))
        if unread := [paths[number] for number in near if paths[number] not in self._summaries]:
            self._reader.ask(unread[0])
        if key:
            _draw_summary(column, self._summaries.get(Path(key)))
