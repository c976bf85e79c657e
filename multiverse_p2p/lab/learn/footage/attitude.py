"""A log's yaw, pitch and roll, with units, signs and zeros found from where the car went."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ....system.errors import MultiverseError
from ....system.fixed import Floats
from .columns import QUATERNION, Log
from .samples import Samples, ahead_and_left, correlation, rank_correlation
from .units import RADIANS, size_of

LEAST_AGREEMENT = 0.6  # the mean cosine between the nose and the direction of travel
_SURE = 0.3  # a correlation that settles a sign
_NEAR_M = 5.0
_MOST_PAIRED = 20_000

Values = dict[str, Floats]


class Attitude(NamedTuple):
    angles: Callable[[Values], Floats]  # (n, 3), with 0 for what the log lacks
    is_plain: bool  # its yaw runs anticlockwise from x


def _wrapped(angles: Floats) -> Floats:
    return angles - math.tau * np.round(angles / math.tau)


def agreement(samples: Samples, yaws: Floats) -> float:
    return float(np.cos(samples.courses - yaws).mean())


def _yaw(log: Log, samples: Samples, notes: list[str]) -> tuple[float, float]:
    """The scale and the zero that turn the column into radians anticlockwise from x."""
    column = log.columns["yaw"]
    stated = size_of(column.unit, RADIANS)
    units = (
        {column.unit: stated} if stated else {"rad": 1, "deg": RADIANS["deg"], "turns": math.tau, "half turns": math.pi}
    )
    fits = {
        (unit, sign * size): np.exp(1j * (samples.courses - sign * size * samples.values["yaw"])).mean()
        for unit, size in units.items()
        for sign in (1, -1)
    }
    unit, scale = max(fits, key=lambda key: abs(fits[key]))
    if abs(fits[unit, scale]) < LEAST_AGREEMENT:
        raise MultiverseError(
            f"in {log.name}, '{column.heading}' does not follow the direction in which the car moves; "
            "name the heading with --column yaw=HEADING, or give its unit with --unit yaw=UNIT"
        )
    zero = float(np.angle(fits[unit, scale]))
    quarter = round(zero / (math.pi / 2)) * math.pi / 2
    zero = quarter if abs(zero - quarter) < math.radians(15) else zero  # a little is the car's slip
    if (scale, zero) != (1, 0):
        way = "anticlockwise" if scale > 0 else "clockwise"
        notes.append(f"'{column.heading}' is in {unit}, {way}, with its zero {math.degrees(zero):.0f} degrees from x")
    return scale, zero


def _pitch_evidence(samples: Samples, yaws: Floats, pitches: Floats) -> float:
    """The nose follows the slope; on the flat, it dips under braking."""
    by_slope = rank_correlation(pitches, samples.slopes(yaws))
    by_braking = rank_correlation(pitches, ahead_and_left(samples.accelerations, yaws)[0])
    return max(by_slope, by_braking, key=abs)


def _roll_evidence(samples: Samples, yaws: Floats, rolls: Floats) -> float:
    """Passes side by side show how the road is banked. On the flat, a car leans out of a corner."""
    places = samples.places[:_MOST_PAIRED]
    distances, nearest = KDTree(places).query(places, k=6, distance_upper_bound=_NEAR_M)
    one, rank = np.nonzero(np.isfinite(distances) & (distances > 0))
    other = nearest[one, rank]
    if len(one) > 50:
        apart = places[other] - places[one]
        ahead, left = ahead_and_left(apart, yaws[one])
        rise = apart[:, 2] - ahead * samples.slopes(yaws)[one]
        if abs(by_bank := correlation(rise, left * rolls[one])) > _SURE:
            return by_bank
    return correlation(np.diff(rolls), np.diff(ahead_and_left(samples.accelerations, yaws)[1]))


def _tilt(role: str, log: Log, samples: Samples, yaws: Floats, yaw_unit: float, notes: list[str]) -> float:
    """The scale of the pitch or the roll."""
    if role not in log.columns:
        notes.append(f"there is no {role}, so {'the slope stands in' if role == 'pitch' else 'it is taken as level'}")
        return 0.0
    column = log.columns[role]
    size = size_of(column.unit, RADIANS) or yaw_unit
    angles = _wrapped(size * samples.values[role])
    if np.median(abs(angles)) > math.radians(25):
        raise MultiverseError(
            f"in {log.name}, '{column.heading}' would have the car on its side or its end; "
            f"give its unit with --unit {role}=deg or the like, or leave it out with --column {role}=none"
        )
    evidence = (_pitch_evidence if role == "pitch" else _roll_evidence)(samples, yaws, angles)
    meaning = "nose up" if role == "pitch" else "left side up"
    if not column.signed and evidence < -_SURE:
        notes.append(f"'{column.heading}' is negative with the {meaning}")
        return -size
    if not column.signed and evidence < _SURE and angles.any():
        notes.append(
            f"'{column.heading}' is taken as positive with the {meaning}; if not, pass --column {role}=-HEADING"
        )
    return size


def _from_angles(log: Log, samples: Samples, notes: list[str]) -> Attitude:
    scale, zero = _yaw(log, samples, notes)
    yaws = scale * samples.values["yaw"] + zero
    tilts = {role: _tilt(role, log, samples, yaws, abs(scale), notes) for role in ("pitch", "roll")}

    def angles(values: Values) -> Floats:
        yaw = scale * values["yaw"] + zero
        return np.stack([yaw, *(_wrapped(size * values.get(role, yaw)) for role, size in tilts.items())], axis=1)

    return Attitude(angles, is_plain=scale > 0 and zero == 0)


def _from_quaternion(log: Log, samples: Samples, turn: Floats) -> Attitude:
    def body_axes(values: Values) -> Floats:
        """(6, n, 3): where each of the body's axes points, and its opposite."""
        parts = np.stack([values[role] for role in QUATERNION], axis=1)
        parts[np.linalg.norm(parts, axis=1) < 1e-6, 3] = 1
        axes = (turn @ Rotation.from_quat(parts).as_matrix()).transpose(2, 0, 1)
        return np.concatenate([axes, -axes])

    sampled = body_axes(samples.values)
    along = (sampled * samples.velocities / samples.speeds[:, None]).sum(axis=2).mean(axis=1)
    nose, roof = along.argmax(), sampled[:, :, 2].mean(axis=1).argmax()
    if along[nose] < LEAST_AGREEMENT:
        raise MultiverseError(
            f"in {log.name}, the quaternion with '{log.columns['qw'].heading}' does not follow the direction in which "
            "the car moves; name its parts with --column qx=HEADING and so on"
        )

    def angles(values: Values) -> Floats:
        forward, up = body_axes(values)[[nose, roof]]
        yaw = np.arctan2(forward[:, 1], forward[:, 0])
        pitch = np.arcsin(np.clip(forward[:, 2], -1, 1))
        return np.stack([yaw, pitch, np.arctan2(np.cross(up, forward)[:, 2], up[:, 2])], axis=1)

    return Attitude(angles, is_plain=False)


def attitude_of(log: Log, samples: Samples, turn: Floats, notes: list[str]) -> Attitude:
    """`samples` are in metres, and have been through `turn`."""
    return _from_angles(log, samples, notes) if "yaw" in log.columns else _from_quaternion(log, samples, turn)


def is_upside_down(samples: Samples, angles: Floats) -> bool:
    """Beyond the slope, a car's nose rises as it gathers speed and dips as it brakes."""
    yaws, pitches, _ = angles.T
    slopes = samples.slopes(yaws)
    squat = rank_correlation(pitches - slopes, ahead_and_left(samples.accelerations, yaws)[0])
    return rank_correlation(pitches, slopes) > 0.5 and squat < -_SURE
