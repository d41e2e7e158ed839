"""Exact nearest neighbours by matrix products, in memory linear in the number of points."""

import numpy as np

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Float32s, Floats, Int32s, Int64s

_QUERIES, _TARGETS = 256, 512
"""The block of distances that stays in a core's cache between the product and the scan."""
_RUN = 32


def nearest(queries: Floats, targets: Floats, k: int) -> Int32s:
    """For each query, the `k` nearest targets by Euclidean distance, nearest first.

    Distances are float32, so points should be centred. Of equally near targets the first wins.
    """
    # |q - t|^2 = |q|^2 + [q, 1] . [-2t, |t|^2], and the first term does not change the order.
    lifted = np.column_stack([-2 * targets, np.square(targets).sum(axis=1)]).astype(np.float32)
    panels = [
        np.ascontiguousarray(lifted[i : i + _TARGETS].T) for i in range(0, len(lifted), _TARGETS)
    ]
    found = np.zeros((len(queries), k), np.int32)

    def search(first: int, last: int) -> None:
        block = np.ones((last - first, lifted.shape[1]), np.float32)
        block[:, :-1] = queries[first:last]
        best = np.full((last - first, k), np.inf, np.float32)
        for number, panel in enumerate(panels):
            _keep_smallest(block @ panel, number * _TARGETS, best, found[first:last])

    run_blocks(search, len(queries), block=_QUERIES * (1 + _TARGETS // len(targets)))
    return found


def distinct_nearest(queries: Floats, targets: Floats) -> Int64s:
    """For each query in turn, the nearest target that no earlier one took."""
    chosen: dict[int, None] = {}
    for candidates in nearest(queries, targets, len(queries)).tolist():
        chosen[next(target for target in candidates if target not in chosen)] = None
    return np.array(list(chosen), np.int64)


@kernel
def _keep_smallest(distances: Float32s, offset: int, best: Float32s, found: Int32s) -> None:
    last = best.shape[1] - 1
    for query in range(len(distances)):
        row, bar = distances[query], best[query, last]
        for start in range(0, len(row), _RUN):
            # Most runs hold nothing nearer, and counting them is SIMD work.
            if start + _RUN <= len(row):
                nearer = np.int32(0)
                for i in range(_RUN):
                    nearer |= row[np.uint64(start + i)] < bar
                if not nearer:
                    continue
            for target in range(start, min(start + _RUN, len(row))):
                distance = row[np.uint64(target)]
                if distance < bar:
                    place = last
                    while place and best[query, place - 1] > distance:
                        best[query, place] = best[query, place - 1]
                        found[query, place] = found[query, place - 1]
                        place -= 1
                    best[query, place], found[query, place] = distance, offset + target
                    bar = best[query, last]
