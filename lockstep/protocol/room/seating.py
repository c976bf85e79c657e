"""Who sits where in the next match."""

from collections.abc import Iterable
from typing import NamedTuple


class Candidate(NamedTuple):
    member: int
    connected: bool
    last_played: int  # a match's number
    last_waited: int
    last_seat: int | None


def plan_seats(candidates: Iterable[Candidate], places: int, host: int) -> dict[int, int]:
    """Each chosen member's seat. After the host, those who have waited longest come first, so seats go in turn."""

    def priority(candidate: Candidate) -> tuple[bool, bool, int, int, int]:
        is_guest = candidate.member != host
        return is_guest, not candidate.connected, candidate.last_played, -candidate.last_waited, candidate.member

    chosen = sorted(candidates, key=priority)[:places]
    seats: dict[int, int] = {}
    free = list(range(places))
    for candidate in sorted(chosen, key=lambda candidate: -candidate.last_played):
        if candidate.last_seat in free:  # a player keeps the same seat, and so the same colour
            seats[candidate.member] = free.pop(free.index(candidate.last_seat))
    for candidate in chosen:
        if candidate.member not in seats:
            seats[candidate.member] = free.pop(0)
    return seats
