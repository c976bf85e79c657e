"""The circuit's plan: centre line, widths, and where the upright panels stand."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ....system.fixed import Array, Floats, to_fixed
from ....system.jit import cached_njit
from ....worlds.circuit.track import Track

ROAD_M = 6.0  # these four are distances from the centre line
KERB_M = 7.0
BARRIER_M = 11.0
BACKDROP_M = 17.0
GATES = 256
CELL_M = 0.5
SIZE_M = (400, 320)
_POINTS = GATES * 8

# Corners of a polygon (x, y) and the radius that rounds each. The lap runs anticlockwise.
_CORNERS = (
    (150, 40, 0), (352, 40, 40), (352, 150, 30), (284, 168, 30), (330, 285, 24), (232, 285, 30),
    (196, 160, 26), (140, 160, 26), (112, 262, 28), (44, 244, 32), (44, 40, 52),
)  # fmt: skip
_COPSES = ((96, 100, 17), (232, 98, 20), (298, 96, 14), (160, 96, 12))  # x, y, radius
_SPAN_GATES = (0, 84, 214)  # the start gantry and two footbridges


@dataclass(frozen=True)
class Circuit:
    points: Floats  # (n, 2), evenly spaced, from the start line
    tangents: Floats
    curvature: Floats  # positive in a left bend
    length: float
    nearest: Array  # (rows, columns) of CELL_M: the closest point

    def locate(self, x: Floats, y: Floats) -> tuple[Array, Floats]:
        """The closest centre-line point, and the distance to its left."""
        rows, columns = self.nearest.shape
        row = np.clip((y / CELL_M).astype(int), 0, rows - 1)
        index = self.nearest[row, np.clip((x / CELL_M).astype(int), 0, columns - 1)]
        point, tangent = self.points[index], self.tangents[index]
        return index, tangent[..., 0] * (y - point[..., 1]) - tangent[..., 1] * (x - point[..., 0])

    def beside(self, index: Array, left_m: Floats | float) -> Floats:
        normal = self.tangents[index][..., ::-1] * (-1, 1)
        return self.points[index] + normal * np.asarray(left_m)[..., None]

    @property
    def gates(self) -> Array:
        return np.arange(GATES) * (_POINTS // GATES)


def _resample(loop: Floats) -> tuple[Floats, float]:
    closed = np.vstack([loop, loop[:1]])
    along = np.append(0, np.cumsum(np.hypot(*np.diff(closed, axis=0).T)))
    even = np.linspace(0, along[-1], _POINTS, endpoint=False)
    return np.stack([np.interp(even, along, axis) for axis in closed.T], 1), float(along[-1])


def _rounded_polygon() -> Floats:
    corners = np.array(_CORNERS, float)
    arcs = [corners[:1, :2]]
    for i in range(1, len(corners)):
        before, here, after = (corners[j % len(corners), :2] @ (1, 1j) for j in (i - 1, i, i + 1))
        into = (here - before) / abs(here - before)
        turn, radius = np.angle((after - here) / into), corners[i, 2]
        entry = here - into * radius * abs(np.tan(turn / 2))
        centre = entry + into * 1j * radius * np.sign(turn)
        arc = centre + (entry - centre) * np.exp(1j * np.linspace(0, turn, 60))
        arcs.append(np.stack([arc.real, arc.imag], 1))
    return np.vstack(arcs)


def smooth(loop: Floats, points: float) -> Floats:
    """A Gaussian blur round a closed loop."""
    kernel = np.exp(-2 * (np.pi * np.fft.rfftfreq(len(loop)) * points) ** 2)
    return np.fft.irfft(np.fft.rfft(loop.T) * kernel, len(loop)).T


@cached_njit()
def _nearest_points(points: Floats, rows: int, columns: int) -> Array:
    nearest = np.empty((rows, columns), np.int16)
    for row in range(rows):
        for column in range(columns):
            x, y = (column + 0.5) * CELL_M, (row + 0.5) * CELL_M
            best, least = 0, 1e18
            for first, last, stride in ((0, len(points), 16), (-16, 17, 1)):
                for i in range(best + first, best + last, stride):
                    j = i % len(points)
                    distance = (points[j, 0] - x) ** 2 + (points[j, 1] - y) ** 2
                    if distance < least:
                        best, least = j, distance
            nearest[row, column] = best
    return nearest


@cache
def circuit() -> Circuit:
    points, length = _resample(smooth(_resample(_rounded_polygon())[0], 10))
    chords = (np.roll(points, -1, 0) - np.roll(points, 1, 0)) @ (1, 1j)
    curvature = np.angle(np.roll(chords, -1) / np.roll(chords, 1)) / (2 * length / _POINTS)
    chords /= abs(chords)
    nearest = _nearest_points(points, int(SIZE_M[1] / CELL_M), int(SIZE_M[0] / CELL_M))
    return Circuit(points, np.stack([chords.real, chords.imag], 1), curvature, length, nearest)


def _outlines() -> tuple[list[Floats], ...]:
    """Polylines for each panel layer. A panel's face is seen from its right-hand side."""
    plan = circuit()
    lap = np.append(plan.gates, 0)
    barriers = [plan.beside(lap, BARRIER_M), plan.beside(lap[::-1], -BARRIER_M)]
    spans = []
    for gate in plan.gates[list(_SPAN_GATES)]:
        across = plan.beside(np.full(7, gate), np.linspace(13, -13, 7))
        spans += [across, across[::-1]]
    backdrop = [plan.beside(lap[::-2], -BACKDROP_M)]
    ring = np.linspace(0, 2 * np.pi, 13)
    backdrop += [np.stack([x + r * np.cos(ring), y + r * np.sin(ring)], 1) for x, y, r in _COPSES]
    return barriers, spans, backdrop


@cache
def panels() -> Floats:
    """Rows of (x0, y0, x1, y1, u0, u1, layer, outline): u is metres along the layer's picture."""
    rows = []
    for layer, outlines in enumerate(_outlines()):
        start = 0.0
        for number, outline in enumerate(outlines):
            along = start + np.append(0, np.cumsum(np.hypot(*np.diff(outline, axis=0).T)))
            for i in range(len(outline) - 1):
                rows.append((*outline[i], *outline[i + 1], along[i], along[i + 1], layer, number))
            start = along[-1] + 8
    return np.array(rows)


def track() -> Track:
    """The geometry that a world keeps."""
    plan = circuit()
    east, north = plan.tangents[plan.gates].T
    poses = np.column_stack([plan.points[plan.gates], np.arctan2(north, east), np.zeros((GATES, 3))])
    table = np.rint(panels()[:, :7] * (256, 256, 256, 256, 256, 256, 1)).astype(np.int64)
    return Track(to_fixed(poses)[:, :3], table, SIZE_M)
