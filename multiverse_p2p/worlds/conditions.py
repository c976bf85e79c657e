"""The weather and the time of day that a race is asked to have."""

from dataclasses import dataclass

WEATHERS = ("clear", "rain", "fog", "changing")
TIMES = ("day", "dusk", "night")


@dataclass(frozen=True)
class Conditions:
    """Rain lowers grip. Fog and the time change only what the drivers see."""

    weather: str = "clear"
    time: str = "day"

    def __post_init__(self) -> None:
        for name, choices in (("weather", WEATHERS), ("time", TIMES)):
            value = getattr(self, name)
            if not isinstance(value, str) or value.lower() not in choices:
                raise ValueError(f"the {name} must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}")
            object.__setattr__(self, name, value.lower())
