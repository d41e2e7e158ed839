"""The `graph` kernel: the probability that a walk from a cell ends at the reference, sharpened."""

from collections.abc import Iterator

import numpy as np

from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.stages.embedding.graph import Graph

_HALF_MEMBER = 0.25
"""The share of the highest probability at which a cell is half in the neighbourhood."""
_MAX_STEPS = 256
_FLOOR = 1e-20
"""Keeps far cells' probabilities clear of subnormal numbers, on which processors are slow."""


def walk_similarities(graph: Graph, cells: Int64s, steps: Int64s) -> Float32s:
    """Cells x references, each reference with its own number of steps."""
    return graph.to_cells(walk_ends(graph, cells, steps))


def walk_ends(graph: Graph, cells: Int64s, steps: Int64s) -> Float32s:
    """As `walk_similarities`, for the graph's nodes."""
    return _sharpened(graph.step(_start(graph, cells), steps))


def neighbourhoods_by_steps(graph: Graph, cells: Int64s, steps: Int64s) -> Iterator[Float32s]:
    """Nodes x references, once for each of the ascending numbers of steps."""
    arrivals = _start(graph, cells)
    for further in np.diff(steps, prepend=0):
        arrivals = graph.step(arrivals, further)
        yield _sharpened(arrivals)


def steps_for(graph: Graph, cells: Int64s, size: int) -> Int64s:
    """For each reference, the number of steps that comes nearest to `size` effective cells."""
    k = graph.anchors.shape[1]
    cells_per_node = np.bincount(graph.anchors.ravel(), minlength=len(graph.landmarks)) / k
    arrivals, sizes = _start(graph, cells), []
    for _ in range(_MAX_STEPS):
        arrivals = graph.step(arrivals)
        similarities = _sharpened(arrivals)
        sizes.append((cells_per_node @ similarities) ** 2 / (cells_per_node @ similarities**2))
        if sizes[-1].min() >= size:
            break
    return np.asarray(np.abs(np.log(np.array(sizes) / size)).argmin(axis=0) + 1)


def _start(graph: Graph, cells: Int64s) -> Float32s:
    arrivals = np.full((len(graph.landmarks), len(cells)), _FLOOR, np.float32)
    arrivals[graph.anchors[cells], np.arange(len(cells))[:, None]] = 1
    return arrivals


def plateau(closeness: Float32s) -> Float32s:
    """A plateau with a soft edge, as a population has. A cell is half in at a `closeness` of 1."""
    held = np.clip(closeness, np.float32(1e-4), np.float32(1e4))
    odds = held * held * held
    return np.asarray(odds / (1 + odds))


def _sharpened(arrivals: Float32s) -> Float32s:
    """In place of a peak with a long tail."""
    closeness = arrivals / (arrivals.max(axis=0) * np.float32(_HALF_MEMBER))
    return plateau(closeness) * np.float32(1 + _HALF_MEMBER**3)
