"""The similarity of every cell to each reference, under each kernel."""

from collections.abc import Callable

import numpy as np
import scipy

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Float32s, Float64s, Int64s
from semitones_engine.spec.resolved import ResolvedSimilarity
from semitones_engine.stages.embedding.neighbours import nearest
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.matrix.dense import mean_of_rows
from semitones_engine.stages.similarity.walk import walk_similarities

DECAY_METRICS = {"rbf": "sqeuclidean", "laplacian": "cityblock"}
"""The kernels of the form exp(-gamma x distance)."""

_NEGLIGIBLE_EXPONENT = 40
"""Similarities stop falling here, clear of subnormal numbers, on which processors are slow."""


def similarities(
    space: Space, options: ResolvedSimilarity, cells: Int64s, steps: Int64s
) -> Float32s:
    """Cells x references. A decaying kernel must have its `gamma`, and not a `size`."""
    match options:
        case ResolvedSimilarity(kernel="graph"):
            result = walk_similarities(space.graph, cells, steps)
        case ResolvedSimilarity(kernel="knn_jaccard", size=int(size)):
            result = _jaccard(space, cells, size)
        case ResolvedSimilarity(kernel="cosine"):
            # A cell at the origin has no direction, and is like no other.
            result = _of_distance(space, cells, "cosine", lambda d: np.nan_to_num(1 - d))
        case ResolvedSimilarity(gamma=float(gamma)):
            result = _of_distance(
                space,
                cells,
                DECAY_METRICS[options.kernel],
                lambda d: np.exp(-np.minimum(gamma * d, _NEGLIGIBLE_EXPONENT)),
            )
        case _:
            result = _of_distance(space, cells, "euclidean", lambda d: 1 / (1 + d))
    if space.batch is not None:
        result *= space.batch[:, None] == space.batch[cells]
    return result


def _of_distance(
    space: Space, cells: Int64s, metric: str, formula: Callable[[Float64s], Float64s]
) -> Float32s:
    points, references = space.coordinates, space.coordinates[cells]
    result = np.empty((len(points), len(cells)), np.float32)

    def fill(first: int, last: int) -> None:
        result[first:last] = formula(
            scipy.spatial.distance.cdist(points[first:last], references, metric)
        )

    run_blocks(fill, len(points), block=2048)
    return result


def _jaccard(space: Space, cells: Int64s, k: int) -> Float32s:
    """The Jaccard index of two cells' `k` nearest nodes of the graph, themselves included."""
    nodes = space.points[space.graph.landmarks]
    k = min(k, len(nodes))
    near_reference = np.zeros((len(nodes), len(cells)), np.float32)
    near_reference[nearest(space.points[cells], nodes, k), np.arange(len(cells))[:, None]] = 1
    shared = np.empty((len(space.points), len(cells)), np.float32)
    for first in range(0, len(shared), 20_000):
        block = slice(first, first + 20_000)
        neighbours = nearest(space.points[block], nodes, k)
        shared[block] = mean_of_rows(near_reference, neighbours)
    return shared / (2 - shared)
