"""The changes that hold at one tick. They are part of the state, and take no bytes of it while there are none."""

import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from ..system.fixed import TICK_RATE
from .changes import CAR_RULES, CHANGE_BYTES, NORMAL, Change, Changes, sets_the_sky, spelled_out

MOST_IN_FORCE = 48  # then the oldest goes. Those with no end never fill it.
_SAVED = struct.Struct(f"<{CHANGE_BYTES}sQ")
_MILLISECONDS = 1000


class Ruling(NamedTuple):
    change: Change
    until: int | None  # the first tick without it


InForce: TypeAlias = tuple[Ruling, ...]  # the oldest first, and the last one that applies wins


def _ruling(change: Change, tick: int) -> Ruling:
    if change.seconds is None:
        return Ruling(change, None)
    milliseconds = round(change.seconds * _MILLISECONDS)
    return Ruling(change, tick + (milliseconds * TICK_RATE + _MILLISECONDS // 2) // _MILLISECONDS)


def _speaks_of(change: Change, what: str) -> bool:
    return change.what == what or (change.what == "rules" and what in CAR_RULES)


def _left_of(old: Ruling, new: Ruling) -> Ruling | None:
    """What of an older ruling could still apply to some car at some tick."""
    outlasts = new.until is not None and (old.until is None or old.until > new.until)
    if outlasts or not _speaks_of(new.change, old.change.what):
        return old
    was = old.change.who
    now = new.change.who
    if now in ("all", was):
        return None
    if isinstance(was, str) or isinstance(now, str):
        return old
    seats = tuple(seat for seat in was if seat not in now)
    return old._replace(change=replace(old.change, who=seats)) if seats else None


def _only_undoes(change: Change) -> bool:
    return change.what == "rules" or change.to == NORMAL.get(change.what)


def _without_idle(rulings: Sequence[Ruling]) -> InForce:
    """One that only undoes is dropped when there is nothing beneath it."""
    kept: list[Ruling] = []
    for ruling in rulings:
        beneath = any(_speaks_of(ruling.change, old.change.what) for old in kept)
        if beneath or not _only_undoes(ruling.change):
            kept.append(ruling)
    return tuple(kept)


def in_force_at(tick: int, before: InForce, changes: Changes) -> InForce:
    """The changes begin at this tick. A sky with no end is not kept here, but in the conditions."""
    if not before and not changes:
        return ()
    rulings = [ruling for ruling in before if ruling.until is None or ruling.until > tick]
    for change in spelled_out(changes):
        new = _ruling(change, tick)
        rulings = [left for old in rulings if (left := _left_of(old, new))]
        if not sets_the_sky(change):
            rulings.append(new)
    return _without_idle(rulings[-MOST_IN_FORCE:])


def setting(in_force: InForce, what: str, otherwise: str) -> str:
    """Of the weather, the time or the scenery."""
    return next((str(change.to) for change, _ in reversed(in_force) if change.what == what), otherwise)


def car_rules(in_force: InForce, order: Sequence[int]) -> list[dict[str, float]]:
    """Each seat's, by `what`. `order` has every seat, the leader first."""
    by_seat = [dict(NORMAL) for _ in order]
    groups = {"all": order, "leader": order[:1], "last": order[-1:]}
    for change, _ in in_force:
        if change.what not in CAR_RULES:
            continue
        for seat in groups[change.who] if isinstance(change.who, str) else change.who:
            if seat < len(order):
                by_seat[seat] |= NORMAL if change.what == "rules" else {change.what: float(change.to)}
    return by_seat


def save_in_force(in_force: InForce) -> bytes:
    if not in_force:
        return b""
    return bytes([len(in_force)]) + b"".join(_SAVED.pack(change.to_bytes(), until or 0) for change, until in in_force)


def load_in_force(data: bytes) -> tuple[InForce, bytes]:
    """Of bytes that begin with at least one ruling; also the rest of them. ValueError says what is wrong."""
    end = 1 + data[0] * _SAVED.size if data else 1
    if not 1 < end <= len(data) or data[0] > MOST_IN_FORCE:
        raise ValueError("the state's changes are cut short, or too many")
    rulings = []
    for packed, until in _SAVED.iter_unpack(data[1:end]):
        change = Change.from_bytes(packed)
        if change is None:
            raise ValueError("the state has a change that is not known")
        rulings.append(Ruling(change, until or None))
    return tuple(rulings), data[end:]
