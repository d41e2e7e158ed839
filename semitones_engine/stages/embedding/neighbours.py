"""Exact nearest neighbours, in memory linear in the number of points."""

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Floats, Int32s, Int64s, read_only
from semitones_engine.stages.embedding.shortlists import fill_nearest
from semitones_engine.stages.matrix.lanes import LANES

_PAIRS_PER_BLOCK = 1_000_000


def nearest(queries: Floats, targets: Floats, k: int) -> Int32s:
    """For each query, the `k` nearest targets by Euclidean distance, nearest first.

    Distances are float32, so points should be centred. Of equally near targets the first wins.
    """
    queries, targets = (read_only(np.ascontiguousarray(p, np.float32)) for p in (queries, targets))
    squares, found = np.einsum("ij,ij->i", targets, targets), np.empty((len(queries), k), np.int32)

    def search(first: int, last: int) -> None:
        fill_nearest(queries[first:last], targets, squares, found[first:last])

    run_blocks(search, len(queries), block=LANES * (1 + _PAIRS_PER_BLOCK // LANES // len(targets)))
    return found


def distinct_nearest(queries: Floats, targets: Floats) -> Int64s:
    """For each query in turn, the nearest target that no earlier one took."""
    chosen: dict[int, None] = {}
    for candidates in nearest(queries, targets, len(queries)).tolist():
        chosen[next(target for target in candidates if target not in chosen)] = None
    return np.array(list(chosen), np.int64)


def places_of_others(found: Int32s, first: int = 0) -> Int64s:
    """In rows of neighbours of the points from `first` on: the places of all but one, which is the
    point itself if it is there. Where points coincide, it need not be its own first neighbour.
    """
    is_itself = found == first + np.arange(len(found))[:, None]
    return np.argsort(is_itself, axis=1, kind="stable")[:, :-1]
