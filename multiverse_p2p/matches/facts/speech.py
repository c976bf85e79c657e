"""Typed lines: who may say what, what a line comes to, and what has been said."""

import base64
import binascii
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lockstep import Senders

from ...worlds.changes import Change, pack_changes, unpack_changes

# Whose words change the world, beside the host's.
SPEAKERS = {
    "host": Senders.HOST,
    "players": Senders.PLAYERS,
    "spectators": Senders.SPECTATORS,
    "everyone": Senders.EVERYONE,
}
_NEXT_RACE = "/next "


class Voice(NamedTuple):
    """What gives one player's words their meaning just now."""

    names: tuple[str, ...]  # by seat
    seat: int | None
    takes: tuple[str, ...]  # as the world's abilities have it
    may_change: bool = True
    in_race: bool = True  # otherwise the changes are for the next one


class Line(NamedTuple):
    """With no changes, it is chat."""

    text: str
    changes: tuple[Change, ...] = ()
    objection: str = ""  # why it has none, though it asks for some


class Cue(NamedTuple):
    """One --say."""

    tick: int
    text: str


@dataclass(frozen=True)
class Said:
    """A line of chat, or changes to the next race. Those in a race are happenings."""

    name: str
    text: str
    heard_at: float  # on time.perf_counter
    changes: tuple[Change, ...] = ()
    names: tuple[str, ...] = ()  # of the seats that they speak of


def remark_for(changes: Sequence[Change]) -> str:
    """Between races there is no log, so changes travel as a line of chat that is no sentence."""
    return _NEXT_RACE + base64.b64encode(pack_changes(changes)).decode()


def changes_in_remark(text: str) -> tuple[Change, ...]:
    if not (text.startswith(_NEXT_RACE) and text.isascii()):
        return ()
    try:
        return unpack_changes(base64.b64decode(text.removeprefix(_NEXT_RACE), validate=True))
    except binascii.Error:
        return ()
