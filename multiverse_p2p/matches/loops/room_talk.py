"""From lockstep's room to what a member's words mean in it, and from its chat to what was said."""

import time

from lockstep import Remark, Room

from ...worlds.world import Abilities
from ..facts.names import bot_name, shown_names
from ..facts.speech import Said, changes_in_remark


def may_change(room: Room, member: int | None, seat: int | None) -> bool:
    return member == room.host.id or (room.senders.include(seat) and member not in room.muted)


def next_names(room: Room) -> tuple[str, ...]:
    """By seat, in the next race."""
    seats = room.terms.seats
    given = {member.seat: member.name for member in room.members}
    return shown_names([given.get(seat, bot_name(seat) * (seat >= seats - room.bots)) for seat in range(seats)])


def next_seat(room: Room, member_id: int | None) -> int | None:
    member = room.member(member_id)
    return member.seat if member else None


def said_in(room: Room, remark: Remark, abilities: Abilities) -> Said | None:
    """None for changes that its maker may not make, or that this world does not take."""
    names = next_names(room)
    seat = next_seat(room, remark.member)
    name = remark.name or ("A spectator" if seat is None else names[seat])
    changes = changes_in_remark(remark.text)
    if not changes:
        return Said(name, remark.text, time.perf_counter())
    if may_change(room, remark.member, seat) and all(change.what in abilities.changes for change in changes):
        return Said(name, "", time.perf_counter(), changes, names)
    return None
