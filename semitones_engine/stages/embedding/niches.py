"""A tissue's niches: each cell described by its spatial neighbours, and never by itself."""

import numpy as np
import scipy

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Float32s, Floats, Int64s
from semitones_engine.stages.embedding.neighbours import places_of_others
from semitones_engine.stages.embedding.space import Space
from semitones_engine.storage.dataset import SparseMatrix

_NEIGHBOURS = 12
_FIRST_RING = 4
_DECAY = 1.5
"""A neighbour at the distance of the first ring weighs exp(-1.5), whatever the density is there."""


def neighbour_weights(positions: Space) -> SparseMatrix:
    """Column c holds the weights of c's nearest others on its slide, and sums to 1."""
    n_cells = len(positions.points)
    neighbours = np.tile(np.arange(n_cells, dtype=np.int32)[:, None], _NEIGHBOURS)
    weights = np.zeros(neighbours.shape, np.float32)
    for slide in positions.batches:
        k = min(_NEIGHBOURS, len(slide) - 1)
        if k:
            neighbours[slide, :k], weights[slide, :k] = _on_slide(positions.points, slide, k)
    ascending = neighbours.argsort(axis=1)
    indices = np.take_along_axis(neighbours, ascending, 1).ravel()
    values = np.take_along_axis(weights, ascending, 1).ravel()
    return SparseMatrix(np.arange(n_cells + 1) * _NEIGHBOURS, indices, values, n_cells)


def _on_slide(coordinates: Floats, slide: Int64s, k: int) -> tuple[Int64s, Float32s]:
    points = coordinates[slide]
    tree = scipy.spatial.KDTree(points, balanced_tree=False)

    def search(first: int, last: int) -> tuple[Int64s, Float32s]:
        distances, found = tree.query(points[first:last], k + 1)
        others = places_of_others(found, first)
        distances, found = (np.take_along_axis(a, others, 1) for a in (distances, found))
        ring = np.maximum(distances[:, [min(_FIRST_RING, k) - 1]], 1e-150)
        weights = np.exp(-_DECAY * np.minimum(distances / ring, 5) ** 2)
        return slide[found], (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

    found, weights = zip(*run_blocks(search, len(points), block=8192), strict=True)
    return np.concatenate(found), np.concatenate(weights)
