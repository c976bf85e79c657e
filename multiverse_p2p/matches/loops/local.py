"""Races on one machine, against bots or on a split screen: one, or a series."""

import queue
import time
from dataclasses import replace

from lockstep import Ending, EventKind, Terms

from ...worlds.changes import MOST_AT_ONCE, AnyChange, Changes
from ...worlds.race import Race
from ...worlds.state import State
from ..facts.choices import Choices
from ..facts.events import CHANGE_NOT_MADE, Announce, PeerNotice
from ..facts.report import MatchReport
from ..facts.room import Happening
from ..facts.series import Entry, Series
from ..facts.speech import Line, Said, Voice
from ..facts.view import RaceView
from .offline import OfflineMatch, Players, V


class LocalMatch(OfflineMatch):
    def __init__(
        self, race: Race, report: MatchReport, announce: Announce, players: Players, choices: Choices, terms: Terms
    ) -> None:
        super().__init__(race, report, announce, players, choices, terms)
        self._series = Series(choices.races)
        self._changes: queue.SimpleQueue[Changes] = queue.SimpleQueue()

    def choose(self, choices: Choices) -> None:
        """For the next race. From any thread."""
        self.choices = choices

    def change_world(self, *changes: AnyChange) -> None:
        if all(map(self.world.takes, changes)):
            self._changes.put(changes)

    @property
    def voice(self) -> Voice:
        return Voice(self.names, 0, self.world.abilities.changes, in_race=not self.concluded)

    def _send_line(self, line: Line) -> None:
        if not line.changes:
            self.talk.note(Said(self.names[0], line.text, time.perf_counter()))
        elif not self.concluded:
            self.change_world(*line.changes)
        elif len((choices := self.choices.with_changes(line.changes)).rules) <= MOST_AT_ONCE:
            self.choose(choices)
            self.talk.note(Said(self.names[0], "", time.perf_counter(), line.changes, self.names))
        else:
            self._announce(PeerNotice(CHANGE_NOT_MADE))

    @property
    def done(self) -> bool:
        return self.concluded and not self._series.under_way

    def _begin(self) -> None:
        super()._begin()
        start = self._timeline.shown
        self._seat_stand_ins(self.seats if self._players.human else (), start)
        if self._players.paced:
            self.world.expect_changes(start)

    def _next_race(self) -> None:
        """A race of a series that was not run to its end is run again."""
        before = self._timeline.terms
        moves_on = self.concluded or self.choices.races == 1
        self.close()
        series = self._series
        races = self.choices.races
        self._series = replace(series, races=races) if series.under_way and series.scored < races else Series(races)
        terms = self.choices.terms((before.seed + 1) % 2**64 if moves_on else before.seed, before.tick_limit)
        self._line_up(terms, terms.countdown_ticks)

    def _advance(self) -> bool:
        if self.concluded and self._series.under_way and not self._players.human:
            self._next_race()
        if self.concluded and self._begun:
            self._refuse_changes()
        return super()._advance()

    def _take_changes(self) -> Changes:
        """One line at a time; the rest wait their turn."""
        if self._changes.empty():
            return ()
        changes = self._changes.get()
        for change in changes:
            self.happenings.append(
                Happening(self._timeline.head + 1, EventKind.INPUT, self.names[0], None, change, self.names)
            )
            self._announce(self.happenings[-1])
        return changes

    def _refuse_changes(self) -> None:
        while not self._changes.empty():
            self._changes.get()
            self._announce(PeerNotice(CHANGE_NOT_MADE))

    def _end(self, ending: Ending) -> None:
        self._refuse_changes()
        super()._end(ending)

    def _completed(self, view: V) -> V:
        if isinstance(view, RaceView):
            view = replace(view, may_change_conditions=self.world.abilities.conditions)
        return replace(view, series=self._series, happenings=tuple(self.happenings))

    def _score(self, state: State, ending: Ending) -> None:
        if ending is not Ending.FINISHED:
            return
        order = self.report.standings or ()
        self._series = self._series.after([Entry(str(seat), self.names[seat]) for seat in order])
        self.choices = self.choices.after_race(order, self.world.abilities)
        if self._series.races > 1:
            self._announce(self._series)
