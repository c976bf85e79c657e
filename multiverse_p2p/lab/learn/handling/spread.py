"""Spreads the levels of our controls over what the drivers used at each speed."""

import numpy as np

from ....drivers.learned.handling import CRUISING_LEVEL, STEP_M_PER_S, trial
from ....system.fixed import ONE, Array, Floats
from ....worlds.learned.driving.levels import MOST_SEATS, PEDAL_LEVELS, SPEEDS, STEER_LEVELS, STRONGEST_AID
from ....worlds.parts.force_networks import Network
from .samples import COLUMN, Samples

_SPEEDS = STEP_M_PER_S * np.arange(SPEEDS)
_FEWEST_TICKS = 150
_LOCKS = np.geomspace(0.01, 1, 25)
_NEARLY_ALL = 0.9  # of the tightest turn that a car can hold; more lock only scrubs the tyres
_STANDING_LOCK = 0.3  # on grass, wheels at full lock only plough, and the car cannot pull away
_STEER_CURVE = 1.25  # the first levels are finer
_SLIP_ALLOWANCE = 0.02
_EASING = 6.0  # the throttle is shut after a sixth of a radian of slide


def _used(speeds: Floats, values: Floats, share: float, otherwise: float) -> Floats:
    """The quantile of the values at each of _SPEEDS, or at the nearest that has enough of them."""
    nearby = [values[abs(speeds - speed) < 1.5 * STEP_M_PER_S] for speed in _SPEEDS]
    known = [row for row, some in enumerate(nearby) if len(some) >= _FEWEST_TICKS]
    if not known:
        return np.full(SPEEDS, otherwise)
    return np.interp(_SPEEDS, _SPEEDS[known], [np.quantile(nearby[row], share) for row in known])


def _pedal(speeds: Floats, pedal: Floats) -> Floats:
    pressed = pedal > 0.02
    most = _used(speeds[pressed], pedal[pressed], 0.99, 1.0)
    return np.maximum(most, 0.7 * most.max())[:, None] * np.linspace(0, 1, PEDAL_LEVELS)


def _useful_lock(car: Network, seat: int, speed: float, throttle: float) -> float:
    pedals = [np.rint(np.array([throttle, 0, lock]) * ONE).astype(np.int64) for lock in _LOCKS]
    turns = np.array([trial(car, seat, int(speed * ONE), one).turn for one in pedals])
    return float(_LOCKS[np.argmax(turns >= _NEARLY_ALL * turns.max())])


def spread_levels(samples: Samples, car: Network, lock_radians: float, top_speed: float) -> dict[str, Array]:
    """`lock_radians` is how far the wheels turn at full lock."""
    logged = samples.arguments[samples.free_ticks > 0].double().numpy()
    forward, throttles, brakes, steers, slips = (
        logged[:, COLUMN[name]] for name in ("forward", "throttle", "brake", "steer", "slip")
    )
    throttle = _pedal(forward, throttles)
    brake = _pedal(forward, brakes)
    usual = _used(forward, abs(steers), 0.8, 0.0)
    most = 1.5 * _used(forward, abs(steers), 0.99, 1.0)
    free_slip = _used(forward, abs(slips), 0.8, 0.1) + _SLIP_ALLOWANCE
    awake = np.clip(_SPEEDS / (top_speed / 5) - 0.5, 0, 1)  # a slow car needs no aid
    aids = np.stack([free_slip, awake / lock_radians, awake * _EASING], 1).clip(0, STRONGEST_AID / ONE)

    steer = []
    for seat in range(MOST_SEATS):
        tried = _SPEEDS.clip(STEP_M_PER_S, top_speed)
        useful = [_useful_lock(car, seat, *pair) for pair in zip(tried, throttle[:, CRUISING_LEVEL], strict=True)]
        locks = np.minimum.accumulate(np.clip(useful, usual, most).clip(_LOCKS[0], 1))
        locks[0] *= _STANDING_LOCK
        for row in range(2, SPEEDS):  # the same grip never takes less lock than this
            locks[row] = max(locks[row], locks[row - 1] * ((row - 1) / row) ** 2)
        steer.append(locks[:, None] * np.linspace(0, 1, STEER_LEVELS) ** _STEER_CURVE)
    tables = {"throttle": throttle, "brake": brake, "steer": np.array(steer), "aids": aids}
    return {
        f"driving.levels.{name}": np.rint(table * np.full((MOST_SEATS, 1, 1), ONE)).astype(np.int32)
        for name, table in tables.items()
    }
