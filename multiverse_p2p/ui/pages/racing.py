"""The pages of a match: its menu, and its results."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pygame

from ...matches.facts.view import CourseView, RaceView, ResultsView, Sequel, View, is_moving, is_racing
from ...matches.loops.local import LocalMatch
from ...matches.loops.match import Command, MatchLoop
from ...matches.loops.offline import OfflineMatch
from ...matches.loops.online import OnlineMatch
from ...matches.setup.plan import Plan
from ...worlds.conditions import Conditions
from .. import boards, words
from ..window import Window
from .choices import keep_items, race_items, shown_track, sky_items
from .items import Action, Button, Item
from .menu import Page, Pages
from .moves import Move
from .offer import sending_items
from .room import RoomPage, leave_label, ready_items, remove_items, status, vote_items
from .rules import speakers_items
from .settings import SettingsPage

_DEAF_S = 0.8  # as the results come up, the keys are still being used to drive


@dataclass
class Remote:
    """What these pages may ask of the window's match."""

    pages: Pages
    window: Window
    match: MatchLoop
    plan: Plan
    leave: Action
    watch: Callable[[Path], object]
    asked_sky: Conditions | None = None  # until the race shows it

    @property
    def sky(self) -> Conditions | None:
        """None unless we may change it."""
        view = self.match.view
        if not (isinstance(view, RaceView) and view.may_change_conditions):
            self.asked_sky = None
            return None
        if self.asked_sky == view.conditions:
            self.asked_sky = None
        return self.asked_sky or view.conditions

    def change_sky(self, conditions: Conditions) -> None:
        self.asked_sky = conditions
        self.match.change_world(conditions)

    def leave_item(self) -> Button:
        if isinstance(self.match, OnlineMatch):
            return Button(leave_label(self.match.view.room), self.leave)
        return Button("Back to the editor" if self.plan.test_drive else "Leave", self.leave)


class MenuPage(Page):
    has_side = False

    def __init__(self, remote: Remote, subtitle: str = "") -> None:
        super().__init__(remote.pages)
        online = isinstance(remote.match, OnlineMatch)
        self.title = "Menu" if online else "Paused"
        self.subtitle = subtitle or (
            "The race goes on behind this menu" if online and is_moving(remote.match.view) else ""
        )
        self._remote = remote

    def _then(self, action: Action) -> None:
        self.back()
        action()

    def _online_items(self, match: OnlineMatch, view: View) -> list[Item]:
        items: list[Item] = []
        if isinstance(view, RaceView) and view.racing:
            label = "End the pause" if view.paused else "Ask for a pause, or agree"
            items.append(Button(label, partial(self._then, partial(match.tell, Command.PAUSE))))
        if choices := match.choices:
            items += speakers_items(self.pages, match, choices)
        if view.room:
            items[:0] = sending_items(match, view.room)
            items += remove_items(self.pages, match, view.room)
            if view.room.own and not view.room.own.wants_seat:
                items.append(Button("Take a seat next time", partial(self._then, partial(match.set_wants_seat, True))))
        if is_racing(view):
            label = "End this race" if match.choices else "Give up this race"
            items.append(Button(label, partial(self._then, match.retire), hint="You stay in the room"))
        return items

    def items(self) -> list[Item]:
        remote = self._remote
        match = remote.match
        view = match.view
        items: list[Item] = [Button("Go on", self.back)]
        if not isinstance(match, OnlineMatch):
            items.append(Button("Start again", partial(self._then, partial(match.tell, Command.REMATCH))))
        if sky := remote.sky:
            items += sky_items(sky, remote.change_sky)
        if isinstance(match, OnlineMatch):
            items += self._online_items(match, view)
        if isinstance(view, CourseView) and not remote.plan.test_drive:
            items += keep_items(self, view.track)
        items.append(Button("Settings", lambda: self.pages.open(SettingsPage(self.pages, remote.window))))
        return [*items, remote.leave_item()]


class _NextRacePage(Page):
    title = "The next race"

    def __init__(self, remote: Remote, match: LocalMatch) -> None:
        super().__init__(remote.pages)
        self._mode = remote.plan.mode
        self._match = match

    def items(self) -> list[Item]:
        match = self._match
        items = race_items(
            self.pages, self._mode, match.world.abilities, match.world.bundle.identity, match.choices, match.choose
        )
        return [Button("Start", partial(match.tell, Command.REMATCH)), *items, Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        choices = self._match.choices
        if choices.track:
            boards.track_card(column, shown_track(choices), words.sky(choices.conditions), most=56)


class ResultsPage(Page):
    def __init__(self, remote: Remote, view: ResultsView) -> None:
        super().__init__(remote.pages)
        self._remote = remote
        self._last_view = view
        self._deaf_until = time.perf_counter() + _DEAF_S

    @property
    def _view(self) -> ResultsView:
        """The match's own may already be of the next race."""
        view = self._remote.match.view
        if isinstance(view, ResultsView):
            self._last_view = view
        return self._last_view

    def back(self) -> None:
        self.point_at(self._remote.leave_item().identity)

    def handle(self, event: pygame.Event, move: Move | None) -> None:
        if time.perf_counter() > self._deaf_until:
            super().handle(event, move)
        else:
            self.pages.moves.let_go()

    def _offline_items(self, match: OfflineMatch, view: ResultsView) -> list[Item]:
        label = "Race again"
        if view.trial:
            label = "Try again"
        elif view.series.races > 1:
            label = "Next race" if view.series.under_way else "Another series"
        track = shown_track(match.choices)
        coming = track.name if track and track != view.track else ""
        items: list[Item] = [Button(label, partial(match.tell, Command.REMATCH), coming)]
        if isinstance(match, LocalMatch):
            items.append(Button("Change the race", lambda: self.pages.open(_NextRacePage(self._remote, match))))
        if match.report.replay and not view.series.under_way:
            items.append(Button("Watch the replay", partial(self._remote.watch, Path(match.report.replay))))
        return items

    def _online_items(self, match: OnlineMatch, view: View) -> list[Item]:
        remote = self._remote
        room = view.room
        if room is None or room.parting:
            return []
        label = "Change the race" if room.choices else "The room"
        coming = room.track.name if room.track else ""

        def open_room() -> None:
            self.pages.open(RoomPage(self.pages, remote.window, match, remote.leave, first=False))

        return [*ready_items(match, room), *vote_items(match, room), Button(label, open_room, coming)]

    def _word(self, view: ResultsView) -> None:
        series = view.series
        self.title = words.verdict(view.result)
        if series.races > 1 and series.over and series.table:
            self.title = f"{series.table[0].name} wins the series"
        if (
            view.trial
            and view.trial.medals
            and (medal := view.trial.medals.earned_by(view.state.standings[0].best_lap))
        ):
            self.title = f"{medal.title()} medal"
        notes = [
            words.best_lap_message(view.best_lap) if view.best_lap else "",
            status(view.room) if view.room else "",
        ]
        self.subtitle = ".  ".join(filter(None, notes))
        if view.sequel is Sequel.FAILED:
            self.problem = words.sentence(view.error or "")

    def items(self) -> list[Item]:
        remote = self._remote
        match = remote.match
        view = self._view
        self._word(view)
        items: list[Item] = []
        if isinstance(match, OfflineMatch):
            items += self._offline_items(match, view)
        elif isinstance(match, OnlineMatch):
            items += self._online_items(match, view)
        if not remote.plan.test_drive:
            items += keep_items(self, view.track)
        return [*items, remote.leave_item()]

    def draw_side(self, column: boards.Column) -> None:
        boards.results(column, self._view)
