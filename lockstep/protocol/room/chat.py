"""Lines of chat. They pass through the host, belong to the room and not to a match, and are never logged."""

import math
from collections import defaultdict, deque

from ...core.errors import plain
from ..views import Remark

LONGEST_REMARK = 120  # code points
LINES_AT_ONCE = 5
LINE_EVERY_S = 1.0  # after those
_KEPT = 8  # for a guest that has yet to hear them, or has just come


def plain_remark(text: object) -> str:
    return plain(" ".join(str(text)[: 4 * LONGEST_REMARK].split()), LONGEST_REMARK)[:LONGEST_REMARK]


class Allowance:
    """How often one member may speak: a few lines at once, and then one at a time."""

    def __init__(self, at_once: int = LINES_AT_ONCE) -> None:
        self._at_once = at_once
        self._whole_at = -math.inf

    def take(self, now: float) -> bool:
        whole_at = max(self._whole_at, now) + LINE_EVERY_S
        if whole_at - now > (self._at_once + 0.001) * LINE_EVERY_S:
            return False
        self._whole_at = whole_at
        return True


class Minutes:
    """On the host: what has lately been said."""

    def __init__(self) -> None:
        self._remarks: deque[Remark] = deque(maxlen=_KEPT)
        # Twice a speaker's own, since the network may bunch lines that were well apart.
        self._allowances: dict[int, Allowance] = defaultdict(lambda: Allowance(2 * LINES_AT_ONCE))

    def add(self, remark: Remark, now: float) -> bool:
        if not (remark.text and self._allowances[remark.member].take(now)):
            return False
        self._remarks.append(remark)
        return True

    def since(self, version: int) -> tuple[Remark, ...]:
        return tuple(remark for remark in self._remarks if remark.version > version)

    def forget(self, member: int) -> None:
        self._allowances.pop(member, None)
