import numba
import numpy as np
import pytest

from multiverse_p2p.system.lanes import (
    LANES,
    gather,
    lane_numbers,
    least,
    load,
    lowest_bit,
    most,
    narrow,
    passing,
    quotient,
    store,
    where,
    wide,
    within,
)


def everything(small, signed, large, results):
    first = load(small, (3,))
    second = load(signed, (1, 2))
    third = load(large, (0,))
    store(results, (0, 0), (first * second - 7) >> 3)
    store(results, (1, 0), where((first > 99) & (second <= 0), abs(second), -first) ^ 5)
    store(results, (2, 0), within(third, -(1 << 40), 1 << 40) + least(first, second) * most(2, first))
    store(results, (3, 0), quotient(third, second | 1))
    store(results, (4, 0), narrow((wide(second) << 30) >> 31))
    store(results, (5, 0), gather(signed, 2 * lane_numbers() + (first & 1)))
    return passing(second < 0), lowest_bit(passing(first >= 128) | 1 << LANES), second[5], quotient(third[0], -7)


def test_lanes_give_the_same_numbers_compiled_and_interpreted():
    compiled = numba.njit(boundscheck=True)(everything)
    rng = np.random.default_rng(0)
    results = np.zeros((2, 6, LANES), np.int64)
    for _ in range(200):
        small = rng.integers(0, 256, 3 + LANES, np.uint8)
        signed = rng.integers(-(1 << 15), 1 << 15, (2, 2 + LANES), np.int16)
        near_a_multiple = rng.integers(-(1 << 37), 1 << 37, LANES) * (signed[1, 2:] | 1) + rng.integers(-1, 2, LANES)
        arrays = small, signed, near_a_multiple
        assert compiled(*arrays, results[0]) == everything(*arrays, results[1])
        assert (results[0] == results[1]).all()
    with pytest.raises(IndexError):
        compiled(small[1:], *arrays[1:], results[0])
