"""Groups of cells that are like each other and stand apart from the next most like them."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import run_each
from semitones_engine.spec.arrays import Float32s, Float64s, Floats, Int64s
from semitones_engine.stages.embedding.neighbours import nearest
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.rare.partners import Profiles
from semitones_engine.stages.rare.signatures import highest, signature_scores

CUT_SIZE = 40
"""A group of just this size was cut short, and did not end at an edge."""
_SIZES = np.arange(3, CUT_SIZE + 1)
_POOL = 80
_FEWEST_NEXT = 12
_STARTS = 64
_MOST_VISITS = 200_000_000
"""Beyond this much work, only every so many cells look for partners."""
_EMBEDDING_WEIGHT = 0.4
_SIZE_POWER = 0.4
"""A gap counts for more around more cells, since chance makes it less often."""
_NOISE = 7
"""Over the root of the number of features: a gap that data without structure does not reach."""
_FEWEST_SHARED = 6
_NEARLY_ALL, _BEYOND_SAMPLES = 0.9, 0.3
"""A group with this share in half of the samples needs this strength."""
_SAME_GROUP = 0.35
_MANY_CELLS = 15_000
"""From here on, a population can be too large for the extremes and too small for the embedding."""
_GROWN_STARTS = 12
_LARGEST_SHARE = 0.005
_CLEAR_GAP = 0.3


@dataclass(frozen=True)
class Group:
    cells: Int64s
    """The most typical first."""
    strength: float


@dataclass(frozen=True)
class RareGroups:
    """What some features, and an embedding built from them, tell of rare populations."""

    columns: Columns
    profiles: Profiles
    points: Float32s

    def find(self, most: int, sample: Int64s | None) -> list[Int64s]:
        """At most so many groups, the strongest first. None where the data has no structure."""
        extremes = self.profiles.extremes
        visits = int(np.square(np.diff(extremes.feature_starts), dtype=np.int64).sum())
        seeds = np.flatnonzero(np.diff(extremes.cell_starts) > 2)[:: visits // _MOST_VISITS + 1]
        partners, cosines = self.profiles.partners(seeds, 16)
        starts = np.column_stack([seeds, partners[:, :4]])
        # In a tight group, the first partners are much more like a cell than the later ones are.
        tight = _apart(starts, cosines[:, :3].mean(axis=1) - cosines[:, -1], _STARTS)
        groups = [self._tightest(pool) for pool in self._pools(tight[:, 0])]
        if self.columns.n_cells > _MANY_CELLS:
            broad = _apart(starts, cosines.mean(axis=1), _GROWN_STARTS)
            groups += run_each(self._grown, list(broad))
        if sample is not None:
            groups = [group for group in groups if not _owed_to_samples(group, sample)]
        found: list[Int64s] = []
        for group in sorted(groups, key=lambda group: -group.strength):
            if group.strength and not any(_overlap(group.cells, other) for other in found):
                found.append(group.cells)
        return found[:most]

    def around(self, cells: Int64s, sizes: Int64s) -> list[Int64s]:
        """For each cell, its group of so many, from nothing but these features."""
        groups = []
        for pool, size in zip(self._pools(cells), sizes, strict=True):
            scores = None
            if self.columns.n_cells > _MANY_CELLS and size > _FEWEST_NEXT:
                scores = signature_scores(self.columns[self.profiles.allowed], pool[:5])
            if scores is None:
                groups.append(_ordered(pool, np.add(*self._likeness(pool)))[0][:size])
            else:
                groups.append(highest(scores, size))
        return groups

    def _pools(self, cells: Int64s) -> list[Int64s]:
        """Each cell, followed by its partners and its neighbours in the embedding."""
        partners, _ = self.profiles.partners(cells, _POOL - 1)
        neighbours = nearest(self.points[cells], self.points, min(_POOL // 2, len(self.points)))
        rows = np.column_stack([cells, partners, neighbours]).tolist()
        return [np.array([cell for cell in dict.fromkeys(row) if cell >= 0]) for row in rows]

    def _likeness(self, pool: Int64s) -> tuple[Floats, Floats]:
        """Of each two cells: by their extremes, and by the embedding."""
        points = self.points[pool]
        return self.profiles.likeness(pool), _EMBEDDING_WEIGHT * points @ points.T

    def _tightest(self, pool: Int64s) -> Group:
        by_extremes, by_embedding = self._likeness(pool)
        cells, order = _ordered(pool, by_extremes + by_embedding)
        own = _gaps(by_extremes[order][:, order])
        # Noise has tight groups in any embedding, so that can rank a group but not vouch for it.
        vouched = own > _NOISE / np.sqrt(np.count_nonzero(self.profiles.allowed))
        if not vouched.any():
            return Group(cells, 0)
        strengths = np.where(vouched, own + _gaps(by_embedding[order][:, order]), 0)
        cells = cells[: _SIZES[strengths.argmax()]]
        # Nor can a few features: among very many cells, some will share them by chance.
        n_shared = self.profiles.n_shared(cells, max(len(cells) // 3, _SIZES[0]))
        return Group(cells, max(strengths.max(), 0) if n_shared >= _FEWEST_SHARED else 0)

    def _grown(self, cells: Int64s) -> Group:
        scores = signature_scores(self.columns, cells[cells >= 0])
        if scores is None:
            return Group(cells, 0)
        sizes = np.arange(_SIZES[0], int(len(scores) * _LARGEST_SHARE))
        best_first = highest(scores, 2 * sizes[-1])
        sums = np.append(0, np.cumsum(scores[best_first], dtype=np.float64))
        gaps = (2 * sums[sizes] - sums[2 * sizes]) / sizes
        size, gap = sizes[gaps.argmax()], gaps.max()
        is_clear = gap >= _CLEAR_GAP and size > _SIZES[-1]
        return Group(best_first[:size], is_clear * gap * size**_SIZE_POWER)


def _apart(starts: Int64s, promise: Floats, most: int) -> Int64s:
    """The most promising rows of cells, without those that share two cells with earlier ones."""
    kept: list[int] = []
    taken: set[int] = set()
    for row in np.argsort(-promise, kind="stable"):
        if len(taken & (cells := set(starts[row, :4].tolist()))) < 2:
            kept.append(row)
            taken |= cells
        if len(kept) == most:
            break
    return starts[kept]


def _ordered(pool: Int64s, likeness: Floats) -> tuple[Int64s, Int64s]:
    """The pool's cells by their likeness to the first, and their former places."""
    order = np.append(0, 1 + np.argsort(-likeness[0, 1:], kind="stable"))[:_POOL]
    return pool[order], order


def _gaps(likeness: Floats) -> Float64s:
    """For each size: the first cells' mean likeness, less theirs to the next cells, weighted."""
    square = np.zeros((_POOL + 1, _POOL + 1))
    square[1 : len(likeness) + 1, 1 : len(likeness) + 1] = likeness
    np.fill_diagonal(square, 0)
    sums, ends = square.cumsum(axis=0).cumsum(axis=1), _SIZES + np.maximum(_SIZES, _FEWEST_NEXT)
    inside = sums[_SIZES, _SIZES] / (_SIZES * (_SIZES - 1))
    outside = (sums[_SIZES, ends] - sums[_SIZES, _SIZES]) / (_SIZES * (ends - _SIZES))
    return np.where(len(likeness) >= _SIZES, (inside - outside) * _SIZES**_SIZE_POWER, 0)


def _owed_to_samples(group: Group, sample: Int64s) -> bool:
    """The values are not integrated, so the genes of a donor or a treatment make weak groups."""
    held = np.sort(np.bincount(sample[group.cells], minlength=sample.max() + 1))[::-1]
    in_few = held[: len(held) // 2].sum() >= _NEARLY_ALL * len(group.cells)
    return bool(in_few and group.strength < _BEYOND_SAMPLES)


def _overlap(cells: Int64s, others: Int64s) -> bool:
    shared = len(np.intersect1d(cells, others))
    return shared >= _SAME_GROUP * (len(cells) + len(others) - shared)
