"""Line following for any batch of cars. The bot and the reference racer's drivers steer with it."""

import numpy as np

from ..system.fixed import HEADING, SPIN, VX, VY, Array, Floats, X, Y

_CORNERING = 19.0  # m/s^2 that the pilot asks of the tyres
_BRAKING = 15.0
_TOP_SPEED = 50.0


class Pilot:
    def __init__(self, centre_line: Floats) -> None:
        """`centre_line` is (n, 2) evenly spaced points in metres."""
        self._points = centre_line @ (1, 1j)
        chords = np.roll(self._points, -1) - np.roll(self._points, 1)
        self._tangents = chords / abs(chords)
        self._spacing = float(abs(chords).mean() / 2)
        bend = abs(np.angle(np.roll(chords, -2) / np.roll(chords, 2))) / (4 * self._spacing)
        self._speeds = np.minimum(np.sqrt(_CORNERING / (bend + 1e-6)), _TOP_SPEED)
        for _ in range(40):
            reachable = np.sqrt(np.roll(self._speeds, -1) ** 2 + 2 * _BRAKING * self._spacing)
            self._speeds = np.minimum(self._speeds, reachable)

    def locate(self, cars: Floats) -> tuple[Floats, Floats]:
        """Position along the line in points, and metres to its left."""
        position = cars[..., X] + 1j * cars[..., Y]
        index = abs(position[..., None] - self._points).argmin(-1)
        local = (position - self._points[index]) / self._tangents[index]
        return index + local.real / self._spacing, local.imag

    def levels(self, cars: Floats, lane_m: Floats | float, pace: Floats | float) -> Array:
        """(throttle, brake, steer) to hold a lane. Pace 1 is racing speed; a negative one goes backwards."""
        along, _ = self.locate(cars)
        velocity = cars[..., VX] + 1j * cars[..., VY]
        facing = np.exp(1j * cars[..., HEADING])
        speed = (velocity / facing).real
        ahead = along + np.where(pace < 0, -1, 1) * (6 + 0.36 * abs(speed)) / self._spacing
        target = self._at(self._points, ahead) + 1j * lane_m * self._at(self._tangents, ahead)
        course = facing * 3 + velocity * 0.1 * (speed > 0)
        sight = (target - cars[..., X] - 1j * cars[..., Y]) / course * abs(course)
        bearing = np.angle(sight)
        bend = 2 * np.sin(np.clip(bearing, -1.5, 1.5)) / abs(sight)
        steer = bend * (5.5 + speed**2 / 29) + 0.5 * (bend * speed - cars[..., SPIN])
        wanted = self._at(self._speeds, along + 1) * abs(pace)
        surplus = speed - np.where(abs(bearing) > 0.8, np.minimum(wanted, 7), wanted)
        pedals = np.clip(6 - 5 * surplus, 0, 10), np.clip(4 * (surplus - 1.2), 0, 10)
        return np.rint(np.stack([*pedals, np.clip(-5 * steer, -5, 5)], -1)).astype(np.int64)

    @staticmethod
    def _at(values: Array, along: Floats) -> Array:
        index = np.floor(along).astype(int)
        first, second = values[index % len(values)], values[(index + 1) % len(values)]
        return first + (second - first) * (along - index)
