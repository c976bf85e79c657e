"""The pages of a match: its menu, and its results."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pygame

from ...matches.facts.view import Sequel, View
from ...matches.loops.hosting import HostedMatch
from ...matches.loops.match import Command, Match
from ...matches.loops.offline import LocalMatch
from ...matches.loops.online import OnlineMatch
from ...matches.setup.plan import Plan
from ...worlds.conditions import Conditions
from .. import boards, words
from ..window import Window
from .choices import keep_items, race_items, shown_track, sky_items
from .items import Action, Button, Item
from .menu import Page, Pages
from .moves import Move
from .room import RoomPage, ready_items, remove_items, spectators_item, status
from .settings import SettingsPage

_DEAF_S = 0.8  # as the results come up, the keys are still being used to drive


@dataclass
class Session:
    """What these pages may ask of the window's match."""

    pages: Pages
    window: Window
    match: Match
    plan: Plan
    leave: Action
    watch: Callable[[Path], object]
    asked_sky: Conditions | None = None  # until the race shows it

    @property
    def sky(self) -> Conditions | None:
        """None unless we may change it."""
        view = self.match.view
        if view.results or not (view.room.may_change_conditions if view.room else view.may_change_conditions):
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
            return Button("Close the room" if isinstance(self.match, HostedMatch) else "Leave the room", self.leave)
        return Button("Back to the editor" if self.plan.test_drive else "Leave", self.leave)


class MenuPage(Page):
    has_side = False

    def __init__(self, session: Session, subtitle: str = "") -> None:
        super().__init__(session.pages)
        online = isinstance(session.match, OnlineMatch)
        self.title = "Menu" if online else "Paused"
        self.subtitle = subtitle or (
            "The race goes on behind this menu" if online and session.match.view.moving else ""
        )
        self._session = session

    def _then(self, action: Action) -> None:
        self.back()
        action()

    def _online_items(self, match: OnlineMatch, view: View) -> list[Item]:
        items: list[Item] = []
        if view.racing:
            label = "End the pause" if view.paused else "Ask for a pause, or agree"
            items.append(Button(label, partial(self._then, partial(match.tell, Command.PAUSE))))
        if isinstance(match, HostedMatch) and match.world.abilities.conditions:
            items.append(spectators_item(match))
        if view.room:
            items += remove_items(self.pages, match, view.room)
            if view.room.own and not view.room.own.wants_seat:
                items.append(Button("Take a seat next time", partial(self._then, partial(match.set_wants_seat, True))))
        if view.racing:
            label = "End this race" if isinstance(match, HostedMatch) else "Give up this race"
            items.append(Button(label, partial(self._then, match.retire), hint="You stay in the room"))
        return items

    def items(self) -> list[Item]:
        session = self._session
        match = session.match
        view = match.view
        items: list[Item] = [Button("Go on", self.back)]
        if not isinstance(match, OnlineMatch):
            items.append(Button("Start again", partial(self._then, partial(match.tell, Command.REMATCH))))
        if sky := session.sky:
            items += sky_items(sky, session.change_sky)
        if isinstance(match, OnlineMatch):
            items += self._online_items(match, view)
        if not session.plan.test_drive:
            items += keep_items(self, view.track)
        items.append(Button("Settings", lambda: self.pages.open(SettingsPage(self.pages, session.window))))
        return [*items, session.leave_item()]


class _NextRacePage(Page):
    title = "The next race"

    def __init__(self, session: Session, match: LocalMatch) -> None:
        super().__init__(session.pages)
        self._mode = session.plan.mode
        self._match = match

    def items(self) -> list[Item]:
        match = self._match
        items = race_items(self.pages, self._mode, match.world.abilities, match.choices, match.choose)
        return [Button("Start", partial(match.tell, Command.REMATCH)), *items, Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        choices = self._match.choices
        if choices.track:
            boards.track_card(column, shown_track(choices), words.sky(choices.conditions), most=56)


class ResultsPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session.pages)
        self._session = session
        self._last_view = session.match.view
        self._deaf_until = time.perf_counter() + _DEAF_S

    @property
    def _view(self) -> View:
        """The match's own may already be of the next race."""
        view = self._session.match.view
        if view.results:
            self._last_view = view
        return self._last_view

    def back(self) -> None:
        self.point_at(self._session.leave_item().identity)

    def handle(self, event: pygame.Event, move: Move | None) -> None:
        if time.perf_counter() > self._deaf_until:
            super().handle(event, move)
        else:
            self.pages.moves.let_go()

    def _offline_items(self, match: LocalMatch, view: View) -> list[Item]:
        label = "Race again"
        if view.trial:
            label = "Try again"
        elif view.series.races > 1:
            label = "Next race" if view.series.under_way else "Another series"
        track = shown_track(match.choices)
        coming = track.name if track and track != view.track else ""
        items: list[Item] = [Button(label, partial(match.tell, Command.REMATCH), coming)]
        if not view.trial:
            items.append(Button("Change the race", lambda: self.pages.open(_NextRacePage(self._session, match))))
        if match.report.replay and not view.series.under_way:
            items.append(Button("Watch the replay", partial(self._session.watch, Path(match.report.replay))))
        return items

    def _online_items(self, match: OnlineMatch, view: View) -> list[Item]:
        session = self._session
        room = view.room
        if room is None or room.parting:
            return []
        label = "Change the race" if room.choices else "The room"
        coming = room.track.name if room.track else ""

        def open_room() -> None:
            self.pages.open(RoomPage(self.pages, session.window, match, session.leave, first=False))

        return [*ready_items(match, room), Button(label, open_room, coming)]

    def _word(self, view: View) -> None:
        results = view.results
        assert results
        series = view.room.series if view.room else view.series
        self.title = words.verdict(results.outcome)
        if series.races > 1 and series.over and series.table:
            self.title = f"{series.table[0].name} wins the series"
        if (
            view.trial
            and view.trial.medals
            and (medal := view.trial.medals.earned_by(view.state.standings[0].best_lap))
        ):
            self.title = f"{medal.title()} medal"
        notes = [
            words.best_lap_message(results.best_lap) if results.best_lap else "",
            status(view.room) if view.room else "",
        ]
        self.subtitle = ".  ".join(filter(None, notes))
        if results.sequel is Sequel.FAILED:
            self.problem = words.sentence(results.error or "")

    def items(self) -> list[Item]:
        session = self._session
        match = session.match
        view = self._view
        self._word(view)
        items: list[Item] = []
        if isinstance(match, LocalMatch):
            items += self._offline_items(match, view)
        elif isinstance(match, OnlineMatch):
            items += self._online_items(match, view)
        if not session.plan.test_drive:
            items += keep_items(self, view.track)
        return [*items, session.leave_item()]

    def draw_side(self, column: boards.Column) -> None:
        boards.results(column, self._view)
