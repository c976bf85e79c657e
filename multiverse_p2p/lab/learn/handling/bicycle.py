"""A textbook car on two axles, with its numbers fitted to the logs.

No log has every situation. Where one is missing, the network is taught what this car would do.
"""

import torch
from torch import Tensor, nn

from ....system.fixed import TICK_RATE
from .samples import COLUMN, LAGGED, MOTION, PEDALS, REVERSING_M_PER_S, SURFACE, slip_of

# First guesses, in metres, seconds and radians. Forces are for each kilogram.
_GUESSES = {
    "traction": 8.0,
    "power": 250.0,
    "brakes": 20.0,
    "air": 0.001,
    "rolling": 0.3,
    "engine_braking": 0.02,
    "grip": 13.0,
    "downforce": 0.002,
    "stiffness": 15.0,
    "rear_margin": 0.15,
    "lock": 0.4,
    "lock_fade": 0.002,  # many games steer less at speed
    "arm": 1.3,  # from the middle to each axle
    "inertia": 1.5,
    "off_road_slip": 0.4,
    "off_road_drag": 0.05,
    "gravity": 9.8,
}
_CRAWL = 4.0  # m/s; it keeps the tyres from being stiffer than one tick can follow
_LEAST_MARGIN = 1.1  # of the rear tyres' grip over the front's, so that a slide mends itself
_REVERSE_M_PER_S = 10.0


class Bicycle(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.logs = nn.Parameter(torch.zeros(len(_GUESSES)))
        self.leans = nn.Parameter(torch.zeros(2))  # hundredths of a radian of pitch and roll, for 10 m/s^2
        self._guesses = torch.tensor(list(_GUESSES.values()))

    def numbers(self) -> dict[str, Tensor]:
        return dict(zip(_GUESSES, self._guesses * self.logs.exp(), strict=True))

    def forward(self, arguments: Tensor) -> Tensor:
        """The network's results."""
        car = self.numbers()
        forward, left, spin = arguments[:, MOTION].T
        throttle, brake, steer = arguments[:, PEDALS].T
        off_road = arguments[:, COLUMN["off_road"]]
        speed = forward.abs()
        grip = (car["grip"] + car["downforce"] * speed**2) / (1 + car["off_road_slip"] * off_road)

        onward = (forward / REVERSING_M_PER_S).clamp(0, 1)
        engine = torch.minimum(car["traction"], car["power"] / (speed + 1))
        reverse = 0.7 * car["traction"] * (1 + forward / _REVERSE_M_PER_S).clamp(0, 1) * (1 - onward)
        push = throttle * engine - torch.minimum(brake * car["brakes"], grip) * onward - brake * reverse
        push = grip * (push / grip).tanh()
        side_grip = grip * (1 - 0.3 * (push / grip) ** 2) / 2
        drag = car["air"] * speed + car["engine_braking"] * (1 - throttle) + car["off_road_drag"] * off_road
        push = push - drag * forward - car["rolling"] * forward.clamp(-1, 1)

        angle = -steer * car["lock"] / (1 + car["lock_fade"] * speed)
        stiffness = car["stiffness"] / (speed + _CRAWL)
        front = -side_grip * (stiffness * (left + car["arm"] * spin - forward * angle)).tanh()
        rear = -side_grip * (_LEAST_MARGIN + car["rear_margin"]) * (stiffness * (left - car["arm"] * spin)).tanh()
        push = push - front * angle.sin()
        side = front * angle.cos() + rear
        twist = (front * angle.cos() - rear) * car["arm"] / car["inertia"]
        pitch, roll = self.leans[0] * push / 1000, self.leans[1] * side / 1000
        push = push - car["gravity"] * arguments[:, COLUMN["rise"]]
        side = side - car["gravity"] * arguments[:, COLUMN["bank"]]
        return torch.stack([push / TICK_RATE, side / TICK_RATE, twist / TICK_RATE, 0 * push, pitch, roll], 1)


def situations(logged: Tensor, top_speed: float) -> Tensor:
    """As many made-up arguments as there are logged ones, over all that a player can get into."""
    count = len(logged)

    def spread(largest: float) -> Tensor:
        """Of either sign, and as often small as large."""
        return largest * (2 * torch.rand(count) - 1) * 30 ** -torch.rand(count)

    def pedals() -> Tensor:
        pressed = (2 * torch.rand(2, count) - 0.5).clamp(0, 1)
        which = torch.rand(count)
        steer = spread(1.6).clamp(-1, 1) * (torch.rand(count) < 0.85)
        return torch.stack([pressed[0] * (which < 0.6), pressed[1] * (which > 0.55), steer], 1)

    speed = top_speed * (1.5 * torch.rand(count) ** 1.7)
    course = torch.where(torch.rand(count) < 0.7, spread(0.8), spread(3.0) + torch.pi * (torch.rand(count) < 0.7))
    speed = torch.where(course.abs() > 1.5, speed * torch.rand(count), speed)
    made_up = logged.clone()
    made_up[:, MOTION] = torch.stack([speed * course.cos(), speed * course.sin(), spread(6.0)], 1)
    made_up[:, COLUMN["slip"]] = slip_of(made_up[:, 0], made_up[:, 1])
    made_up[:, PEDALS] = pedals()
    made_up[:, LAGGED] = torch.lerp(made_up[:, PEDALS], pedals(), torch.rand(count, 1) ** 3)
    off_road = (torch.rand(count) < 0.25).float()
    surface = torch.stack([off_road, 0 * off_road, off_road * spread(1.0)], 1)
    made_up[:, SURFACE] = torch.where(torch.rand(count, 1) < 0.5, surface, logged[:, SURFACE])
    return made_up
