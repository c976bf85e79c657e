"""The light and the weather of one tick, which move gradually towards a race's conditions."""

import struct
from typing import NamedTuple

import xxhash

from ...system.fixed import TICK_RATE
from ..conditions import Conditions

FULL = 256  # the heaviest rain, the thickest fog, and the way from day to dusk
HOURS = {"day": 0, "dusk": FULL, "night": 2 * FULL}
SPELL_TICKS = 25 * TICK_RATE  # changing weather is clear and foul by turns, for this long each

_HOUR_STEP = 2
_WEATHER_STEP = 1  # one step for both keeps rain + fog within FULL while one replaces the other
_RAIN_AND_FOG = {"clear": (0, 0), "rain": (FULL, 0), "fog": (0, FULL)}
_FOUL_SPELLS = ((FULL, 0), (FULL, 0), (160, 96), (0, FULL))


class Sky(NamedTuple):
    hour: int = 0  # 0 is day, FULL dusk and 2 * FULL night
    rain: int = 0  # 0 to FULL
    fog: int = 0  # 0 to FULL - rain

    @property
    def in_range(self) -> bool:
        return min(self) >= 0 and self.hour <= 2 * FULL and self.rain + self.fog <= FULL

    def towards(self, aim: "Sky") -> "Sky":
        """One tick later."""
        if self == aim:
            return self
        return Sky(
            _nearer(self.hour, aim.hour, _HOUR_STEP),
            _nearer(self.rain, aim.rain, _WEATHER_STEP),
            _nearer(self.fog, aim.fog, _WEATHER_STEP),
        )


def _nearer(value: int, aim: int, step: int) -> int:
    return min(max(aim, value - step), value + step)


def aimed_sky(conditions: Conditions, seed: int, tick: int) -> Sky:
    """The sky that these conditions ask for. A race starts under that of tick 0."""
    hour = HOURS[conditions.time]
    if conditions.weather != "changing":
        return Sky(hour, *_RAIN_AND_FOG[conditions.weather])
    spell = tick // SPELL_TICKS
    if spell % 2 == 0:
        return Sky(hour)
    draw = xxhash.xxh3_64_intdigest(struct.pack("<2Q", seed, spell))
    return Sky(hour, *_FOUL_SPELLS[draw % len(_FOUL_SPELLS)])
