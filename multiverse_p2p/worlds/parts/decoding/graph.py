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


def _base(graph: Graph, weights: Mapping[str, Array], latent: str, padded: str) -> str:
    """(1, 48, ROWS, COLUMNS), from the latent in units with its channels first, and the same with a margin of one."""

    def conv(name: str, image: str) -> str:
        return graph("Conv", image, weights[f"decoder.{name}.weight"], weights[f"decoder.{name}.bias"])

    hidden = graph("Relu", conv("think", graph("Relu", conv("look", padded))))
    of_latent, of_hidden = np.split(weights["decoder.base.weight"], [LATENT_CHANNELS], axis=1)
    return graph(
        "Add", graph("Conv", latent, of_latent), graph("Conv", hidden, of_hidden, weights["decoder.base.bias"])
    )


def _cells(graph: Graph, weights: Mapping[str, Array]) -> str:
    """(1, 48, ROWS, COLUMNS), from 0 to 1: a base colour times a smooth gain, plus a smooth glow."""

    def channels(image: str, first: int) -> str:
        return graph("Slice", image, np.array([first]), np.array([first + 3]), np.array([1]))

    levels = graph.reshape(graph.cast(graph.input("latent", np.uint8, LATENT_SHAPE), np.float32), 1, *LATENT_SHAPE)
    units = graph("Sub", graph("Mul", levels, np.float32(1 / 128)), np.float32(1))
    latent = graph("Transpose", units, perm=(0, 3, 1, 2))
    padded = _pad(graph, latent, 1)
    base = _base(graph, weights, latent, padded)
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


def base_model(weights: Mapping[str, Array]) -> bytes:
    """For a CPU. It gives the base colours, as float32 (ROWS, COLUMNS, CELL_COLOURS)."""
    graph = Graph()

    def units(levels: str) -> str:
        floats = graph("DequantizeLinear", levels, np.float32(1 / 128), np.uint8(128))
        return graph("Transpose", floats, perm=(0, 3, 1, 2))

    latent = graph.reshape(graph.input("latent", np.uint8, LATENT_SHAPE), 1, *LATENT_SHAPE)
    padded = graph("Pad", latent, np.array([0, 1, 1, 0] * 2), mode="edge")
    base = graph("Transpose", _base(graph, weights, units(latent), units(padded)), perm=(0, 2, 3, 1))
    shape = ROWS, COLUMNS, CELL_COLOURS
    return graph.finish(graph.reshape(base, *shape), np.float32, shape)


def sharp_cells_model(weights: Mapping[str, Array]) -> bytes:
    """For a CPU. It gives uint8 (2 * ROWS, 2 * COLUMNS, CELL_COLOURS)."""
    graph = Graph()
    cells = _sharp_cells(graph, weights, _cells(graph, weights))
    levels = graph("QuantizeLinear", cells, np.float32(1 / 255), np.uint8(0))
    shape = 2 * ROWS, 2 * COLUMNS, CELL_COLOURS
    return graph.finish(graph.reshape(graph("Transpose", levels, perm=(0, 2, 3, 1)), *shape), np.uint8, shape)


def picture_model(weights: Mapping[str, Array], sharp: bool) -> bytes:
    """For a GPU. It is floats throughout, since TensorRT takes bytes only at a network's ends."""
    graph = Graph()
    cells = _cells(graph, weights)
    if sharp:
        cells = _sharp_cells(graph, weights, cells)
    levels = graph("Round", graph("Mul", _picture(graph, cells), np.float32(255)))
    zoom = 2 * CELL if sharp else CELL
    shape = zoom * ROWS, zoom * COLUMNS, 3
    picture = graph.reshape(graph("Transpose", levels, perm=(0, 2, 3, 1)), *shape)
    return graph.finish(graph.cast(picture, np.uint8), np.uint8, shape)
