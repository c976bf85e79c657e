"""The kernel that follows a layer's plan, and the back end that calls it."""

import threading

import numba
import numpy as np

from ...system.byte_products import both_sums, plus_products, processor_features
from ...system.fixed import Array, Bytes, Ints
from ...system.inlining import u64
from ...system.jit import kernel
from ...system.lanes import load, spread, store, within
from ..network import Network
from .plan import BLOCK, TILE, Layout, plan_of


def can_run() -> bool:
    return "avx2" in processor_features() and not numba.config.DISABLE_JIT


def beats_onnx_runtime() -> bool:
    """Measured on a Zen 3. VNNI or AVX-512 speeds up only ONNX Runtime, so with either that is preferred."""
    return can_run() and not processor_features() & {"avxvnni", "avx512f"}


@kernel
def _convolve(
    memory: Bytes,
    words: Array,
    origins: Array,
    runs: Array,
    first_runs: Ints,
    weights: Array,
    bias: Array,
    shift: Array,
    output: int,
    highest: int,
) -> None:
    """`words` is the memory again, as int32. A tile's six pixels are written out, so that they stay in registers."""
    for pixel in range(0, len(origins), TILE):
        for block in range(len(weights)):
            total0 = total1 = total2 = total3 = total4 = total5 = load(bias, (BLOCK * block,))
            sums0 = sums1 = sums2 = sums3 = sums4 = sums5 = spread(0)
            for number in range(u64(first_runs[block]), u64(first_runs[block + 1])):
                run = runs[number]
                origin0 = u64(origins[u64(pixel), u64(run.piece)])
                origin1 = u64(origins[u64(pixel + 1), u64(run.piece)])
                origin2 = u64(origins[u64(pixel + 2), u64(run.piece)])
                origin3 = u64(origins[u64(pixel + 3), u64(run.piece)])
                origin4 = u64(origins[u64(pixel + 4), u64(run.piece)])
                origin5 = u64(origins[u64(pixel + 5), u64(run.piece)])
                for word in range(u64(run.start), u64(run.end)):
                    factors = load(weights, (block, word, 0))
                    sums0 = plus_products(sums0, spread(words[origin0 + word]), factors)
                    sums1 = plus_products(sums1, spread(words[origin1 + word]), factors)
                    sums2 = plus_products(sums2, spread(words[origin2 + word]), factors)
                    sums3 = plus_products(sums3, spread(words[origin3 + word]), factors)
                    sums4 = plus_products(sums4, spread(words[origin4 + word]), factors)
                    sums5 = plus_products(sums5, spread(words[origin5 + word]), factors)
                if run.full:
                    total0 += both_sums(sums0)
                    total1 += both_sums(sums1)
                    total2 += both_sums(sums2)
                    total3 += both_sums(sums3)
                    total4 += both_sums(sums4)
                    total5 += both_sums(sums5)
                    sums0 = sums1 = sums2 = sums3 = sums4 = sums5 = spread(0)
            shifts = load(shift, (BLOCK * block,))
            first = output + len(bias) * pixel + BLOCK * block
            store(memory, (first,), within(total0 >> shifts, 0, highest))
            store(memory, (first + len(bias),), within(total1 >> shifts, 0, highest))
            store(memory, (first + 2 * len(bias),), within(total2 >> shifts, 0, highest))
            store(memory, (first + 3 * len(bias),), within(total3 >> shifts, 0, highest))
            store(memory, (first + 4 * len(bias),), within(total4 >> shifts, 0, highest))
            store(memory, (first + 5 * len(bias),), within(total5 >> shifts, 0, highest))


class _Room(threading.local):
    def __init__(self, layout: Layout) -> None:
        self.memory = layout.new_memory()


class ShortSumsBackend:
    """For a network that `suits`, where it `can_run`."""

    name = "cpu"

    def __init__(self, network: Network) -> None:
        layout = Layout(network)
        self._inputs = [(port, layout.first_bytes[port.name]) for port in network.inputs]
        self._plans = [plan_of(layer, layout) for layer in network.layers]
        self._output_shape = network.output.shape
        self._room = _Room(layout)

    def __call__(self, *inputs: Array) -> Bytes:
        memory = self._room.memory
        for (port, first), levels in zip(self._inputs, inputs, strict=True):
            memory[first : first + levels.size].reshape(port.shape)[:] = levels
        words = memory.view(np.int32)
        for plan in self._plans:
            _convolve(memory, words, *plan)
        return memory[self._plans[-1].output :].reshape(self._output_shape).copy()
