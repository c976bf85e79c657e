"""Where a guest stands in its match."""

from enum import Enum, auto


class Phase(Enum):
    FOLLOWING = auto()  # it steps the host's log: a spectator, or a player who has not been handed the seat
    DRIVING = auto()  # it adds its own inputs, and predicts the rest
    LEAVING = auto()  # it has given the match up, and waits for the verdict
    CLOSING = auto()  # it has the verdict, and steps to its tick
    OVER = auto()  # it has its outcome


_NEXT = {
    Phase.FOLLOWING: {Phase.DRIVING, Phase.LEAVING, Phase.CLOSING, Phase.OVER},
    Phase.DRIVING: {Phase.FOLLOWING, Phase.LEAVING, Phase.CLOSING, Phase.OVER},
    Phase.LEAVING: {Phase.CLOSING, Phase.OVER},
    Phase.CLOSING: {Phase.OVER},
    Phase.OVER: set(),
}


def advanced(phase: Phase, wanted: Phase) -> Phase:
    """Messages come late and in any order, so a move that the table lacks is no error. It changes nothing."""
    return wanted if wanted in _NEXT[phase] else phase
