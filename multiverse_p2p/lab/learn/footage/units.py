"""The units that a heading or a flag may state."""

import math
import re


def _spelled(sizes: dict[str, float]) -> dict[str, float]:
    return {word: size for words, size in sizes.items() for word in words.split()}


SECONDS = _spelled(
    {
        "s sec secs second seconds": 1,
        "ms msec millis milliseconds": 1e-3,
        "us μs usec micros microseconds": 1e-6,
        "ns nanos nanoseconds": 1e-9,
        "min minutes": 60,
    }
)
METRES = _spelled(
    {
        "m metre metres meter meters": 1,
        "ft foot feet": 0.3048,
        "cm": 0.01,
        "mm": 0.001,
        "km": 1000,
        "in inch inches": 0.0254,
        "yd yards": 0.9144,
    }
)
RADIANS = _spelled(
    {"rad rads radian radians": 1, "deg degs degree degrees ° grad": math.pi / 180, "turn turns rev": math.tau}
)
METRES_A_SECOND = _spelled({"m/s mps": 1, "km/h kmh kph kmph": 1 / 3.6, "mph": 0.44704, "ft/s": 0.3048})
_PERCENT = ("%", "pct", "percent")
UNIT_WORDS = {*SECONDS, *METRES, *RADIANS, *METRES_A_SECOND, *_PERCENT} - {"in", "min"}

_NUMBER = r"-?\d{1,12}(?:\.\d{1,12})?"


def size_of(unit: str, sizes: dict[str, float]) -> float | None:
    """A plain number is the unit's own size, and "60hz" is a sixtieth."""
    found = re.fullmatch(rf"({_NUMBER}) ?(hz|fps)?", unit, re.ASCII)
    if found and float(found[1]) > 0:
        return 1 / float(found[1]) if found[2] else float(found[1])
    return sizes.get(unit)


def is_unit_of(role: str, unit: str) -> bool:
    if role in ("throttle", "brake", "steer"):
        return range_of(unit, signed=False) is not None or (role == "steer" and unit in RADIANS)
    angles = dict.fromkeys(("yaw", "pitch", "roll"), RADIANS)
    sizes = {"time": SECONDS, "speed": METRES_A_SECOND, "x": METRES, "y": METRES, "z": METRES, **angles}
    return role in sizes and size_of(unit, sizes[role]) is not None


def range_of(unit: str, signed: bool) -> tuple[float, float] | None:
    """A control's two ends, from "%", "255" or "0..255"."""
    found = re.fullmatch(
        rf"(?:({_NUMBER}) ?(?:\.\.|to|-) ?)?({_NUMBER})", "100" if unit in _PERCENT else unit, re.ASCII
    )
    if not found:
        return None
    high = float(found[2])
    low = float(found[1]) if found[1] else -high * signed
    return None if low == high else (low, high)
