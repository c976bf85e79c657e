"""The engine that sums in 16 bits. It is tested wherever it can run, even where ONNX Runtime would be chosen."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numba
import numpy as np
import pytest

from multiverse_p2p.backends.network import Layer, Network, Port, Size
from multiverse_p2p.backends.numpy_reference import NumpyBackend
from multiverse_p2p.backends.onnx_runtime import OnnxBackend
from multiverse_p2p.backends.programs import IntegerProgram
from multiverse_p2p.backends.short_sums import engine
from multiverse_p2p.backends.short_sums.engine import ShortSumsBackend
from multiverse_p2p.backends.short_sums.plan import suits
from multiverse_p2p.system.byte_products import both_sums, plus_products
from multiverse_p2p.system.lanes import LANES, load, spread, store

pytestmark = pytest.mark.skipif(not engine.can_run(), reason="needs a processor with AVX2")


def random_network(rng):
    """It has every mark, stride and padding, with and without a ReLU before it, and weights that are all zero."""

    def layer(name, inputs, channels, filters, side, stride=1, relu=True):
        weight = 2 * rng.integers(-32, 32, (filters, channels, side, side), np.int8)
        weight[:, 4:8] *= rng.integers(2, dtype=np.int8)
        weight[16:32] *= rng.integers(2, dtype=np.int8)
        bias = 2 * rng.integers(-9999, 9999, filters, np.int32) + 1
        return Layer(name, inputs, stride, relu, weight, bias, rng.integers(7, 12, filters, np.int8))

    inputs = Port("fine", Size(12, 8), 20, views=2), Port("coarse", Size(6, 4), 4, views=2)
    layers = (
        layer("down", ("fine",), 20, 16, 2, stride=2),
        layer("join", ("down", "coarse"), 20, 16, 3, stride=2, relu=False),
        layer("trunk", (">join",), 32, 32, 3),
        layer("rise", ("<trunk", "join"), 32, 48, 1),
        layer("up", ("*rise", "^join", "down"), 44, 16, 3),
        layer("out", ("^up", "fine"), 36, 32, 1, relu=False),
    )
    return Network(inputs, layers)


def random_inputs(rng, network):
    return [rng.integers(0, 256, port.shape, np.uint8) for port in network.inputs]


@pytest.mark.parametrize("seed", range(20))
def test_any_network_gives_the_references_bits(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    inputs = random_inputs(rng, network)
    expected = NumpyBackend(network)(*inputs)
    assert suits(network) and expected.std() > 3
    assert np.array_equal(ShortSumsBackend(network)(*inputs), expected)


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("weight", [-64, -6, 2, 10, 62])
def test_no_sum_overflows_with_every_input_at_its_highest(weight, relu):
    def layer(name, source, value, bias, shift, relu):
        weights = np.full((96, 96, 3, 3), value, np.int8)
        return Layer(name, (source,), 1, relu, weights, np.full(96, bias, np.int32), np.full(96, shift, np.int8))

    layers = layer("top", "in", 0, 9999, 2, relu), layer("out", "top", weight, 1, 16, False)
    network = Network((Port("in", Size(6, 6), 96),), layers)
    levels = np.zeros((6, 6, 96), np.uint8)
    expected = NumpyBackend(network)(levels)
    assert expected.min() > 0 and expected.max() < 255 and (expected != 128).all()
    assert np.array_equal(ShortSumsBackend(network)(levels), expected)


def test_two_threads_may_call_at_once(tour):
    network = tour.network(tour.bundle)
    backend = ShortSumsBackend(network)
    cases = [random_inputs(np.random.default_rng(seed), network) for seed in range(2)] * 20
    expected = [backend(*inputs) for inputs in cases]
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(list(pool.map(lambda inputs: backend(*inputs), cases)), expected)


@pytest.mark.parametrize(
    ("features", "chosen"),
    [
        ({"avx2"}, ShortSumsBackend),
        ({"avx2", "avxvnni"}, OnnxBackend),
        ({"avx2", "avx512f"}, OnnxBackend),
        ({"sse4.2"}, OnnxBackend),
    ],
)
def test_it_is_chosen_only_where_it_is_faster(monkeypatch, features, chosen):
    monkeypatch.setattr(engine, "processor_features", lambda: features)
    assert type(IntegerProgram("", random_network(np.random.default_rng(0))).on_cpu()) is chosen


def test_a_network_of_other_shapes_is_left_to_onnx_runtime():
    network = random_network(np.random.default_rng(0))
    fine, coarse = network.inputs
    *hidden, last = network.layers
    narrow = replace(last, weight=last.weight[:8], bias=last.bias[:8], shift=last.shift[:8])
    for other in (
        replace(network, output_channels_first=True),
        replace(network, inputs=(fine._replace(channels_first=True), coarse)),
        replace(network, inputs=(fine._replace(size=Size(8, 8)), coarse._replace(size=Size(4, 4)))),
        replace(network, layers=(*hidden, narrow)),
        replace(network, layers=(*hidden, replace(last, relu=True))),
    ):
        assert type(IntegerProgram("", other).on_cpu()) is OnnxBackend


def products(levels, weights, totals):
    sums = plus_products(spread(0), load(levels, (0,)), load(weights, (0,)))
    store(totals, (0,), both_sums(plus_products(sums, load(levels, (LANES,)), load(weights, (LANES,)))))


def test_products_of_bytes_are_the_same_compiled_and_interpreted():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 256, (2, LANES, 4), np.uint8)
    weights = rng.integers(-32, 32, (2, LANES, 4), np.int8)
    for function in (products, numba.njit(products)):
        totals = np.zeros(LANES, np.int32)
        function(levels.view(np.int32).reshape(-1), weights.view(np.int32).reshape(-1), totals)
        assert np.array_equal(totals, (levels.astype(int) * weights).sum((0, 2)))
