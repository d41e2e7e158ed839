"""Each feature's highest cells.

The lists are as long for a million cells as for a thousand, so no sample hides a population.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_engine.stages.matrix.columns import Columns

_HIGHEST = 40
_MOST_TIED = 0.04
"""The share of the cells that a binary feature may be detected in, and still count as extreme."""
_MOST_ENTRIES = 4_000_000
_LAST_WEIGHT = 1.2
_PROBED, _HALVINGS = 4096, 8


@dataclass(frozen=True)
class Extremes:
    """Cells x the positions of `columns`, both ways round. The rarer a rank, the more weight."""

    feature_starts: Int32s
    cells: Int32s
    weights: Float32s
    cell_starts: Int32s
    features: Int32s
    cell_weights: Float32s


def extremes_of(columns: Columns, *, binary: bool) -> Extremes:
    n_cells, detected, entries = columns.n_cells, columns.detected, columns.entries
    longest = max(_HIGHEST, n_cells * _MOST_TIED) if binary else _HIGHEST
    sizes = _rarest(detected, longest) if binary else detected.clip(0, longest)
    indptr = np.append(0, np.cumsum(sizes))
    cells, ranks = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)

    def fill(first: int, last: int) -> None:
        _highest(
            entries.indptr, entries.indices, entries.values, columns.index[first:last],
            indptr[first : last + 1], cells, ranks,
        )  # fmt: skip

    run_blocks(fill, len(columns), block=1024)
    # A cell that is among the highest of many features, as the deepest are, surprises less.
    appearances = np.bincount(cells, minlength=n_cells) + 10
    ranks *= (appearances / appearances.mean()).astype(np.float32)[cells]
    weights = np.maximum(np.log(longest / ranks) + _LAST_WEIGHT, 0)
    starts = indptr.astype(np.int32)
    by_cell = sparse.csc_array((weights, cells, starts), (n_cells, len(columns))).tocsr()
    return Extremes(starts, cells, weights, by_cell.indptr, by_cell.indices, by_cell.data)


def _rarest(detected: Int64s, most: float) -> Int64s:
    """`detected`, with 0 for features that are too common or that there is no room for."""
    sizes = np.where(detected <= most, detected, 0)
    rarest_first = np.argsort(detected, kind="stable")
    sizes[rarest_first[np.cumsum(sizes[rarest_first]) > _MOST_ENTRIES]] = 0
    return sizes


@kernel
def _highest(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    features: Int64s,
    starts: Int64s,
    cells: Int32s,
    ranks: Float32s,
) -> None:
    """Fill each feature's place in `cells`, highest first. Tied cells share the last one's rank."""
    for i, feature in enumerate(features):
        own, own_ranks = cells[starts[i] : starts[i + 1]], ranks[starts[i] : starts[i + 1]]
        if not len(own):
            continue
        stored = values[indptr[feature] : indptr[feature + 1]]
        best, bar, n = np.empty(len(own), np.float32), _passed_by(stored[:_PROBED], len(own)), 0
        for k in range(len(stored)):
            if stored[k] > bar:
                n = min(n + 1, len(own))
                place = n - 1
                while place and best[place - 1] < stored[k]:
                    best[place], own[place] = best[place - 1], own[place - 1]
                    place -= 1
                best[place], own[place] = stored[k], indices[indptr[feature] + k]
                if n == len(own):
                    bar = best[-1]
        rank = 0
        for k in range(len(stored)):
            rank += stored[k] >= bar
        for place in range(len(own) - 1, -1, -1):
            if place + 1 < len(own) and best[place] > best[place + 1]:
                rank = place + 1
            own_ranks[place] = rank


@kernel
def _passed_by(values: Float32s, n: int) -> np.float32:
    """A bar that at least `n` values pass, and few more. Counting is SIMD work, unlike sorting."""
    bar, low, high = np.float32(-np.inf), np.float32(0), values[0]
    if len(values) <= n:
        return bar
    for k in range(0, len(values), max(len(values) // n, 1)):
        high = max(high, values[k])
    high *= np.float32(2)
    for _ in range(_HALVINGS):
        middle, above = (low + high) / np.float32(2), np.int32(0)
        for k in range(len(values)):
            above = np.int32(above + (values[k] > middle))
        if above >= n:
            bar = low = middle
        else:
            high = middle
    return bar
