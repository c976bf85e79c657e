"""Where the road ends, learned from how the cars slow and slide beyond it."""

import numpy as np
import torch
from torch import Tensor, nn

from ....system.fixed import ONE, Array, Floats
from ....worlds.learned.driving.course import FULL_SURFACE, FURTHEST_WALL, LANES
from .course import Course
from .lap import blurred
from .samples import SURFACE, Samples

_KNOT_STATIONS = 12
_SHOULDER_M = 2.0  # the first guess, from the furthest that a racing car's centre goes to the road's edge
_NEAREST_EDGE_M = 0.5
_SOFTNESS_M = 0.4


class Surface(nn.Module):
    """Each side has an edge, and a kind of ground beyond it. Both change slowly round the lap."""

    def __init__(self, course: Course) -> None:
        super().__init__()
        self._count = len(course.line)
        knots = self._count // _KNOT_STATIONS
        at_knots = np.arange(knots) * self._count // knots
        self._guess = torch.tensor(blurred(course.road, 200.0)[at_knots] + _SHOULDER_M).float()
        self._nearest = torch.tensor(course.road[at_knots] + _NEAREST_EDGE_M).float()
        self.widening = nn.Parameter(torch.zeros(2))
        self.local = nn.Parameter(torch.zeros(knots, 4))  # shifts of the left and right edges, then the two kinds

    def _along(self, stations: Tensor) -> Tensor:
        edges = torch.maximum(self._guess + self.widening + self.local[:, :2], self._nearest)
        knots = torch.cat([edges, self.local[:, 2:].tanh()], 1)
        place = stations * (len(knots) / self._count)
        before = place.long()
        return torch.lerp(knots[before], knots[(before + 1) % len(knots)], (place - before)[:, None])

    def _at(self, stations: Tensor, lefts: Tensor) -> tuple[Tensor, Tensor]:
        """How far off the road each of a station's places is, and its kind of ground."""
        left_edge, right_edge, left_kind, right_kind = self._along(stations)[:, :, None].unbind(1)
        off_left = ((lefts - left_edge) / _SOFTNESS_M).sigmoid()
        off_right = ((-lefts - right_edge) / _SOFTNESS_M).sigmoid()
        return off_left + off_right, off_left * left_kind + off_right * right_kind

    def arguments(self, samples: Samples, rows: Tensor) -> Tensor:
        """The samples' own, with the surface filled in."""
        off, kind = self._at(samples.stations[rows], samples.wheels[rows])
        known = samples.arguments[rows]
        surface = torch.stack([off.mean(1), off[:, 0] - off[:, 1], kind.mean(1)], 1)
        return torch.cat([known[:, : SURFACE.start], surface, known[:, SURFACE.stop :]], 1)

    def roughness(self) -> Tensor:
        return (self.local - self.local.roll(1, 0)).square().mean() + 0.05 * self.local.square().mean()

    @torch.no_grad()
    def edges(self) -> Floats:
        """(station, side), in metres."""
        return self._along(torch.arange(self._count))[:, :2].double().numpy()

    @torch.no_grad()
    def table(self) -> Array:
        lanes = (torch.arange(LANES) - FURTHEST_WALL // ONE).expand(self._count, -1)
        table = torch.stack(self._at(torch.arange(self._count), lanes), -1).clamp(-1, 1)
        return (table * FULL_SURFACE).round().to(torch.int8).numpy()
