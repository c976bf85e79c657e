"""The doors that a peer keeps a connection to, and the routes that its packets name.

A route is empty for the room's front door, begins with a fixed phrase for any other door that we call, and is
otherwise the id of someone who has called us. A door's *contact* is text that only the transport understands.
"""

import math
from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from ..line import Redial

_CALL = b"a call to the door at "  # longer than any caller's id
_LEAST_ROUND_TRIP_S = 0.3  # to a door, since we have measured none


def route_to(contact: str) -> bytes:
    return _CALL + contact.encode(errors="replace") if contact else b""


def contact_of(route: bytes) -> str | None:
    """None if the other side made the call."""
    if route and not route.startswith(_CALL):
        return None
    return route.removeprefix(_CALL).decode()


@dataclass
class Call:
    since: float
    dials: int = 0  # raised when its connections should be made afresh
    heard_at: float = -math.inf
    knocked_at: float = -math.inf
    redial: Redial = field(default_factory=Redial)


class Calls:
    def __init__(self) -> None:
        self.by_route: dict[bytes, Call] = {}

    def keep(self, routes: Set[bytes], now: float) -> None:
        ours = sorted(route for route in routes if contact_of(route) is not None)
        self.by_route = {route: self.by_route.get(route) or Call(now) for route in ours}

    def heard(self, route: bytes, now: float) -> None:
        if call := self.by_route.get(route):
            call.heard_at = now
            call.redial.heard(now)

    def knocks_due(self, but: bytes | None, every_s: float, now: float) -> Iterator[bytes]:
        """A knock keeps an idle connection proven, and one that stays unanswered is dialled again."""
        for route, call in self.by_route.items():
            if route != but and now - call.knocked_at >= every_s:
                call.knocked_at = now
                call.dials += call.redial.is_due(_LEAST_ROUND_TRIP_S, now)
                yield route
