"""A driver who is untidy on purpose: it changes line, weaves, leaves the road, rams, waits and overtakes."""

from typing import NamedTuple

import numpy as np
from game import Car


class Mode(NamedTuple):
    share: float
    shortest_s: float
    longest_s: float


MODES = {
    "line": Mode(0.46, 2, 6),
    "weave": Mode(0.12, 2, 5),
    "keys": Mode(0.10, 2, 5),
    "ram": Mode(0.07, 2, 4),
    "off": Mode(0.06, 2, 4),
    "swerve": Mode(0.05, 0.3, 0.8),
    "brake": Mode(0.04, 0.4, 1.5),
    "coast": Mode(0.05, 1, 3),
    "stop": Mode(0.01, 3, 5),
    "wall": Mode(0.04, 3, 5),
}
WILD_MODES = {
    **{name: mode._replace(share=mode.share * 0.62) for name, mode in MODES.items()},
    "spin": Mode(0.08, 1.5, 3),
    "crash": Mode(0.06, 2, 3.5),
    "flat": Mode(0.2, 4, 8),
    "back": Mode(0.04, 6, 10),
}
WALL_MODES = {"off": Mode(0.5, 3, 6), "wall": Mode(0.25, 2, 4), "crash": Mode(0.25, 1.5, 2.5)}
LANES = {"off": (1.15, 1.9), "wall": (2.2, 3)}  # in half widths of the road, from its middle
USUAL_LANES = (0, 0.8)
CORNERING = 10.5  # m/s²
BRAKING = 6
TOP_SPEED = 46
CLEARANCE_M = 3.2
NOISE_S = 0.35  # how long a twitch of the hands or feet lasts


def wrapped(value, period=2 * np.pi):
    return (value + period / 2) % period - period / 2


def speed_limits(curvatures):
    """For each metre, with braking for what is ahead."""
    limits = np.minimum(np.sqrt(CORNERING / np.maximum(abs(curvatures), 1e-4)), TOP_SPEED)
    for metre in list(reversed(range(len(limits)))) * 2:
        limits[metre] = min(limits[metre], np.sqrt(limits[(metre + 1) % len(limits)] ** 2 + 2 * BRAKING))
    return limits


class Driver:
    def __init__(self, game, player, rng, step_s, phase, modes=MODES):
        self.line = game.centreline
        self.length = game.length
        self.limits = speed_limits(self.line[:, 4])
        self.player = player
        self.rng = rng
        self.step_s = step_s
        self.phase = phase
        self.modes = modes
        self.time = self.until = self.reverse_until = self.stuck_s = self.offset = 0.0
        self.noise = np.zeros(2)  # of the steering and the pedal

    def __call__(self, cars):
        """Throttle, brake, and steering to the left."""
        car, other = Car(*cars[self.player]), Car(*cars[1 - self.player])
        self.time += self.step_s
        if self.time > self.until:
            self._choose()
        *_, heading, _, width = self.line[int(car.along) % len(self.line)]
        gap = wrapped(other.along - car.along, self.length)
        heading_error = wrapped(heading - car.yaw)
        self._move_over(car, other, gap, width / 2)
        bearing, steer = self._pursue(car)
        target = self._target_speed(car, gap, width / 2, heading_error, bearing)
        fading = self.noise * self.step_s / NOISE_S
        self.noise += -fading + np.sqrt(2 * self.step_s / NOISE_S) * self.rng.normal(size=2)
        steer += self.noise[0] * 0.9 / (12 + abs(car.speed))
        pedal = 0.3 * (target - car.speed) + 0.25 + 0.2 * self.noise[1]
        pedal = pedal if pedal > 0 else min(0, 0.35 * (pedal + 0.3))
        pedal, steer = self._misbehave(car, heading_error, pedal, steer)
        if pedal < 0 and car.speed < 1.5:  # braking on would select reverse
            pedal = 0
        if self._is_backing_out(car, pedal):
            pedal, steer = -0.6, -np.clip(2 * bearing, -1, 1)
        return [np.clip(pedal, 0, 1), np.clip(-pedal, 0, 1), np.clip(steer, -1, 1)]

    def _choose(self):
        rng = self.rng
        self.mode = rng.choice(list(self.modes), p=[mode.share for mode in self.modes.values()])
        self.until = self.time + rng.uniform(self.modes[self.mode].shortest_s, self.modes[self.mode].longest_s)
        self.side = 1 - 2 * self.player if self.modes is WALL_MODES else rng.choice([-1, 1])
        self.lane = self.side * rng.uniform(*LANES.get(self.mode, USUAL_LANES))
        self.pace = rng.uniform(0.78, 1.0)
        self.amount = rng.uniform(0.3, 1)
        self.rate = rng.uniform(1.5, 4)

    def _move_over(self, car, other, gap, half_width):
        wanted = self.lane * half_width + (self.mode == "weave") * 3.5 * self.amount * np.sin(self.rate * self.time)
        if self.mode == "ram" and abs(gap) < 25:
            wanted = other.lateral
        elif -6 < gap < 16 and abs(wanted - other.lateral) < CLEARANCE_M:
            keeps_its_side = abs(other.lateral) < half_width - 4 or gap < 6
            away = np.sign(car.lateral - other.lateral) if keeps_its_side else -np.sign(other.lateral)
            wanted = other.lateral + CLEARANCE_M * away
        self.offset += np.clip(wanted - self.offset, -5 * self.step_s, 5 * self.step_s)

    def _pursue(self, car):
        """The bearing of a point ahead, and the steering that reaches it without a slide."""
        way = -1 if self.mode == "back" else 1
        x, y, _, heading = self.line[int(car.along + way * (7 + 0.45 * abs(car.speed))) % len(self.line), :4]
        dx = x - np.sin(heading) * self.offset - car.x
        dy = y + np.cos(heading) * self.offset - car.y
        bearing = wrapped(np.arctan2(dy, dx) - car.yaw)
        curve = 2 * np.sin(np.clip(bearing, -1.5, 1.5)) / np.hypot(dx, dy)
        slip = np.arctan2(car.side_speed, abs(car.speed) + 3)
        return bearing, (3.4 * curve + 0.05 * (curve * car.speed - car.yaw_rate) + 0.5 * slip) / car.steer_lock

    def _target_speed(self, car, gap, half_width, heading_error, bearing):
        if self.mode == "back":
            return 7 if abs(bearing) > 0.7 else 18
        # Both drivers share a slow wish about who leads, and by how much.
        lead = 24 * np.sin(self.time / 6 + self.phase) + 12 * np.sin(self.time / 2.3 + 3 * self.phase)
        wish = (1 - 2 * self.player) * lead
        limit = self.limits[int(car.along + 0.3 * abs(car.speed)) % len(self.line)]
        target = limit * min(1.03, self.pace * np.clip(1 + (gap - wish) / 90, 0.25, 1.25))
        if self.mode == "flat":
            target = limit * (1.05 + 0.3 * self.amount)
        if gap < -90:
            target = 0 if gap < -130 else 6
        if abs(car.lateral) > half_width:
            target = min(target, 22)
        return min(target, 8) if abs(heading_error) > 0.7 else target

    def _misbehave(self, car, heading_error, pedal, steer):
        match self.mode:
            case "keys":
                return float(pedal > 0.4) - 0.7 * (pedal < -0.2), np.round(steer / 0.15) * 0.15
            case "swerve":
                return pedal, steer + self.side * self.amount * 9 / (10 + abs(car.speed))
            case "brake" | "stop":
                return -self.amount, steer
            case "spin":
                flick = np.sign(np.sin(self.rate * 0.6 * (self.until - self.time)))
                return 1.0 if self.amount > 0.6 else -0.25, self.side * flick
            case "crash":
                return self.amount, np.clip(1.2 * (heading_error + self.side * 0.7 * self.amount), -0.5, 0.5)
            case "coast":
                return min(pedal, 0), steer
        return pedal, steer

    def _is_backing_out(self, car, pedal):
        self.stuck_s = self.stuck_s + self.step_s if abs(car.speed) < 2 and pedal > 0.3 else 0
        if self.stuck_s > 1.5:
            self.stuck_s = self.lane = self.offset = 0
            self.reverse_until = self.time + self.rng.uniform(1.5, 2.5)
            self.mode = "line"
            self.until = self.time + 6
        return self.time < self.reverse_until
