"""The decoder and its sharp second stage, in floats, as ONNX."""

from collections.abc import Mapping

import numpy as np

from ....backends.graph import Graph
from ....system.fixed import Array
from ..latents import CELL, CELL_COLOURS, COLUMNS, LATENT_CHANNELS, LATENT_SHAPE, ROWS

GAIN, GLOW = 2.0, 0.5  # what a unit of a latent's first three channels, and of its next three, is worth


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

    levels = graph.reshape(graph.cast(graph.input("latent", np.uint8, LATENT_SHAPE), np.float32), 1, *LATENT_SHAPE)
    units = graph("Sub", graph("Mul", levels, np.float32(1 / 128)), np.float32(1))
    latent = graph("Transpose", units, perm=(0, 3, 1, 2))
    padded = _pad(graph, latent, 1)
    hidden = graph("Relu", conv("think", graph("Relu", conv("look", padded))))
    of_latent, of_hidden = np.split(weights["decoder.base.weight"], [LATENT_CHANNELS], axis=1)
    base = graph(
        "Add", graph("Conv", latent, of_latent), graph("Conv", hidden, of_hidden, weights["decoder.base.bias"])
    )
    gain = graph("Conv", channels(padded, 0), GAIN * bilinear_weights(), np.ones(CELL_COLOURS, np.float32))
    glow = graph("Conv", channels(padded, 3), GLOW * bilinear_weights())
    return graph("Add", graph("Mul", base, gain), glow)


def _picture(graph: Graph, cells: str) -> str:
    return graph("DepthToSpace", graph("Clip", cells, np.float32(0), np.float32(1)), blocksize=CELL, mode="DCR")


def _sharp_cells(graph: Graph, weights: Mapping[str, Array], cells: str) -> str:
    def conv(name: str, image: str, stride: int = 1) -> str:
        layer = weights[f"sharpener.{name}.weight"], weights[f"sharpener.{name}.bias"]
        return graph("Conv", image, *layer, strides=[stride] * 2)

    centred = graph("Sub", _picture(graph, cells), np.float32(0.5))
    hidden = graph("Relu", conv("think", graph("Relu", conv("look", _pad(graph, centred, 2), 2))))
    return graph("Add", conv("output", hidden), conv("linear", _pad(graph, centred, 1), 2))


def _all_cells(graph: Graph, weights: Mapping[str, Array], sharp: bool) -> tuple[str, int, int]:
    """With their rows and columns."""
    cells = _cells(graph, weights)
    return (_sharp_cells(graph, weights, cells), 2 * ROWS, 2 * COLUMNS) if sharp else (cells, ROWS, COLUMNS)


def cells_model(weights: Mapping[str, Array], sharp: bool) -> bytes:
    """It gives uint8 (rows, columns, CELL_COLOURS)."""
    graph = Graph()
    cells, rows, columns = _all_cells(graph, weights, sharp)
    levels = graph("QuantizeLinear", cells, np.float32(1 / 255), np.uint8(0))
    shape = rows, columns, CELL_COLOURS
    return graph.finish(graph.reshape(graph("Transpose", levels, perm=(0, 2, 3, 1)), *shape), np.uint8, shape)


def picture_model(weights: Mapping[str, Array], sharp: bool) -> bytes:
    """For a GPU. It is floats throughout, since TensorRT takes bytes only at a network's ends."""
    graph = Graph()
    cells, rows, columns = _all_cells(graph, weights, sharp)
    levels = graph("Round", graph("Mul", _picture(graph, cells), np.float32(255)))
    shape = CELL * rows, CELL * columns, 3
    picture = graph.reshape(graph("Transpose", levels, perm=(0, 2, 3, 1)), *shape)
    return graph.finish(graph.cast(picture, np.uint8), np.uint8, shape)
