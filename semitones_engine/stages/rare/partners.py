"""How alike cells are in what they are highest in, and for a cell, the few most like it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Int32s, Int64s
from semitones_engine.stages.rare.extremes import Extremes

Lists = tuple[Int32s, Int32s, Float32s]
"""The `indptr`, `indices` and `data` of a sparse matrix."""

_UNSHARED = 40
"""Added to each cell's squared length, so that one feature in common does not make cells alike."""


@dataclass(frozen=True)
class Profiles:
    """The extremes of the `allowed` features. Likeness is the cosine of two cells' weights."""

    extremes: Extremes
    allowed: Bools

    def partners(self, cells: Int64s, k: int) -> tuple[Int32s, Float32s]:
        """Cells x `k` others, the most alike first, and their likeness. -1 if there are no more."""
        own, scale = self.extremes, self._scale
        by_feature = own.feature_starts, own.cells, own.weights
        found, best = np.full((len(cells), k), -1, np.int32), np.zeros((len(cells), k), np.float32)

        def search(first: int, last: int) -> None:
            part = cells[first:last], found[first:last], best[first:last]
            _search(by_feature, self._by_cell, self.allowed, scale, *part)

        run_blocks(search, len(cells), block=len(cells) // 8 + 1)
        return found, best * scale[cells, None]

    def likeness(self, cells: Int64s) -> Float32s:
        """Of each two of these cells."""
        scale = self._scale[cells]
        return _products(self._by_cell, self.allowed, cells) * scale * scale[:, None]

    def n_shared(self, cells: Int64s, fewest: int) -> int:
        """The number of features that at least so many of these cells are extreme in."""
        starts, features, _ = self._by_cell
        named = np.concatenate([features[starts[cell] : starts[cell + 1]] for cell in cells])
        return int(np.sum(np.unique(named[self.allowed[named]], return_counts=True)[1] >= fewest))

    @property
    def _by_cell(self) -> Lists:
        return self.extremes.cell_starts, self.extremes.features, self.extremes.cell_weights

    @cached_property
    def _scale(self) -> Float32s:
        starts, features, weights = self._by_cell
        shape = (len(starts) - 1, len(self.allowed))
        squares = sparse.csr_array((weights**2, features, starts), shape) @ self.allowed
        return np.asarray(1 / np.sqrt(squares + _UNSHARED), np.float32)


@kernel
def _search(
    by_feature: Lists,
    by_cell: Lists,
    allowed: Bools,
    scale: Float32s,
    seeds: Int64s,
    found: Int32s,
    best: Float32s,
) -> None:
    (feature_starts, cells, weights), (cell_starts, features, own) = by_feature, by_cell
    shared = np.zeros(len(scale), np.float32)
    met = np.empty(len(shared) + 1, np.uint32)
    for i, seed in enumerate(seeds):
        n_met = 0
        for k in range(cell_starts[seed], cell_starts[seed + 1]):
            if not allowed[features[k]]:
                continue
            first, last = feature_starts[features[k]], feature_starts[features[k] + 1]
            weight = own[k]
            for at in range(np.uint64(first), np.uint64(last)):
                cell = np.uint32(cells[at])
                before = shared[cell]
                shared[cell] = before + (weight * weights[at] + np.float32(1e-9))
                met[np.uint64(n_met)] = cell
                n_met += before == 0
        shared[seed], bar = 0, np.float32(0)
        for cell in met[:n_met]:
            likeness, shared[cell] = shared[cell] * scale[cell], 0
            if likeness > bar:
                place = best.shape[1] - 1
                while place and best[i, place - 1] < likeness:
                    best[i, place], found[i, place] = best[i, place - 1], found[i, place - 1]
                    place -= 1
                best[i, place], found[i, place] = likeness, cell
                bar = best[i, -1]


@kernel
def _products(by_cell: Lists, allowed: Bools, cells: Int64s) -> Float32s:
    """Of each two different cells' weights. Each entry is chained to its feature's last one."""
    starts, features, weights = by_cell
    room = 1
    for cell in cells:
        room += starts[cell + 1] - starts[cell]
    latest, earlier = np.zeros(len(allowed), np.uint32), np.empty(room, np.uint32)
    owners, held = np.empty(room, np.uint32), np.empty(room, np.float32)
    products, n = np.zeros((len(cells), len(cells)), np.float32), 1
    for i, cell in enumerate(cells):
        for k in range(starts[cell], starts[cell + 1]):
            if allowed[features[k]]:
                entry = earlier[n] = latest[features[k]]
                latest[features[k]], owners[n], held[n], n = n, i, weights[k], n + 1
                while entry:
                    products[i, owners[entry]] += weights[k] * held[entry]
                    entry = earlier[entry]
        for j in range(i):
            products[j, i] = products[i, j]
    return products
