"""How a match ends when someone stops taking part. These are the host's rules, as functions of the facts alone."""

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from ..views import Ending, Outcome

DUEL_SEATS = 2  # with so few, no bot takes a seat that is given up


class Departure(NamedTuple):
    """A seated guest's."""

    seat: int
    ending: Ending  # LEFT or LOST
    chosen: bool  # it said that it was leaving, so it was not removed
    in_touch: bool  # it and the host were hearing each other
    last_rival: bool  # the match was waiting for it and for nobody else


class Rival(Enum):
    """What a host that has left a duel knows of the other player."""

    UNHEARD = auto()  # so far
    TOLD = auto()
    GONE = auto()  # it was leaving too, or has been unheard for too long


def after_departure(departure: Departure, seats: int, tick: int) -> Outcome | None:
    """None if the match goes on, with a bot in that seat."""
    if seats == DUEL_SEATS:
        leaver = departure.seat if departure.ending is Ending.LEFT else None
        return Outcome(departure.ending, tick, leaver, 1 - departure.seat if departure.in_touch else None)
    lost_touch = departure.ending is Ending.LOST or (departure.chosen and not departure.in_touch)
    if lost_touch and departure.last_rival:  # perhaps it is the host who was cut off
        return Outcome(Ending.LOST, tick)
    return None


def after_hosts_leaving(seat: int | None, rivals_present: bool, seats: int, tick: int) -> Outcome:
    if seats == DUEL_SEATS and seat is not None and rivals_present:
        return Outcome(Ending.LEFT, tick, seat, 1 - seat)
    return Outcome(Ending.LEFT, tick, seat)


def hosts_forfeit(offered: Outcome, rival: Rival) -> Outcome | None:
    """The rival has won only if it is there to hear so. None while that is not known."""
    if rival is Rival.UNHEARD:
        return None
    return offered if rival is Rival.TOLD else replace(offered, forfeit_winner=None)


def after_impasse(playing: bool, guest_at_fault: bool, seats: int, tick: int) -> Outcome | None:
    """A guest's states still differ after every repair. None if the match goes on without that guest."""
    if playing and (seats == DUEL_SEATS or not guest_at_fault):
        return Outcome(Ending.DESYNC, tick)
    return None
