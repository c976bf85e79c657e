"""The weather and the time of day that a race is asked to have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

WEATHERS = ("clear", "rain", "fog", "changing")
TIMES = ("day", "dusk", "night")


@dataclass(frozen=True)
class Conditions:
    """Rain lowers grip. Fog and the time change only what the drivers see."""

    what: ClassVar[str] = "conditions"

    weather: str = "clear"
    time: str = "day"

    def __post_init__(self) -> None:
        for name, choices in (("weather", WEATHERS), ("time", TIMES)):
            value = getattr(self, name)
            if not isinstance(value, str) or value.lower() not in choices:
                raise ValueError(f"the {name} must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}")
            object.__setattr__(self, name, value.lower())

    def to_bytes(self) -> bytes:
        return bytes([WEATHERS.index(self.weather), TIMES.index(self.time)])

    @classmethod
    def from_bytes(cls, data: Sequence[int]) -> Self | None:
        """None for bytes that mean nothing."""
        if len(data) != 2 or data[0] not in range(len(WEATHERS)) or data[1] not in range(len(TIMES)):
            return None
        return cls(WEATHERS[data[0]], TIMES[data[1]])
