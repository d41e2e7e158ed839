"""The graph of nearest neighbours that random walks run on.

Up to `MAX_LANDMARKS` cells it holds them all. Beyond that it holds a sample, the landmarks, and
each cell hangs on its nearest few. So time is linear in cells, and a walk of a given length
reaches the same share of a large dataset as of a small one.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_engine.stages.embedding.neighbours import places_of_others
from semitones_engine.stages.embedding.regions import N_REGIONS, Regions
from semitones_engine.stages.matrix.dense import mean_of_rows
from semitones_engine.stages.matrix.products import powers
from semitones_engine.storage.dataset import SparseMatrix

MAX_LANDMARKS = 15_000
_NEIGHBOURS = 15
_ANCHORS = 4


@dataclass(frozen=True)
class Graph:
    landmarks: Int64s
    """The cells that are the graph's nodes: region by region, so that a walk stays in the cache."""
    anchors: Int32s
    """Cells x their nearest nodes. When every cell is a node, that node alone."""
    indptr: Int64s
    targets: Int32s
    probabilities: Float32s
    """Node n steps to `targets[indptr[n]:indptr[n + 1]]` with these probabilities."""

    def step(self, values: Float32s, times: Int64s | int = 1) -> Float32s:
        """For nodes x columns: each node's mean of the values so many random steps away."""
        steps = SparseMatrix(self.indptr, self.targets, self.probabilities, len(self.landmarks))
        return powers(steps, values, np.broadcast_to(times, values.shape[1]))

    def to_cells(self, values: Float32s) -> Float32s:
        """From nodes x columns to cells x columns: the mean over each cell's anchors."""
        return mean_of_rows(values, self.anchors)


def build_graph(points: Float32s, *, seed: int) -> Graph:
    """Link each node to its nearest, both ways, weighted by their shared neighbours."""
    regions = Regions.of(points, seed=seed)
    is_whole = len(points) <= MAX_LANDMARKS
    landmarks = np.arange(len(points)) if is_whole else _sample_landmarks(regions.of_points, seed)
    landmarks = landmarks[np.argsort(regions.of_points[landmarks], kind="stable")]
    nodes = points[landmarks]
    if is_whole:
        anchors = np.argsort(landmarks).astype(np.int32)[:, None]
    else:
        anchors = regions.nearest(nodes, _ANCHORS, reach=3)
    neighbours = regions.of_some(landmarks).nearest(nodes, _n_neighbours(landmarks))
    n, k = neighbours.shape
    links = sparse.csr_array(
        (_link_weights(neighbours).ravel(), neighbours.ravel(), np.arange(n + 1) * k), (n, n)
    )
    links = links.maximum(links.T)
    # Staying put is as likely as the strongest link, so that no walk oscillates.
    links = (links + sparse.diags_array(links.max(axis=1).toarray() + 1e-6)).tocsr()
    links.sort_indices()
    probabilities = links.data / np.repeat(links.sum(axis=1), np.diff(links.indptr))
    return Graph(
        landmarks,
        anchors,
        links.indptr.astype(np.int64),
        links.indices.astype(np.int32),
        probabilities.astype(np.float32),
    )


def nearest_others(points: Float32s, graph: Graph) -> Int32s:
    """For each cell, as many of the graph's nodes as a node is linked to, and never itself."""
    nodes = graph.landmarks
    near = Regions.of(points, seed=0).nearest(points[nodes], _n_neighbours(nodes) + 1)
    near = nodes.astype(np.int32)[near]
    return np.take_along_axis(near, places_of_others(near), axis=1)


def _n_neighbours(landmarks: Int64s) -> int:
    return int(np.clip(len(landmarks) // 10, 3, _NEIGHBOURS))


def _sample_landmarks(region: Int32s, seed: int) -> Int64s:
    """Half by chance, half evenly over regions, so that a rare population gets enough nodes."""
    odds = 1 / len(region) + 1 / (N_REGIONS * np.bincount(region)[region])
    arrivals = np.random.default_rng(seed).exponential(size=len(region)) / odds
    return np.sort(np.argpartition(arrivals, MAX_LANDMARKS)[:MAX_LANDMARKS])


@kernel
def _link_weights(neighbours: Int32s) -> Float32s:
    n, k = neighbours.shape
    weights = np.zeros((n, k), np.float32)
    last_seen_by = np.full(n, -1)
    for node in range(n):
        last_seen_by[neighbours[node]] = node
        for i, other in enumerate(neighbours[node]):
            shared = 0
            for third in neighbours[other]:
                shared += last_seen_by[third] == node
            if other != node:
                weights[node, i] = shared / (2 * k - shared)
    return weights
