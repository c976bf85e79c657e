"""From lockstep's room and match to the facts in a view. Nothing here changes either."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from lockstep import Ending, InRoom, Match, Room, bearable_rate

from ...system.fixed import TICK_RATE
from ...worlds.changes import Change
from ...worlds.race import conditions_in, rules_in, track_in
from ...worlds.state import State
from ...worlds.world import AnyWorld
from ..facts.choices import Choices
from ..facts.playlist import Candidate, ballot_of
from ..facts.room import RoomView
from ..facts.series import Series
from ..facts.view import Connection, NetworkFigures, Pace, Sequel, Wish
from .room_talk import may_change

SERIES_NOTE = "series"
CHOICES_NOTE = "choices"
CLOSED_NOTE = "closed"  # the number of the last match that the series and the next terms take account of
UNATTENDED_NOTE = "unattended"  # the first race starts as soon as its seats are taken, and the room ends with the last
FILL_NOTE = "fill"  # the host has asked to start the next race with bots
Play = Match[State]


def series_in(room: Room | None) -> Series:
    return Series.from_note(room.notes.get(SERIES_NOTE, "")) if room else Series()


def choices_in(room: Room) -> Choices:
    track = None
    with contextlib.suppress(ValueError):
        track = track_in(room.terms)
    noted = Choices.from_note(room.notes.get(CHOICES_NOTE, ""), track)
    return noted or Choices(seats=room.terms.seats, bots=room.bots, track=track)


@lru_cache(2)
def _trackless_choices(note: str) -> Choices:
    return Choices.from_note(note, None) or Choices()


def ballot_in(room: Room) -> tuple[Candidate, ...]:
    choices = _trackless_choices(room.notes.get(CHOICES_NOTE, ""))
    return ballot_of(choices.playlist, room.members, room.notes.get(CLOSED_NOTE, "")) if choices.vote else ()


def ended_by_host(play: Play, room: Room | None) -> bool:
    """Whether the race is off because the host left it, and nobody took over."""
    outcome = play.outcome
    if outcome is None or room is None or outcome.ending is not Ending.LEFT or play.leaving:
        return False
    was_host = outcome.leaver is None or play.occupants[outcome.leaver].member == room.host.id
    return was_host and outcome.forfeit_winner is None


def room_view(peer: InRoom[State], world: AnyWorld, routes: tuple[str, ...] | None) -> RoomView | None:
    """None until we are let in."""
    room = peer.room
    if room is None or peer.member is None:
        return None
    track = conditions = None
    rules: tuple[Change, ...] = ()
    with contextlib.suppress(ValueError):  # terms that make no sense are refused when a race is to begin
        track = track_in(room.terms)
        conditions = conditions_in(room.terms.options)
        rules = rules_in(room.terms.options)
    may_send = may_change(room, peer.member, peer.match.seat if peer.match else None)
    return RoomView(
        members=room.members,
        own_id=peer.member,
        laps=room.terms.options.get("laps", 0),
        seats=room.terms.seats,
        bots=room.bots,
        empty_seats=room.empty_seats,
        track=track,
        conditions=conditions,
        series=series_in(room),
        playing=room.playing,
        may_change_conditions=may_send and world.abilities.conditions,
        routes=routes,
        rules=rules,
        muted=room.muted,
        playlist=_trackless_choices(room.notes.get(CHOICES_NOTE, "")).playlist,
        ballot=ballot_in(room),
        bots_fill=bool(room.notes.get(FILL_NOTE)) or series_in(room).under_way,
    )


def pace_of(play: Play, names: Sequence[str]) -> Pace | None:
    rate = play.timeline.tick_rate
    follow_mode = play.follow_mode and play.seat is not None
    pace = Pace(online=True, follow_mode=follow_mode, benched=play.benched)
    if rate >= TICK_RATE:
        return pace if follow_mode or play.benched else None
    if play.slowest_seat is None:
        return replace(pace, tick_rate=rate, slow_here=bearable_rate(play.step_s, TICK_RATE) <= rate)
    return replace(pace, tick_rate=rate, slow_here=play.slowest_seat == play.seat, slowest=names[play.slowest_seat])


def _pause_wish(play: Play) -> Wish:
    if play.wants_pause:
        return Wish.OURS
    return Wish.THEIRS if play.pause_wishes - {play.seat} and play.seat is not None else Wish.NOBODY


def connection_of(play: Play, routes: tuple[str, ...] | None, now: float) -> Connection:
    silence_s = play.silence_s(now)
    players = [seat for seat, occupant in enumerate(play.occupants) if occupant.member is not None]
    absent = play.absent
    figures = NetworkFigures(
        round_trip_s=play.round_trip_s,
        delay_ticks=play.delay,
        rollbacks=play.timeline.rollbacks,
        agreed_tick=play.ledger.agreed,
        repairs=play.repairs.repairs,
        routes=routes,
        agreed_checksum=play.ledger.checksums[play.ledger.agreed],
        checked_seats=tuple(seat for seat in players if seat not in absent),
    )
    return Connection(
        figures,
        absent=absent,
        pause_wish=_pause_wish(play),
        rejoining=play.recovering,
        giving_up_in_s=max(play.setup.give_up_s - silence_s, 0) if silence_s > play.interrupted_s else None,
    )


def sequel_of(room: RoomView | None, failed: bool) -> Sequel:
    if failed:
        return Sequel.FAILED
    if room is None or room.own is None or room.own.seat is None:
        return Sequel.NOTHING
    others = [member for member in room.members if member.id != room.own_id]
    alone = others and not any(member.connected for member in others)
    if room.parting or alone or (room.empty_seats and not room.rivals):
        return Sequel.RIVAL_LEFT
    return Sequel.REMATCH


def rematch_wish(room: RoomView | None) -> Wish:
    if room is None:
        return Wish.NOBODY
    if room.own and room.own.ready:
        return Wish.OURS
    return Wish.THEIRS if any(rival.ready for rival in room.rivals) else Wish.NOBODY
