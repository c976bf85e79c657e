"""The main menu, and the pages that set up a race."""

from dataclasses import replace
from enum import Enum
from functools import lru_cache, partial
from pathlib import Path

from lockstep import relay_name

from ...matches.facts.view import Medals, Placing
from ...matches.saved.ghost import BEST, NONE
from ...matches.saved.medals import known_medals
from ...matches.saved.menu import recalled, remember
from ...matches.saved.records import Course, Record, table
from ...worlds.bundle import GAME_WORLD
from .. import boards, words
from ..text import DIM
from .choices import race_items, shown_track
from .home import Edit, Home, Quit
from .items import Button, Item, choice, switch
from .join import JoinPage
from .menu import Page
from .replays import ReplaysPage
from .settings import PlayersPage, SettingsPage, draw_players, name_field


class _SetupPage(Page):
    mode = ""

    def __init__(self, home: Home) -> None:
        super().__init__(home.pages)
        self._home = home

    def _choice_items(self) -> list[Item]:
        home = self._home
        return race_items(self.pages, self.mode, home.abilities, home.identity, home.choices, home.choose)

    def _draw_track(self, column: boards.Column, most: float) -> None:
        home = self._home
        if home.abilities.tracks:
            boards.track_card(column, shown_track(home.choices), words.sky(home.choices.conditions), most)
        if home.credit:
            column.heading(Path(home.world).name)
            column.note(home.credit)


class SoloPage(_SetupPage):
    title = "Race"
    subtitle = "You against the bots"
    mode = "solo"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._ghost = bool(recalled("ghost"))
        home.choose(replace(home.choices, bots=home.choices.race_seats - 1))

    def _set_ghost(self, on: bool) -> None:
        self._ghost = on
        remember({"ghost": "yes" if on else ""})

    def items(self) -> list[Item]:
        home = self._home
        start = Button("Start", lambda: home.start("solo", ghost=BEST if self._ghost else None))
        ghost = switch("Ghost", self._ghost, self._set_ghost, "Of your best lap here")
        return [start, *self._choice_items(), ghost, *home.world_items(), Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        self._draw_track(column, 56)


class SplitScreenPage(_SetupPage):
    title = "Split screen"
    subtitle = "Two to four players on this machine"
    mode = "local"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._seat_two()

    def _seat_two(self) -> None:
        """A change of world leaves one."""
        home = self._home
        if home.choices.people < 2:
            home.choose(replace(home.choices, bots=home.choices.race_seats - 2))

    def items(self) -> list[Item]:
        home = self._home
        players = Button("Names and keys", lambda: self.pages.open(PlayersPage(self.pages, home.window)))
        return [
            Button("Start", self._start),
            *self._choice_items(),
            players,
            *home.world_items(),
            Button("Back", self.back),
        ]

    def _start(self) -> None:
        self._seat_two()
        self._home.start("local")

    def draw_side(self, column: boards.Column) -> None:
        choices = self._home.choices
        self._draw_track(column, 38)
        draw_players(column, self._home.window, max(choices.people, 2))


class TrialPage(_SetupPage):
    title = "Time trial"
    subtitle = "Alone on the track, against the clock"
    mode = "trial"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._ghost: Record | str = BEST
        self._read = lru_cache(1)(self._read_course)
        if not home.abilities.trials:
            home.set_world(GAME_WORLD)

    @staticmethod
    def _read_course(course: Course | None) -> tuple[list[Record], Medals | None]:
        return (table(course), known_medals(course)) if course else ([], None)

    def _records(self) -> tuple[list[Record], Medals | None]:
        home = self._home
        track = shown_track(home.choices)
        course = Course(home.identity, track.identity if track else None, home.choices.conditions)
        return self._read(None if home.choices.random_tracks else course)

    def _set_ghost(self, ghost: Record | str) -> None:
        self._ghost = ghost

    def _start(self) -> None:
        if isinstance(self._ghost, Record):
            self._home.start("trial", ghost=str(self._ghost.replay), ghost_seat=self._ghost.seat)
        else:
            self._home.start("trial", ghost=NONE if self._ghost == NONE else None)

    def refresh(self) -> None:
        self._read.cache_clear()

    def items(self) -> list[Item]:
        records, _ = self._records()
        ghosts: list[Record | str] = [BEST, *(record for record in records if record.replay), NONE]
        if self._ghost not in ghosts:
            self._ghost = BEST

        def name(ghost: Record | str) -> str:
            return ghost.name if isinstance(ghost, Record) else "Your best lap" if ghost == BEST else "None"

        return [
            Button("Start", self._start, hint="In the trial, Enter or B starts again at once"),
            *self._choice_items(),
            choice(
                "Ghost",
                self._ghost,
                ghosts,
                self._set_ghost,
                name,
                "A friend's replay joins the table when it verifies",
            ),
            name_field(self._home.window, 0, "Driver"),
            *self._home.world_items(for_trials=True),
            Button("Back", self.back),
        ]

    def draw_side(self, column: boards.Column) -> None:
        records, medals = self._records()
        self._draw_track(column, 24 if len(records) > 2 else 32)
        if medals:
            boards.medal_row(column, medals, min((record.lap for record in records if record.own), default=0))
        boards.lap_table(column, [Placing(record.name, record.lap, record.own) for record in records], medals)


class _Reach(Enum):
    """Who can come into a room."""

    NETWORK = "This network"
    PRIVATE = "Private"
    INTERNET = "Internet"


_REACH_NOTES = {
    _Reach.NETWORK: "Anyone on this network sees the room under Join, and can come in.",
    _Reach.PRIVATE: "The room is not listed. Friends need its address and its invite code.",
    _Reach.INTERNET: "Friends anywhere join with one code.",
}


class HostPage(_SetupPage):
    title = "Host"
    subtitle = "Open a room for your friends"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        last = next((reach for reach in _Reach if reach.value == recalled("open to")), _Reach.NETWORK)
        self._reach = _Reach.INTERNET if home.base.online else last

    def refresh(self) -> None:
        self._home.recall()

    def _set_reach(self, reach: _Reach) -> None:
        self._reach = reach
        remember({"open to": reach.value})

    def _open(self) -> None:
        invite = "" if self._reach is _Reach.PRIVATE else None
        self._home.start("host", invite=invite, online=self._reach is _Reach.INTERNET)

    def items(self) -> list[Item]:
        reaches = [_Reach.NETWORK, _Reach.INTERNET, _Reach.PRIVATE]
        hint = "" if self._reach is _Reach.INTERNET else 'For friends in other homes, choose "Internet"'
        return [
            Button("Open the room", self._open, hint=hint),
            choice("Open to", self._reach, reaches, self._set_reach, lambda reach: reach.value, hint),
            name_field(self._home.window, 0, "Your name"),
            *self._home.world_items(),
            Button("Back", self.back),
        ]

    def draw_side(self, column: boards.Column) -> None:
        column.heading(self._reach.value)
        column.note(_REACH_NOTES[self._reach])
        if self._reach is _Reach.INTERNET:
            relay = self._home.base.relay
            whose = f"the relay {relay_name(relay)}" if relay else "a public relay run by n0, the makers of iroh"
            column.note(f"This contacts {whose}. {words.RELAY_SEES}")
        column.note("The track, the weather and the rest are chosen in the room.", DIM)
        column.take(1)
        self._draw_track(column, 48)


class FrontPage(Page):
    title = "MULTIVERSE P2P"
    subtitle = "Racing inside a neural network"
    has_side = False

    def __init__(self, home: Home) -> None:
        super().__init__(home.pages)
        self._home = home

    def back(self) -> None:
        self.point_at("Quit")

    def _ask(self, wish: Edit | Quit) -> None:
        self._home.wish = wish

    def items(self) -> list[Item]:
        home = self._home
        pages = self.pages
        return [
            Button("Race", lambda: pages.open(SoloPage(home)), hint="One race or a series, against the bots"),
            Button("Time trial", lambda: pages.open(TrialPage(home)), hint="Splits, ghosts and medals"),
            Button("Split screen", lambda: pages.open(SplitScreenPage(home)), hint="Up to four on this machine"),
            Button("Host", lambda: pages.open(HostPage(home)), hint="Open a room for your friends"),
            Button("Join", lambda: pages.open(JoinPage(home)), hint="Race in a friend's room, or watch"),
            Button(
                "Replays",
                lambda: pages.open(ReplaysPage(home)),
                hint="Every race is saved. Drop a friend's on the window.",
            ),
            Button(
                "Track editor",
                partial(self._ask, Edit()),
                hint="Draw one, or drop a CSV, GPX, KML or map on the window",
            ),
            Button(
                "Settings", lambda: pages.open(SettingsPage(pages, home.window)), hint="Names, keys, sound and picture"
            ),
            Button("Quit", partial(self._ask, Quit())),
        ]
