"""The nearest targets of `LANES` queries at once, with one query in each lane of a SIMD register.

Keeping the nearest query by query is mostly mispredicted branches, and a library's product would
send every distance through memory. All arrays must be contiguous.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_engine.stages.matrix.lanes import LANES, add_scaled, inlined, repeated, vector_at

_AT_ONCE = 6
"""Targets whose sums are held in registers together; AVX2 has room for no more."""


@kernel
def fill_nearest(queries: Float32s, targets: Float32s, squares: Float32s, found: Int32s) -> None:
    """`squares` are the targets' squared lengths. Of equal distances the earlier stays ahead."""
    lanes = np.zeros((queries.shape[1], LANES), np.float32)
    distances, k = np.empty((_AT_ONCE, LANES), np.float32), found.shape[1]
    best, held = np.empty((k + 1, LANES), np.float32), np.zeros((k + 1, LANES), np.int32)
    for first in range(0, len(queries), LANES):
        n = min(LANES, len(queries) - first)
        # |q - t|^2 = |q|^2 - 2 q.t + |t|^2, and the first term does not change the order.
        for lane in range(n):
            for axis in range(len(lanes)):
                lanes[axis, lane] = -2 * queries[first + lane, axis]
        best[0], best[1:] = -np.inf, np.inf
        for start in range(0, len(targets), _AT_ONCE):
            _measure(lanes, targets, squares, start, distances)
            for row in range(min(_AT_ONCE, len(targets) - start)):
                if _any_nearer(distances, row, best, k):
                    for place in range(k, 0, -1):
                        _settle(distances, row, best, place, held, start + row)
        for lane in range(n):
            for place in range(k):
                found[first + lane, place] = held[place + 1, lane]


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each array as a structure."""
    return [
        context.make_array(kind)(context, builder, one) if isinstance(kind, types.Array) else one
        for kind, one in zip(signature.args, arguments, strict=True)
    ]


@inlined
def _measure(_: Any, lanes: Any, targets: Any, squares: Any, start: Any, out: Any) -> Any:
    """`out[i] = squares[start + i] + targets[start + i] @ lanes`; the last target fills up."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes, targets, squares, start, out = _arrays(context, builder, signature, arguments)
        index, width = start.type, builder.extract_value(lanes.shape, 0)
        rows, sums = [], []
        for offset in range(_AT_ONCE):
            target = builder.add(start, index(offset))
            target = builder.select(builder.icmp_signed("<", target, squares.nitems), target, start)
            rows.append(builder.gep(targets.data, [builder.mul(target, width)]))
            square = builder.load(builder.gep(squares.data, [target]))
            sums.append(cgutils.alloca_once_value(builder, repeated(builder, square)))
        with cgutils.for_range(builder, width) as axis:
            for row, sum_ in zip(rows, sums, strict=True):
                weight = builder.load(builder.gep(row, [axis.index]))
                add_scaled(builder, weight, vector_at(builder, lanes.data, axis.index), sum_)
        for offset, sum_ in enumerate(sums):
            builder.store(builder.load(sum_), vector_at(builder, out.data, index(offset)), align=4)

    return types.void(lanes, targets, squares, types.int64, out), generate


@inlined
def _any_nearer(_: Any, distances: Any, row: Any, best: Any, place: Any) -> Any:
    """`(distances[row] < best[place]).any()`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        distances, row, best, place = _arrays(context, builder, signature, arguments)
        nearer = builder.fcmp_ordered(
            "<", _row(builder, distances, row), _row(builder, best, place)
        )
        return cgutils.is_not_null(builder, builder.bitcast(nearer, ir.IntType(LANES)))

    return types.boolean(distances, types.int64, best, types.int64), generate


@inlined
def _settle(_: Any, distances: Any, row: Any, best: Any, place: Any, held: Any, target: Any) -> Any:
    """One step of an insertion: in each lane, `place` keeps its own, or takes the one above's if
    the newcomer passes that, or else the newcomer if that is nearer.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        distances, row, best, place, held, target = _arrays(context, builder, signature, arguments)
        distance, above = _row(builder, distances, row), builder.sub(place, place.type(1))
        enters, passes = (
            builder.fcmp_ordered("<", distance, _row(builder, best, at)) for at in (place, above)
        )
        for own, new in ((best, distance), (held, repeated(builder, target))):
            stays = builder.select(enters, new, _row(builder, own, place))
            kept = builder.select(passes, _row(builder, own, above), stays)
            builder.store(kept, vector_at(builder, own.data, place), align=4)

    return types.void(distances, types.int64, best, types.int64, held, types.int32), generate


def _row(builder: Any, array: Any, row: Any) -> Any:
    return builder.load(vector_at(builder, array.data, row), align=4)
