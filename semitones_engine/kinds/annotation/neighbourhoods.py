"""A small neighbourhood for every cell, in time and memory linear in cells."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from semitones_engine.runtime.parallel import large_array, run_blocks
from semitones_engine.spec.arrays import Float32s, Floats, Int32s, Int64s
from semitones_engine.spec.options import SimilarityOptions
from semitones_engine.stages.embedding.kmeans import kmeans_centres
from semitones_engine.stages.embedding.neighbours import nearest
from semitones_engine.stages.embedding.space import Space
from semitones_engine.storage.dataset import SparseMatrix

_REGION = 8000
"""The most cells that are all compared with each other."""
_BRANCHES = 4
_TREE_DIMENSIONS = 3
_GAMMA_NEIGHBOURS = 200
_DECAY = 2
"""The last neighbour weighs exp(-2). In a plane, rank goes as squared distance: this is an RBF."""
_SMALLEST_EXPONENT = -40


def neighbourhoods_of(space: Space, options: SimilarityOptions, *, seed: int) -> SparseMatrix:
    """Cells x cells. Column c holds the similarities to c of its nearest cells, c among them."""
    n_cells = len(space.points)
    size = options.size if isinstance(options.size, int) else _GAMMA_NEIGHBOURS
    regions = [
        part for cells in space.batches for part in _regions(space.points, cells, size, seed)
    ]
    sizes = np.empty(n_cells, np.int64)
    for region in regions:
        sizes[region] = min(size, len(region))
    indptr = np.append(0, np.cumsum(sizes))
    cells, values = large_array(indptr[-1], np.int32), large_array(indptr[-1], np.float32)

    def fill(region: Int64s) -> None:
        found = _nearest_among(space.points[region], min(size, len(region)))

        def store(first: int, last: int) -> None:
            own, neighbours = region[first:last], region[found[first:last]]
            weights = _weights(space.coordinates, own, neighbours, options)
            ascending = neighbours.argsort(axis=1)
            places = indptr[own, None] + np.arange(found.shape[1])
            cells[places] = np.take_along_axis(neighbours, ascending, axis=1)
            values[places] = np.take_along_axis(weights, ascending, axis=1)

        run_blocks(store, len(region), block=1024)

    for region in regions:
        fill(region)
    return SparseMatrix(indptr, cells, values, n_cells)


def _regions(points: Float32s, cells: Int64s, size: int, seed: int) -> Iterator[Int64s]:
    """Cells split by k-means, which cuts between populations where it can, until they are few."""
    if len(cells) <= _REGION or points.shape[1] <= _TREE_DIMENSIONS:
        if len(cells):
            yield cells
        return
    own = points[cells]
    branch = nearest(own, kmeans_centres(own, _BRANCHES, seed=seed), 1)[:, 0]
    parts = [cells[branch == number] for number in range(_BRANCHES)]
    if max(map(len, parts)) > len(cells) - size:
        # Most cells lie at one point.
        parts = np.array_split(np.concatenate(parts), 2)
    for part in parts:
        yield from _regions(points, part, size, seed)


def _nearest_among(points: Float32s, k: int) -> Int32s:
    if points.shape[1] > _TREE_DIMENSIONS:
        centred = points - points.mean(axis=0)
        return nearest(centred, centred, k)
    tree, found = KDTree(points), np.empty((len(points), k), np.int32)

    def search(first: int, last: int) -> None:
        found[first:last] = tree.query(points[first:last], k)[1].reshape(-1, k)

    run_blocks(search, len(points), block=4096)
    return found


def _weights(
    coordinates: Floats, cells: Int64s, neighbours: Int64s, options: SimilarityOptions
) -> Floats:
    k = neighbours.shape[1]
    if options.gamma is None:
        return np.broadcast_to(np.exp(-_DECAY * np.arange(k) / k), neighbours.shape)
    gaps = np.abs(coordinates[neighbours] - coordinates[cells, None], dtype=np.float64)
    distances = (gaps**2 if options.kernel == "rbf" else gaps).sum(axis=2)
    return np.asarray(np.exp(np.maximum(-options.gamma * distances, _SMALLEST_EXPONENT)))
