"""The embedding's tables in floats. worlds/tour/embedding.py says what they mean."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ....system.fixed import ONE, Array
from ....system.jit import loose_kernel
from ....worlds.parts.latents import CELL, COLUMNS, ROWS
from ....worlds.tour.camera import HEIGHT, HORIZON_ROW, WIDTH
from ....worlds.tour.embedding import (
    DISTANCES,
    FIRST_MARK,
    FIRST_MIRRORED,
    LEARNED_CHANNELS,
    LOBE_BITS,
    LOBES,
    MARKS,
    MOST_GATE,
    TABLE_BITS,
    depth_row,
    is_one_face,
    sky_weights,
)
from ....worlds.tour.raster import NUMBER_MASK
from ....worlds.tour.scene.kinds import KINDS
from ....worlds.tour.scene.mesh import NORMAL_BITS
from ....worlds.tour.sky import Sky
from ....worlds.tour.white_box import SAMPLE_ROWS, WhiteBox
from ...training.diffusion.networks import PICTURE_RANGE

_KNOTS = 14  # of the depth tables, for distances and again for the backdrop's rows


@loose_kernel
def _resolve(keys: Array, mirror: Array, faces: Array, depths: Array, planes: Array) -> None:
    """`faces` is (faces, 3 + MARKS), and `depths` (2, rows, 4): a factor and three terms."""
    for row in range(HEIGHT):
        for column in range(WIDTH):
            cell = planes[row // CELL, column // CELL]
            first = 3 * (CELL * (row % CELL) + column % CELL)
            top = SAMPLE_ROWS * row
            four = keys[top + 1, column], keys[top, column], keys[top + 2, column], keys[top + 3, column]
            one_face = is_one_face(four)
            share = np.float32(1 if one_face else 0.25)
            for sample in range(1 if one_face else 4):
                face = np.uint64(four[sample] & NUMBER_MASK)
                depth = np.uint64(depth_row(four[sample], row))
                for channel in range(3):
                    cell[first + channel] += share * (
                        faces[face, channel] * depths[0, depth, 0] + depths[0, depth, 1 + channel]
                    )
                for mark in range(MARKS):
                    cell[FIRST_MARK + mark] += share * faces[face, 3 + mark] * np.float32(1 / 16)
            if row >= HORIZON_ROW:
                face = np.uint64(mirror[row, column] & NUMBER_MASK)
                depth = np.uint64(depth_row(mirror[row, column], row))
                for channel in range(3):
                    value = faces[face, channel] * depths[1, depth, 0] + depths[1, depth, 1 + channel]
                    cell[FIRST_MIRRORED + channel] += value * np.float32(1 / 16)


@loose_kernel
def _resolve_gradients(keys: Array, mirror: Array, faces: Array, depths: Array, planes: Array) -> tuple[Array, Array]:
    """Of `faces` and `depths`, from the gradient of the planes."""
    by_face = np.zeros_like(faces)
    by_depth = np.zeros_like(depths)
    for row in range(HEIGHT):
        for column in range(WIDTH):
            cell = planes[row // CELL, column // CELL]
            first = 3 * (CELL * (row % CELL) + column % CELL)
            top = SAMPLE_ROWS * row
            four = keys[top + 1, column], keys[top, column], keys[top + 2, column], keys[top + 3, column]
            one_face = is_one_face(four)
            samples = 1 if one_face else 4
            for sample in range(samples + (row >= HORIZON_ROW)):
                mirrored = int(sample == samples)
                key = mirror[row, column] if mirrored else four[sample]
                share = np.float32(1 / 16 if mirrored else 1 / samples)
                face = np.uint64(key & NUMBER_MASK)
                depth = np.uint64(depth_row(key, row))
                by_factor = np.float32(0)
                for channel in range(3):
                    gradient = share * cell[(FIRST_MIRRORED if mirrored else first) + channel]
                    by_face[face, channel] += gradient * depths[mirrored, depth, 0]
                    by_factor += gradient * faces[face, channel]
                    by_depth[mirrored, depth, 1 + channel] += gradient
                by_depth[mirrored, depth, 0] += by_factor
                if not mirrored:
                    for mark in range(MARKS):
                        by_face[face, 3 + mark] += share * cell[FIRST_MARK + mark] * np.float32(1 / 16)
    return by_face, by_depth


class _Resolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, faces: Tensor, depths: Tensor, box: WhiteBox) -> Tensor:
        ctx.arguments = box.keys, box.mirror, faces.detach().numpy(), depths.detach().numpy()
        planes = np.zeros((ROWS, COLUMNS, LEARNED_CHANNELS), np.float32)
        _resolve(box.keys, box.mirror, faces.detach().numpy(), depths.detach().numpy(), planes)
        return torch.from_numpy(planes)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        keys, mirror, faces, depths = ctx.arguments
        by_face, by_depth = _resolve_gradients(keys, mirror, faces, depths, gradient.contiguous().numpy())
        return torch.from_numpy(by_face), torch.from_numpy(by_depth), None


class _SkyTable(nn.Module):
    """Nine tables, as a shared part plus parts by hour, by weather and by both, so that a rare kind learns from all."""

    mixing: Tensor

    def __init__(self, start: Tensor, freedom: Tensor | float) -> None:
        super().__init__()
        self.parts = nn.Parameter(torch.cat([start[None], torch.zeros(15, *start.shape)]))
        self._freedom = freedom
        by_hour, by_weather = torch.eye(3).repeat_interleave(3, 0), torch.eye(3).repeat(3, 1)
        self.register_buffer("mixing", torch.cat([by_hour, by_weather, 0.5 * torch.eye(9)], 1), persistent=False)

    def forward(self) -> Tensor:
        return self.parts[0] + self._freedom * torch.tensordot(self.mixing, self.parts[1:], 1)


def _knot_weights() -> Tensor:
    """(DISTANCES + HEIGHT, 2 * _KNOTS): each row of a depth table lies between two knots."""
    distances = np.interp(np.log(np.arange(DISTANCES) + 0.5), [math.log(8), math.log(DISTANCES)], [0, _KNOTS - 1])
    rows = np.interp(np.arange(HEIGHT), [0, HORIZON_ROW, HEIGHT], [_KNOTS, 2 * _KNOTS - 4, 2 * _KNOTS - 1])
    places = np.concatenate([distances, rows])
    return torch.tensor(np.maximum(1 - abs(places[:, None] - np.arange(2 * _KNOTS)), 0)).float()


def _lobe_weights(box: WhiteBox) -> Tensor:
    """(faces, 2, lobes + 1)."""
    x, y, z = (box.faces[axis] / 2**NORMAL_BITS for axis in ("normal_x", "normal_y", "normal_z"))
    cos, sin = box.camera.cos / ONE, box.camera.sin / ONE
    normals = np.stack([x, y, z, x * cos + y * sin, y * cos - x * sin, z], 1).reshape(-1, 3)
    weights = np.ones((len(normals), len(LOBES) + 1), np.float32)
    weights[:, :-1] = np.maximum(normals @ (LOBES.T / 2**LOBE_BITS), 0)
    return torch.from_numpy(weights.reshape(len(x), 2, -1))


class FloatTables(nn.Module):
    knot_weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        facings = torch.zeros(2, len(LOBES) + 1, 3)
        facings[:, -1] = torch.tensor([[1.0], [0.1]])
        kinds = torch.tensor([0.7, 0.0, 0.0])[:, None].expand(KINDS, 3, 3)
        self.kinds = _SkyTable(kinds, torch.tensor([0.1, 0.1, 0.4])[:, None])
        self.facings = _SkyTable(facings, 0.3)
        self.marks = _SkyTable(0.35 * torch.randn(KINDS, MARKS), 0.4)
        self.gates = _SkyTable(torch.full((2, 2 * _KNOTS, 1), 0.6), 0.7)
        self.haze = _SkyTable(torch.zeros(2, 2 * _KNOTS, 3), 0.5)
        self.register_buffer("knot_weights", _knot_weights(), persistent=False)

    def corners(self) -> dict[str, Tensor]:
        """The tables of the nine skies. The depth tables are still knots."""
        gates = torch.sigmoid(4 * self.gates()) * MOST_GATE / 256
        haze = self.haze() - PICTURE_RANGE * gates  # with the gate shut, a surface is grey and not black
        marks = (torch.tanh(self.marks()) * 63 - 1) / 64
        return {"kinds": self.kinds(), "facings": self.facings(), "marks": marks, "depths": torch.cat([gates, haze], 3)}

    def forward(self, boxes: list[WhiteBox], sky: Sky) -> list[Tensor]:
        """Each view's (ROWS, COLUMNS, LEARNED_CHANNELS) planes, not yet held within a byte's range."""
        weights = torch.tensor(sky_weights(sky) / 2**16).float()
        kinds, facings, marks, knots = (torch.tensordot(weights, table, 1) for table in self.corners().values())
        depths = self.knot_weights @ knots
        planes = []
        for box in boxes:
            numbers = torch.from_numpy(box.faces["kind"].astype(np.int64))
            factors = kinds.index_select(0, numbers)
            by_facing = (_lobe_weights(box).transpose(0, 1) @ facings).transpose(0, 1)
            values = (factors[:, :2] * by_facing).sum(1) + factors[:, 2]
            planes.append(
                _Resolve.apply(torch.cat([values.clamp(-3, 3), marks.index_select(0, numbers)], 1), depths, box)
            )
        return planes

    @torch.no_grad()
    def tensors(self) -> dict[str, Array]:
        tables = self.corners()
        tables["depths"] = self.knot_weights @ tables["depths"]
        tables["marks"] += 1 / 64  # the engine rounds them down
        return {f"embedding.{name}": (table * 2**TABLE_BITS).round().short().numpy() for name, table in tables.items()}
