"""From one latent to a picture. It is given nothing else: no guide, no pose and no map.

It never feeds back into a state, so it uses floats, lies outside the world's identity, and may be improved later.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...backends.graph import Graph
from ...backends.network import Backend
from ...system.errors import WorldError, cause
from ...system.files import NPZ_ERRORS, read_npz_file
from ...system.fixed import Array, Bytes
from ..bundle import checked_path
from ..checking import Arrays, take_convolution, up_to
from .latents import CELL, CELL_COLOURS, COLUMNS, LATENT_CHANNELS, LATENT_SHAPE, ROWS

DECODER = "decoder.npz"
GAIN, GLOW = 2.0, 0.5  # what a unit of a latent's first three channels, and of its next three, is worth
_HIDDEN = up_to(128)  # the channels inside the decoder, which set its cost


def check_decoder(arrays: Arrays) -> None:
    hidden = take_convolution(arrays, "decoder.look", _HIDDEN, LATENT_CHANNELS, side=3)
    hidden = take_convolution(arrays, "decoder.think", _HIDDEN, hidden, side=1)
    take_convolution(arrays, "decoder.base", CELL_COLOURS, LATENT_CHANNELS + hidden, side=1)
    hidden = take_convolution(arrays, "sharpener.look", _HIDDEN, 3, side=6)
    hidden = take_convolution(arrays, "sharpener.think", _HIDDEN, hidden, side=1)
    take_convolution(arrays, "sharpener.output", CELL_COLOURS, hidden, side=1)
    take_convolution(arrays, "sharpener.linear", CELL_COLOURS, 3, side=4)


def bilinear_weights() -> Array:
    """(48, 3, 3, 3): a convolution that enlarges three channels into a cell's pixels."""
    offsets = (np.arange(CELL) + 0.5) / CELL - 0.5
    taps = np.maximum(1 - abs(offsets[:, None] - np.array([-1, 0, 1])), 0)
    return np.einsum("yr,xc,oi->yxoirc", taps, taps, np.eye(3)).reshape(CELL_COLOURS, 3, 3, 3).astype(np.float32)


def _pad(graph: Graph, image: str, margin: int) -> str:
    return graph("Pad", image, np.array([0, 0, margin, margin] * 2), mode="edge")


def _cells(graph: Graph, weights: Mapping[str, Array]) -> str:
    """(1, 48, ROWS, COLUMNS), from 0 to 1: a base colour times a smooth gain, plus a smooth glow."""

    def conv(name: str, image: str) -> str:
        return graph("Conv", image, weights[f"decoder.{name}.weight"], weights[f"decoder.{name}.bias"])

    def channels(image: str, first: int) -> str:
        return graph("Slice", image, np.array([first]), np.array([first + 3]), np.array([1]))

    levels = graph(
        "Transpose", graph.reshape(graph.input("latent", np.uint8, LATENT_SHAPE), 1, *LATENT_SHAPE), perm=(0, 3, 1, 2)
    )
    latent = graph("DequantizeLinear", levels, np.float32(1 / 128), np.uint8(128))
    padded = _pad(graph, latent, 1)
    hidden = graph("Relu", conv("think", graph("Relu", conv("look", padded))))
    base = conv("base", graph("Concat", latent, hidden, axis=1))
    gain = graph("Conv", channels(padded, 0), GAIN * bilinear_weights(), np.ones(CELL_COLOURS, np.float32))
    glow = graph("Conv", channels(padded, 3), GLOW * bilinear_weights())
    return graph("Add", graph("Mul", base, gain), glow)


def _sharp_cells(graph: Graph, weights: Mapping[str, Array], cells: str) -> str:
    def conv(name: str, image: str, stride: int = 1) -> str:
        layer = weights[f"sharpener.{name}.weight"], weights[f"sharpener.{name}.bias"]
        return graph("Conv", image, *layer, strides=[stride] * 2)

    picture = graph("DepthToSpace", graph("Clip", cells, np.float32(0), np.float32(1)), blocksize=CELL, mode="DCR")
    centred = graph("Sub", picture, np.float32(0.5))
    hidden = graph("Relu", conv("think", graph("Relu", conv("look", _pad(graph, centred, 2), 2))))
    return graph("Add", conv("output", hidden), conv("linear", _pad(graph, centred, 1), 2))


def _model(weights: Mapping[str, Array], sharp: bool) -> bytes:
    graph = Graph()
    cells = _cells(graph, weights)
    if sharp:
        cells = _sharp_cells(graph, weights, cells)
    rows, columns = (2 * ROWS, 2 * COLUMNS) if sharp else (ROWS, COLUMNS)
    levels = graph("QuantizeLinear", cells, np.float32(1 / 255), np.uint8(0))
    by_cell = graph.reshape(graph("Transpose", levels, perm=(0, 2, 3, 1)), rows, columns, CELL, 3 * CELL)
    shape = CELL * rows, CELL * columns, 3
    return graph.finish(graph.reshape(graph("Transpose", by_cell, perm=(0, 2, 1, 3)), *shape), np.uint8, shape)


@lru_cache(4)
def _engine(path: Path, digest: str | None, sharp: bool) -> Backend:
    from ...backends.onnx_runtime import OnnxBackend

    try:
        weights = read_npz_file(checked_path(path, digest))
        return OnnxBackend(_model({name: value.astype(np.float32) for name, value in weights.items()}, sharp))
    except (*NPZ_ERRORS, KeyError) as error:
        raise WorldError(f"cannot read {path}: {cause(error)}") from error


@dataclass(frozen=True)
class Decoder:
    """It names its file and holds no engine, so that a state, which refers to it, can be copied and pickled."""

    path: Path
    digest: str | None

    def __call__(self, latent: Bytes, sharp: bool = False) -> Bytes:
        """From a latent with its channels last, to (192, 256, 3) or, if sharp, (384, 512, 3)."""
        return _engine(self.path, self.digest, sharp)(np.ascontiguousarray(latent))
