"""Fits the upsampler's detail map to sharp frames of the reference racer.

Each texel takes Gauss-Newton steps of its own, against a sum of past curvature that it slowly
forgets. That is a running mean for a colour, so a texel that is seldom seen is right almost at once.
"""

import numpy as np

from ....system.fixed import SEATS, Array, Bytes, Floats, to_fixed
from ....system.jit import cached_njit
from ....worlds.circuit.upsampler.layout import CLEAR, FIELD, OPAQUE, ROAD, SHARP_HEIGHT, SHARP_WIDTH, VOLUME_TEXELS
from ....worlds.circuit.upsampler.rays import Canvas
from ....worlds.circuit.upsampler.scene import CHART_STEPS_PER_M, Scene
from ..reference.circuit import circuit, track
from ..reference.render import HAZE_M, render
from ..reference.scenery import HAZE

_RANGE = OPAQUE - CLEAR
_FRESH, _HISTORY = 4, 6  # a texel's columns: its four gradients, then two pairs of curvatures
_FAR_M = 60.0  # a far sample spans many texels, so it counts less
_DECISIVE = 40.0  # a slight push from half clear towards either end, against fog


@cached_njit(fastmath=True)
def _learn(canvas: Canvas, sums: Array, error: Array, solid_from: int, memory: float, rate: float, leak: float) -> None:
    texels, tape, haze = canvas.texels, canvas.tape[: canvas.taped[0]], canvas.haze
    behind, value = np.zeros((len(error), 3), np.float32), np.zeros(4, np.float32)
    touched, count = np.empty(4 * len(tape), np.int32), 0
    for row in range(len(tape) - 1, -1, -1):
        pixel, corner, down, right = int(tape[row, 0]), int(tape[row, 1]), int(tape[row, 2]), int(tape[row, 3])
        s, t, light, depth = np.float64(tape[row, 4]), np.float64(tape[row, 5]), tape[row, 6], tape[row, 7]
        corners = corner, corner + right, corner + down, corner + down + right
        weights = (1 - s) * (1 - t), (1 - s) * t, s * (1 - t), s * t
        for c in range(4):
            value[c] = 0
            for i in range(4):
                value[c] += weights[i] * texels[corners[i], c]
        raw = (value[3] - CLEAR) / _RANGE
        opacity, slope, bend = min(max(raw, 0.0), 1.0), 0.0, 0.0
        for c in range(3):
            gap = value[c] + (haze[c] - value[c]) * depth / (depth + haze[3]) - behind[pixel, c]
            slope, bend = slope + light * gap * error[pixel, c], bend + light * gap * gap
            behind[pixel, c] += opacity * gap
        # Beyond its range an opacity has no gradient, but a little may pull it back in.
        free = 1.0 if raw == opacity else leak if (slope > 0) == (raw > 1) else 0.0
        slope += _DECISIVE * (0.6 - opacity) * (raw == opacity)
        if light < 1e-3 or free + opacity == 0:
            continue
        trust, free = 1 / (1 + (depth / _FAR_M) ** 2), free * (corner < solid_from)
        for i in range(4):
            texel, weight = corners[i], trust * weights[i] + 1e-6
            if sums[texel, _FRESH] == 0:
                touched[count], count = texel, count + 1
            for c in range(3):
                sums[texel, c] += weight * light * opacity * error[pixel, c]
            sums[texel, 3] += weight * free * slope / 255**2
            sums[texel, _FRESH] += weight * light * opacity + 1e-9
            sums[texel, _FRESH + 1] += weight * free * bend / 255**2
    for texel in touched[:count]:
        kept = memory ** min(sums[texel, _FRESH] + sums[texel, _FRESH + 1], 1.0)
        for i in range(2):
            sums[texel, _HISTORY + i] = sums[texel, _HISTORY + i] * kept + sums[texel, _FRESH + i]
        for c in range(4):
            step = sums[texel, c] / (sums[texel, _HISTORY] + 0.05)
            if c == 3:
                step = min(max(rate * _RANGE * sums[texel, 3] / (sums[texel, _HISTORY + 1] + 0.3), -8.0), 8.0)
            texels[texel, c], sums[texel, c] = min(max(texels[texel, c] - step, 0.0), 255.0), 0
        sums[texel, _FRESH] = sums[texel, _FRESH + 1] = 0


@cached_njit()
def _differences(texels: Array, weights: Array) -> Bytes:
    """Each channel as steps from texel to texel. A step too small to see is left out, and so is a hidden colour."""
    steps, held = np.zeros((4, len(texels)), np.uint8), np.zeros(4, np.int64)
    for texel in range(len(texels)):
        for channel in range(4):
            value = int(texels[texel, channel] / 3 + 0.5) * 3
            gap = abs(texels[texel, channel] - held[channel])
            if channel == 3:
                decided = max(value, held[3]) <= CLEAR or min(value, held[3]) >= OPAQUE
                unseen = gap < (24 if decided else 5) and (value <= CLEAR) == (held[3] <= CLEAR)
            else:
                unseen = gap < 3 or weights[texel] < 0.02
            if not unseen:
                steps[channel, texel], held[channel] = (value - held[channel]) & 255, value
    return steps


def charted_scene() -> Scene:
    plan, (width, height) = circuit(), track().size_m
    y, x = np.mgrid[:height, :width].astype(float)
    index, left = plan.locate(x, y)
    onward = ((np.stack([x, y], -1) - plan.points[index]) * plan.tangents[index]).sum(-1)
    along = index * plan.length / len(plan.points) + onward / np.maximum(1 - left * plan.curvature[index], 0.3)
    chart = np.where(abs(left[..., None]) < 16, np.stack([along % plan.length, left], -1), (0, 16))
    return Scene(
        track(), np.rint(chart * CHART_STEPS_PER_M) / CHART_STEPS_PER_M, plan.length, np.array([*HAZE, HAZE_M])
    )


class DetailFit:
    def __init__(self) -> None:
        self.scene = charted_scene()
        layout = self.scene.layout
        self._solid_from = int(layout.pictures[ROAD, 0, 0, 0])  # the ground and the sky hide nothing
        self.texels = np.full((layout.stored, 4), 128, np.float32)
        self.texels[: SEATS * VOLUME_TEXELS, 3] = CLEAR + 1
        self.texels[self._solid_from :, 3] = 255
        self.texels[layout.pictures[FIELD, 0, 0, 0] :, :3] = 90, 150, 70
        self.sums = np.zeros((layout.stored, _HISTORY + 2), np.float32)
        self._tape = np.zeros((3_000_000, 8), np.float32)

    def fit(self, cars: Floats, done: float) -> float:
        """Learn from both views of these cars, at this share of the whole fit. Returns the squared error."""
        truth: Bytes = render(cars, np.zeros(SEATS), SHARP_HEIGHT, SHARP_WIDTH, samples=1)
        memory, leak, errors = 1 - 0.15 * 0.06**done, 0.3 * max(0.0, 1 - 1.6 * done), []
        for seat in range(SEATS):
            canvas = self.scene.look(self.texels, to_fixed(cars), seat, self._tape)
            error = canvas.image[:, :3] - truth[3 * seat : 3 * seat + 3].T.reshape(-1, 3)
            rate = min(1.0, 30 * done)  # colours first, or shapes would be cut to suit grey
            _learn(canvas, self.sums, error, self._solid_from, memory, rate, leak)
            errors.append(np.square(error).mean() / 128**2)
        return float(np.mean(errors))

    def state(self) -> dict[str, Array]:
        return {"texels": self.texels, "curvature": self.sums[:, _HISTORY:]}

    def load(self, state: dict[str, Array]) -> None:
        self.texels[:], self.sums[:, _HISTORY:] = state["texels"], state["curvature"]

    def tensors(self) -> dict[str, Array]:
        """As upsampler/detailed.py reads them."""
        chart = np.rint(self.scene.chart * CHART_STEPS_PER_M).astype(np.int32)
        return {
            "detail": _differences(self.texels, self.sums[:, _HISTORY]),
            "chart": np.diff(chart, axis=1, prepend=np.int32(0)),
            "lap_m": np.array(self.scene.lap_m),
            "haze": self.scene.haze,
        }
