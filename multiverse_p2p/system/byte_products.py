"""AVX2's products of bytes, on lanes. Each lane is a word: four bytes going in, and two 16-bit sums coming out.

As in lanes.py, the functions here define what the compiled ones do. Those need a processor with AVX2.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, registry

from .lanes import LANES, Lanes, lane_by_lane

_WORDS = LANES // 2  # in one register


def processor_features() -> set[str]:
    """Those that kernels are compiled for, by LLVM's names."""
    *_, features = registry.cpu_target.target_context.codegen().magic_tuple()
    return {feature[1:] for feature in features.split(",") if feature.startswith("+")}


def plus_products(sums: Lanes, levels: Lanes, weights: Lanes) -> Lanes:
    """Adds two products of an unsigned level and a signed weight to each sum. No sum may leave its 16 bits."""
    products = levels.astype(np.int32).view(np.uint8).astype(np.int16) * weights.astype(np.int32).view(np.int8)
    halves = sums.astype(np.int32).view(np.int16) + products[0::2] + products[1::2]
    return halves.view(np.int32).astype(np.int64)


def both_sums(sums: Lanes) -> Lanes:
    """Each word's two, added in 32 bits."""
    return sums.astype(np.int32).view(np.int16).reshape(LANES, 2).sum(1, np.int64)


def _as(builder: Any, vector: Any, bits: int) -> Any:
    count = vector.type.count * vector.type.element.width // bits
    return builder.bitcast(vector, ir.VectorType(ir.IntType(bits), count))


def _picked(builder: Any, first: Any, second: Any, places: range) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(cgutils.int32_t, len(places)), list(places)))


def _multiply_add(builder: Any, instruction: str, bits: int, first: Any, second: Any) -> Any:
    """A register at a time. The instruction takes elements of so many bits, and gives half as many of twice that."""
    results = []
    for start in (0, _WORDS):
        places = range(start, start + _WORDS)
        operands = [_as(builder, _picked(builder, lanes, lanes, places), bits) for lanes in (first, second)]
        result = ir.VectorType(ir.IntType(2 * bits), operands[0].type.count // 2)
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.avx2.{instruction}")
        results.append(_as(builder, builder.call(function, operands), 32))
    return _picked(builder, results[0], results[1], range(LANES))


def _plus_products(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    products = _multiply_add(builder, "pmadd.ub.sw", 8, levels, weights)
    return _as(builder, builder.add(_as(builder, sums, 16), _as(builder, products, 16)), 32)


def _both_sums(builder: Any, sums: Any) -> Any:
    return _multiply_add(builder, "pmadd.wd", 16, sums, ir.Constant(sums.type, [0x0001_0001] * LANES))


lane_by_lane(plus_products, 3, _plus_products)
lane_by_lane(both_sums, 1, _both_sums)
