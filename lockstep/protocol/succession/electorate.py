"""Who counts, so that two hosts can never both go on.

A sitting host goes on with half of the electorate, and an heir needs more than half. Any two such groups share a
player, and a player who has pledged to an heir no longer answers the host.

The electorate changes in two steps. The host proposes the next one in its will, and an heir that holds that will
needs a majority of both. Only when half of each have acknowledged it does the old one stop counting.
"""

from collections.abc import Iterable, Sequence, Set

from ..match.quorum import Quorum


def elects(voters: Set[int], electorates: Iterable[Iterable[int]]) -> bool:
    return all(2 * len(voters & members) > len(members) for members in map(frozenset, electorates))


class Electorate(Quorum):
    def __init__(self, host: int, inherited: Sequence[Iterable[int]]) -> None:
        """A new host cannot know which of a will's electorates its maker had settled on, so it answers to them all."""
        self._host = host
        self._sitting = [frozenset(members) for members in inherited]
        self._departed: set[int] = set()
        self.proposed = self._sitting[-1]

    @property
    def listed(self) -> tuple[tuple[int, ...], ...]:
        """As the will has them, with the proposed one last."""
        earlier = [members for members in self._sitting if members != self.proposed]
        return tuple(tuple(sorted(members)) for members in (*earlier, self.proposed))

    def is_met_by(self, guests: Set[int]) -> bool:
        return all(self._has_half(guests, members) for members in self._sitting)

    def _has_half(self, guests: Set[int], members: Set[int]) -> bool:
        return 2 * len(members & {self._host, *guests, *self._departed}) >= len(members)

    def note_departure(self, member: int) -> None:
        """It has said that it will never vote again, which is as good as its word on anything."""
        if any(member in members for members in (*self._sitting, self.proposed)):
            self._departed.add(member)

    def review(self, heard: Set[int], wanted: Set[int]) -> None:
        """A host that lacks a quorum may be the one cut off, so it proposes to drop nobody."""
        self.present = self.is_met_by(heard)
        self.proposed = frozenset({self._host, *wanted}) if self.present else self._sitting[-1]

    def acknowledged(self, guests: Set[int]) -> None:
        """By these, of a will that has the proposed electorate."""
        if self.is_met_by(guests) and self._has_half(guests, self.proposed):
            self._sitting = [self.proposed]
            self._departed &= self.proposed

    def start_afresh(self, guests: Set[int]) -> None:
        """With those who are left, once the rest have been given up and no match is at stake."""
        self._sitting = [members & {self._host, *guests} for members in self._sitting]
