"""The innermost loops of the sparse products, with one dense row held in SIMD registers.

Numba would keep that row in memory, at several times the cost. Here it is a few LLVM vectors, which
the compiler maps to whatever registers the processor has. All arrays must be contiguous.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from semitones_engine.spec.arrays import Float32s, Int32s

LANES = 16
"""Rows are padded to a multiple of this many float32 values: one cache line."""
MAX_WIDTH = 7 * LANES

_FLAGS = ("reassoc", "contract", "nsz")


def inlined(typed: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels, from one that gives its signature and what writes its LLVM code."""
    return cast("Callable[..., Any]", intrinsic(typed))


def vector_at(builder: Any, items: Any, position: Any) -> Any:
    """A pointer to the vector at this position of an array's items, counted in vectors."""
    vector = ir.VectorType(items.type.pointee, LANES)
    return builder.gep(builder.bitcast(items, vector.as_pointer()), [position])


def repeated(builder: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    zeros, first_lane = (ir.VectorType(kind, LANES)(None) for kind in (value.type, ir.IntType(32)))
    alone = builder.insert_element(zeros, value, ir.IntType(32)(0))
    return builder.shuffle_vector(alone, zeros, first_lane)


def _loop(
    *, gathering: bool, n_sums: int = 1
) -> Callable[[Int32s, Float32s, Float32s, Float32s, int], int]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, weights, dense, single = (
            context.make_array(kind)(context, builder, argument)
            for kind, argument in zip(signature.args[:4], arguments[:4], strict=True)
        )
        index, limit = rows.nitems.type, arguments[4]
        taken = cgutils.alloca_once_value(builder, index(0))
        # The loop is written out once per width, so that each knows how many registers it holds.
        for width in range(LANES, MAX_WIDTH + 1, LANES):
            with builder.if_then(builder.icmp_signed("==", single.nitems, index(n_sums * width))):
                stored = _vectors(builder, single.data, n_sums * width)
                held = [
                    cgutils.alloca_once_value(builder, builder.load(v, align=4)) for v in stored
                ]
                with cgutils.for_range(builder, rows.nitems) as loop:
                    row = builder.zext(builder.load(builder.gep(rows.data, [loop.index])), index)
                    with builder.if_then(builder.icmp_signed(">=", row, limit)):
                        loop.do_break()
                    weight = builder.load(builder.gep(weights.data, [loop.index]))
                    start = builder.gep(dense.data, [builder.mul(row, index(width))])
                    terms = product((weight, weight.type(1)), _vectors(builder, start, width))
                    for (factor, part), register in zip(terms, held, strict=False):
                        ends = (part, register) if gathering else (register, part)
                        add_scaled(builder, factor, *ends)
                    builder.store(builder.add(loop.index, index(1)), taken)
                for register, home in zip(held, stored, strict=True) if gathering else ():
                    builder.store(builder.load(register), home, align=4)
        return builder.load(taken)

    def typed(_: Any, rows: Any, weights: Any, dense: Any, single: Any, limit: Any) -> Any:
        return types.int64(rows, weights, dense, single, types.int64), generate

    return inlined(typed)


def _vectors(builder: Any, start: Any, width: int) -> list[Any]:
    return [vector_at(builder, start, ir.IntType(32)(i)) for i in range(width // LANES)]


def add_scaled(builder: Any, weight: Any, source: Any, target: Any) -> None:
    """*target += weight x *source"""
    term = builder.fmul(repeated(builder, weight), builder.load(source, align=4), flags=_FLAGS)
    builder.store(builder.fadd(builder.load(target, align=4), term, flags=_FLAGS), target, align=4)


gather_rows = _loop(gathering=True)
"""(rows, weights, dense, single, limit): `single += weights[k] * dense[rows[k]]` for each k until
`rows[k]` reaches `limit`. Returns that k."""
gather_twice = _loop(gathering=True, n_sums=2)
"""As `gather_rows`, for a `single` of twice the width, whose second half takes no weights."""
scatter_row = _loop(gathering=False)
"""As `gather_rows`, the other way: `dense[rows[k]] += weights[k] * single`."""
