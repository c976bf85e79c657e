"""From the tags that the model gives each word to changes: clause by clause, with its cars, amount and duration."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..worlds.changes import CAR_RULES, LIMITS, LONGEST_S, SHORTEST_S, WHATS, Change, Who
from .amounts import FRACTION, NUMBER, PERCENT, TIME, TIMES
from .reading import Token

WHO_TAGS = frozenset({"all", "me", "named", "leader", "last", "except", "bots"})
_JOINS = frozenset({",", "?", "and", "but", "then", "y", "pero", "und", "aber", "et", "mais", "puis"})
_HAN_JOINS = frozenset({"然后", "并且", "还有", "同时", "但是", "而且"})
_PEOPLE = frozenset({"me", "i", "everyone", "everybody", "all", "mi", "yo", "mich", "mir", "ich", "moi"})
_FRAGMENT_WORDS = 2  # a clause with no more has no verb, and shares the cars and the duration of its neighbour
_LARGEST_MULTIPLE = 10  # a bare number above it is a percentage


class _Steps(NamedTuple):
    """The multiples for a line that gives no number."""

    little: float
    plain: float
    much: float


_STEPS = {
    "grip=up": _Steps(1.25, 1.6, 2.5),
    "grip=down": _Steps(0.8, 0.5, 0.3),
    "power=up": _Steps(1.2, 1.5, 2.5),
    "power=down": _Steps(0.85, 0.65, 0.4),
    "bounce=up": _Steps(1.75, 3, 3),
    "bounce=down": _Steps(0.7, 0.4, 0.2),
    "slipstream=up": _Steps(1.5, 2, 3),
    "slipstream=down": _Steps(0.75, 0.5, 0.25),
}


class UnsureError(Exception):
    """The line may ask for something, but not so that it can be obeyed."""


class Company(NamedTuple):
    seats: int
    speaker: int | None  # None for a spectator
    bots: Collection[int]


@dataclass
class Clause:
    tokens: list[Token]
    tags: dict[str, float]  # those that hold, and how surely. An order is WHAT=HOW.

    @property
    def orders(self) -> set[str]:
        return {tag for tag in self.tags if "=" in tag}

    @property
    def says_who(self) -> bool:
        return not WHO_TAGS.isdisjoint(self.tags)

    @property
    def seconds(self) -> float | None:
        times = [token.value for token in self.tokens if token.word == TIME]
        return min(max(sum(times), SHORTEST_S), LONGEST_S) if times else None

    @property
    def is_fragment(self) -> bool:
        words = [token.word for token in self.tokens if token.word not in _JOINS]
        return len(words) - 2 * (TIME in words) - 2 * self.says_who <= _FRAGMENT_WORDS


def _is_person(token: Token) -> bool:
    return token.seat is not None or token.word in _PEOPLE


def spans(tokens: Sequence[Token]) -> Iterator[slice]:
    """Each begins at a comma or a conjunction, other than one in a list of people."""
    start = 0
    for at in range(1, len(tokens) - 1):
        joins = tokens[at].word in _JOINS or tokens[at].word in _HAN_JOINS
        if joins and not (_is_person(tokens[at - 1]) and _is_person(tokens[at + 1])):
            yield slice(start, at)
            start = at
    yield slice(start, len(tokens))


def joined(parts: Sequence[Clause]) -> list[Clause]:
    """A part that gives no order of its own belongs to the one before it or, if it is the first, to the next."""
    clauses: list[Clause] = []
    for part in parts:
        last = clauses[-1] if clauses else None
        if last is None or (
            last.orders and part.orders and (last.orders != part.orders or (last.says_who and part.says_who))
        ):
            clauses.append(part)
        elif not last.orders and not last.says_who and any(token.seat is not None for token in part.tokens):
            unnamed = [token._replace(seat=None) for token in last.tokens]  # it only called out to someone
            clauses[-1] = Clause(unnamed + part.tokens, last.tags | part.tags)
        else:
            clauses[-1] = Clause(last.tokens + part.tokens, last.tags | part.tags)
    return clauses


def _whos(clause: Clause, company: Company) -> list[Who]:
    tags = clause.tags
    seats = {token.seat for token in clause.tokens if token.seat is not None} if "named" in tags else set()
    if ("named" in tags and not seats) or ("bots" in tags and not company.bots):
        raise UnsureError
    if "bots" in tags:
        seats.update(company.bots)
    if "me" in tags and company.speaker is not None:
        seats.add(company.speaker)
    groups: list[Who] = [group for group in ("leader", "last") if group in tags]
    if max(seats, default=0) >= company.seats or ("except" in tags and groups):
        raise UnsureError
    if "except" in tags:
        seats = set(range(company.seats)) - seats
    if not (seats or groups) and ("me" in tags or "except" in tags):
        raise UnsureError
    return [*groups, *([tuple(seats)] if seats else [])] or ["all"]


def _multiple(order: str, clause: Clause) -> float:
    how = order.partition("=")[2]
    if how in ("none", "normal"):
        return float(how == "normal")
    amounts = [token for token in clause.tokens if token.word in (PERCENT, TIMES, FRACTION, NUMBER)]
    if len(amounts) > 1 or (how == "exact" and not amounts):
        raise UnsureError
    if not amounts:
        steps = _STEPS[order]
        return steps.much if "much" in clause.tags else steps.little if "little" in clause.tags else steps.plain
    mark, _, value = amounts[0]
    if mark == NUMBER and value > _LARGEST_MULTIPLE:
        mark, value = PERCENT, value / 100
    if how == "exact":
        return value
    if mark in (TIMES, NUMBER) and value > 1:
        return value if how == "up" else 1 / value
    return 1 + value if how == "up" else 1 - value


def _to(order: str, clause: Clause) -> str | float:
    what, _, how = order.partition("=")
    if what in LIMITS:
        least, most = LIMITS[what]
        return min(max(_multiple(order, clause), least), most)
    return how == "yes" if what == "contact" else how


def changes_of(clauses: Sequence[Clause], company: Company) -> Iterator[Change]:
    """Raises UnsureError."""
    for number, clause in enumerate(clauses):
        before = clauses[max(number - 1, 0)]
        after = clauses[min(number + 1, len(clauses) - 1)]
        shares_next = clause.is_fragment and after.is_fragment
        seconds = clause.seconds or (after.seconds if after.is_fragment else None)
        surest = {order.partition("=")[0]: order for order in sorted(clause.orders, key=clause.tags.__getitem__)}
        for what in sorted(surest, key=WHATS.index):
            subject = clause
            if what in LIMITS and clause.is_fragment and not clause.says_who:
                subject = before if before.says_who or not shares_next else after
            for who in _whos(subject, company) if what in CAR_RULES else ["all"]:
                yield Change(what, _to(surest[what], clause), who, seconds)
