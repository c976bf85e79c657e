"""Comparing copies of one match's log, when more than one host has written it.

A host only ever adds to its log. So two copies are equal as far as they were written by the same hosts, and the
better copy is the one that a later host has written to, or else the longer. These are Raft's rules for its terms.
"""

from collections.abc import Sequence
from itertools import zip_longest

from ..wire import Copy, Era, Rank


def shared_ticks(copy: Copy, eras: Sequence[Era]) -> int:
    """How much of this copy is also in the log that has these eras."""
    for its, other in zip_longest(copy.eras, eras):
        if its != other:
            parted_at = min(era.after for era in (its, other) if era)
            return max(copy.agreed, min(copy.held, parted_at))
    return copy.held


def rank(match: int, eras: Sequence[Era], tick: int) -> Rank:
    """Of a copy that reaches this tick."""
    return Rank(match, max((era.reign for era in eras if era.after <= tick), default=0), tick)


def rank_of(copy: Copy) -> Rank:
    return rank(copy.match, copy.eras, copy.held)


def continued(copy: Copy, reign: int) -> tuple[Era, ...]:
    """The eras of a log that a new host goes on with, from the end of this copy."""
    return (*(era for era in copy.eras if era.after <= copy.held), Era(reign, copy.held))
