"""Points over several races. The host keeps them, and the room's notes carry them to everyone."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lockstep import plain

from .names import MOST_SHOWN_LETTERS

POINTS = (10, 6, 3, 1)  # by place
MOST_RACES = 99
_MOST_ENTRIES = 16


class Entry(NamedTuple):
    key: str  # the same for one person, or one seat's bot, in every race
    name: str
    points: int = 0
    wins: int = 0


@dataclass(frozen=True)
class Series:
    races: int = 1
    scored: int = 0  # races so far
    table: tuple[Entry, ...] = ()  # the leader first

    @property
    def over(self) -> bool:
        return self.scored >= self.races

    @property
    def under_way(self) -> bool:
        return 0 < self.scored < self.races

    def after(self, finishers: Sequence[Entry], present: Collection[str] = ()) -> "Series":
        """One more race, whose finishers are in their order. Wins part equal points, and then that order does.

        One who has left and come back has a new key, so a newcomer gets the points of a namesake who is not `present`.
        """
        before = {entry.key: entry for entry in self.table}
        taken = {*present, *(finisher.key for finisher in finishers)}
        table = []
        for place, finisher in enumerate(finishers):
            namesakes = (key for key, entry in before.items() if entry.name == finisher.name and key not in taken)
            so_far = before.pop(finisher.key if finisher.key in before else next(namesakes, finisher.key), finisher)
            wins = so_far.wins + 1 if place == 0 else so_far.wins
            table.append(finisher._replace(points=so_far.points + POINTS[place], wins=wins))
        table += before.values()
        table.sort(key=lambda entry: (-entry.points, -entry.wins))
        return Series(self.races, self.scored + 1, tuple(table[:_MOST_ENTRIES]))

    def to_note(self) -> str:
        return json.dumps([self.races, self.scored, self.table], ensure_ascii=False)

    @classmethod
    def from_note(cls, note: str) -> "Series":
        """A note that cannot be read gives a single race."""
        try:
            races, scored, rows = json.loads(note)
            table = [
                Entry(str(key), plain(name, MOST_SHOWN_LETTERS), int(points), int(wins))
                for key, name, points, wins in rows
            ]
            return cls(int(races), int(scored), tuple(table[:_MOST_ENTRIES]))
        except (ValueError, TypeError, OverflowError, RecursionError):
            return cls()
