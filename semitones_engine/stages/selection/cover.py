"""`cover`: references and neighbourhood sizes chosen together, from the graph alone.

Cell types come in all sizes, so one size cannot fit them. Candidate cells are spread over the
graph, each with neighbourhoods of several sizes, and those that best stand in for all the others
are kept. No feature's test takes part, and only one size is tested per reference.
"""

import heapq

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.stages.embedding.kmeans import kmeans_centres
from semitones_engine.stages.embedding.neighbours import distinct_nearest
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.matrix.dense import gram, orthonormal
from semitones_engine.stages.matrix.products import WALKED_TOGETHER
from semitones_engine.stages.similarity.size import effective_cells
from semitones_engine.stages.similarity.walk import neighbourhoods_by_steps

STEPS = np.array([4, 8, 16, 32, 64])
_CANDIDATES_PER_REFERENCE = 1.6
_SMOOTHING_STEPS = 2


def cover(space: Space, n: int, *, seed: int) -> tuple[Int64s, Int64s]:
    """`n` reference cells, and the number of steps of each one's walk."""
    graph = space.graph
    points = space.points[graph.landmarks]
    n_candidates = min(round(n * _CANDIDATES_PER_REFERENCE), len(points))
    centres = kmeans_centres(graph.step(points, _SMOOTHING_STEPS), n_candidates, seed=seed)
    # A cell that is central unsmoothed stays in its population when features are held out.
    cells = graph.landmarks[distinct_nearest(centres, points)]
    shapes, worth = _candidates(space, cells)
    size, cell = np.divmod(_best_stand_ins(shapes, worth, n_candidates, n), n_candidates)
    return cells[cell], STEPS[size]


def own_steps(space: Space, cells: Int64s) -> Int64s:
    """For cells chosen otherwise: the size worth most, whatever the other references are."""
    _, worth = _candidates(space, cells)
    return np.asarray(STEPS[worth.reshape(len(STEPS), len(cells)).argmax(axis=0)])


def _candidates(space: Space, cells: Int64s) -> tuple[Float32s, Float32s]:
    """Neighbourhoods (size by size, cell by cell) as unit columns, and what each is worth.

    Worth is high for a neighbourhood that the coordinates predict well for its size: a population,
    even a small one, and not a patch of noise. One that holds every cell is worth nothing.
    """
    graph = space.graph
    axes = space.points[graph.landmarks].astype(np.float64)
    axes = orthonormal(axes - axes.mean(axis=0)).astype(np.float32)
    shapes = np.empty((len(axes), len(STEPS), len(cells)), np.float32)
    worth = np.empty(shapes.shape[1:], np.float32)

    def describe(first: int, last: int) -> None:
        for i, own in enumerate(neighbourhoods_by_steps(graph, cells[first:last], STEPS)):
            size = effective_cells(own)
            own -= own.mean(axis=0)
            own /= np.maximum(np.sqrt(np.einsum("ij,ij->j", own, own)), 1e-12)
            explained = np.square(axes.T @ own).sum(axis=0)
            shapes[:, i, first:last] = own
            worth[i, first:last] = explained**2 * (1 / size - 1 / len(axes))

    run_blocks(describe, len(cells), block=WALKED_TOGETHER)
    return shapes.reshape(len(axes), -1), worth.ravel()


def _best_stand_ins(shapes: Float32s, worth: Float32s, n_cells: int, n: int) -> Int64s:
    """Greedy facility location, taking each cell at most once."""
    likeness = 1 - np.arccos(np.clip(gram(shapes), -1, 1)) / np.float32(np.pi)
    covered = np.zeros(len(worth), np.float32)
    # Gains only shrink, so one that is still the largest after an update needs no rival updated.
    queue = [(-np.inf, candidate) for candidate in range(len(worth))]
    chosen: dict[int, int] = {}
    while len(chosen) < n:
        _, candidate = heapq.heappop(queue)
        if candidate % n_cells in chosen:
            continue
        loss = -float(np.maximum(likeness[candidate] - covered, 0) @ worth)
        if queue and loss > queue[0][0]:
            heapq.heappush(queue, (loss, candidate))
        else:
            chosen[candidate % n_cells] = candidate
            np.maximum(covered, likeness[candidate], out=covered)
    return np.array(list(chosen.values()), np.int64)
