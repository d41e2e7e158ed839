"""A 2-D picture of the neighbour graph, for looking at. No score or test depends on it.

Linked nodes attract and random pairs repel, much as in UMAP. Only the graph's landmarks
are moved, so the time spent moving does not grow beyond theirs.
"""

import numpy as np

from semitones_engine.runtime.parallel import kernel
from semitones_engine.runtime.progress import parts
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_engine.stages.embedding.graph import Graph
from semitones_engine.stages.embedding.space import Space

_EPOCHS = 200
_REPELLERS = 4
_SLACK = 0.5
"""The squared distance within which links go slack, so that populations are not mere dots."""
_START_RADIUS = 10
_REACH = 0.4
"""The farthest that a cell is drawn from its nearest landmark towards another."""
_JITTER = 0.06


def lay_out(space: Space, *, seed: int) -> Float32s:
    """Cells x 2, with neighbours near each other and no two cells at one point."""
    graph, random = space.graph, np.random.default_rng(seed)
    positions = _start(graph, space.points[graph.landmarks], random)
    strongest = np.maximum.reduceat(graph.probabilities, graph.indptr[:-1])
    # The root lets weak links count, which keeps a continuum in one piece.
    rates = np.sqrt(graph.probabilities / np.repeat(strongest, np.diff(graph.indptr)))
    for epoch in parts(range(_EPOCHS)):
        state = int(random.integers(1, 2**31))
        _move(positions, graph.indptr, graph.targets, rates, epoch, 1 - epoch / _EPOCHS, state)
    return _place_cells(positions, graph.anchors, random)


def _start(graph: Graph, points: Float32s, random: np.random.Generator) -> Float32s:
    """The two main axes, smoothed over the graph so that each population starts in one piece."""
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, [-1, -min(2, points.shape[1])]]
    positions = np.ascontiguousarray(centred @ axes, np.float32)
    for _ in range(10):
        positions = graph.step(positions)
    positions = positions * _START_RADIUS / max(np.abs(positions).max(), 1e-30)
    return np.asarray(positions + random.normal(0, 0.05, positions.shape), np.float32)


def _place_cells(positions: Float32s, anchors: Int32s, random: np.random.Generator) -> Float32s:
    """Each cell beside its nearest node. A plain mean would strew cells between populations."""
    nearest = positions[anchors[:, 0]]
    placed = nearest + _JITTER * random.standard_normal(nearest.shape, np.float32)
    for other in anchors.T[1:]:
        way = positions[other] - nearest
        length = np.maximum(np.linalg.norm(way, axis=1, keepdims=True), _REACH)
        placed += way * (_REACH / length) * random.random(length.shape, np.float32) / 2
    return np.asarray(placed, np.float32)


@kernel
def _move(
    positions: Float32s,
    indptr: Int64s,
    targets: Int32s,
    rates: Float32s,
    epoch: int,
    pace: float,
    state: int,
) -> None:
    """One pass, in which a link of rate r acts if it is due: it is so in a share r of passes."""
    n = len(positions)
    for node in range(n):
        x, y = positions[node, 0], positions[node, 1]
        for link in range(indptr[node], indptr[node + 1]):
            other = targets[link]
            if other == node or int((epoch + 1) * rates[link]) == int(epoch * rates[link]):
                continue
            dx, dy = x - positions[other, 0], y - positions[other, 1]
            squared = dx * dx + dy * dy
            pull = pace * squared / ((_SLACK + squared) * (1 + squared))
            x, y = x - pull * dx, y - pull * dy
            positions[other, 0] += pull * dx
            positions[other, 1] += pull * dy
            for _ in range(_REPELLERS):
                state = (state * 1103515245 + 12345) & 0x7FFFFFFF
                stranger = state * n >> 31
                dx, dy = x - positions[stranger, 0], y - positions[stranger, 1]
                squared = dx * dx + dy * dy
                push = (stranger != node) * pace * 2 / ((0.05 + squared) * (1 + squared))
                x, y = x + push * dx, y + push * dy
        positions[node, 0], positions[node, 1] = x, y
