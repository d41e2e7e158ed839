"""Selection from coordinates alone. Each takes cells x dimensions and gives cells, in order."""

import numpy as np
import scipy

from semitones_engine.spec.arrays import Floats, Int64s
from semitones_engine.stages.embedding.distances import distances_to


def dissimilar(points: Floats, n: int, *, start: int | None = None) -> Int64s:
    """The paper's Algorithm 1, in O(cells) memory.

    The next reference is the free cell farthest from the latest, whose k nearest then stop being
    free. Distances are compared, never kernel values, which tie once they underflow.
    """
    points = np.asarray(points, np.float64)
    n_cells = len(points)
    k = -(-(n_cells - n) // n)
    if k * (n - 1) + n > n_cells:
        k = (n_cells - n) // n
    chosen = [_outermost(points) if start is None else start]
    free = np.delete(np.arange(n_cells), chosen[0])
    while len(chosen) < n:
        distances = distances_to(points, points[chosen[-1]])[free]
        farthest_free = int(distances.argmax())
        n_nearest = k if len(chosen) > 1 else k - 1
        chosen.append(int(free[farthest_free]))
        distances[farthest_free] = np.inf
        free = np.delete(free, np.append(_smallest(distances, n_nearest), farthest_free))
    return np.array(chosen, np.int64)


def farthest(points: Floats, n: int, *, start: int | None = None) -> Int64s:
    """Each next reference is the cell farthest from all chosen so far."""
    points = np.asarray(points, np.float64)
    chosen = [_outermost(points) if start is None else start]
    gaps = np.full(len(points), np.inf)
    while len(chosen) < n:
        np.minimum(gaps, distances_to(points, points[chosen[-1]]), out=gaps)
        gaps[chosen[-1]] = -1
        chosen.append(int(gaps.argmax()))
    return np.array(chosen, np.int64)


def grid(points: Floats, squares: list[int], *, min_distance: float) -> Int64s:
    """The cell nearest to each corner of a grid over 2-D points, row by row.

    With d = `min_distance` diagonals of a square, a corner is passed over if its cell is d or more
    away, or closer than d to a cell already taken.
    """
    low, high = points.min(axis=0), points.max(axis=0)
    reach = min_distance * np.linalg.norm((high - low) / squares)
    xs, ys = (np.linspace(low[axis], high[axis], squares[axis] + 1) for axis in range(2))
    tree = scipy.spatial.KDTree(points, balanced_tree=False)
    gaps, cells = tree.query([(x, y) for y in ys for x in xs])
    chosen: list[int] = []
    for cell in cells[gaps < reach]:
        if (distances_to(points[chosen], points[cell], "euclidean") >= reach).all():
            chosen.append(cell)
    return np.array(chosen, np.int64)


def _outermost(points: Floats) -> int:
    return int(distances_to(points, points.mean(axis=0)).argmax())


def _smallest(values: Floats, n: int) -> Int64s:
    """The positions of the `n` smallest values; ties go to the earlier on every machine."""
    if n <= 0:
        return np.empty(0, np.int64)
    bar = np.partition(values, n - 1)[n - 1]
    return np.concatenate([np.flatnonzero(values < bar), np.flatnonzero(values == bar)])[:n]
