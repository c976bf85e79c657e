"""What a driver does in one tick, and its two bytes on the wire."""

from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral

INPUT_SIZE = 2
_HELPED = 32  # of the second byte. No step reads it.
_RANGES = {"throttle": (0, 10), "brake": (0, 10), "steer": (-5, 5)}


@dataclass(frozen=True)
class Controls:
    """Throttle and brake run from 0 to 10, and the brake reverses from rest. Steering is -5 (left) to 5."""

    throttle: int = 0
    brake: int = 0
    steer: int = 0
    respawn: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or not low <= int(value) <= high:
                raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
            object.__setattr__(self, name, int(value))
        object.__setattr__(self, "respawn", bool(self.respawn))

    def to_bytes(self) -> bytes:
        """Hands off the controls is all zeros."""
        return bytes((self.throttle | self.brake << 4, self.steer & 15 | self.respawn << 4))

    @staticmethod
    @lru_cache(4096)
    def from_bytes(data: bytes) -> "Controls":
        """Any two bytes mean something, so no input from a peer can stop a step."""
        pedals, wheel = data
        steer = (wheel & 15 ^ 8) - 8
        return Controls(min(pedals & 15, 10), min(pedals >> 4, 10), max(-5, min(steer, 5)), bool(wheel & 16))


def helped_input(controls: Controls) -> bytes:
    """Marked as a bot's, given for a player who is typing."""
    pedals, wheel = controls.to_bytes()
    return bytes((pedals, wheel | _HELPED))


def is_helped(data: bytes) -> bool:
    return bool(data[1] & _HELPED)
