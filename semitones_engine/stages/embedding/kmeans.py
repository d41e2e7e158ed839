"""k-means centres, for spreading references and landmarks over an embedding."""

import numpy as np
from scipy import sparse

from semitones_engine.spec.arrays import Float32s, Floats, Int64s
from semitones_engine.stages.embedding.neighbours import nearest

_ROUNDS = 8
_SAMPLE = 20_000
_FARTHEST_EVERY = 4
"""Every so many seeds, the farthest point is taken: chance alone can miss a rare population."""


def kmeans_centres(points: Float32s, n: int, *, seed: int) -> Float32s:
    """`n` centres: k-means++ seeding, then Lloyd's rounds, on a sample if there are many points."""
    rng = np.random.default_rng(seed)
    if len(points) > _SAMPLE:
        points = points[rng.choice(len(points), _SAMPLE, replace=False)]
    centres = points[_seeds(points, n, rng)]
    for _ in range(_ROUNDS):
        sums, sizes = group_sums(points, nearest(points, centres, 1)[:, 0].astype(np.int64), n)
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return centres


def group_sums(rows: Floats, group: Int64s, n_groups: int) -> tuple[Floats, Int64s]:
    """Each group's sum of rows, and its size."""
    members = sparse.csc_array(
        (np.ones(len(rows), rows.dtype), group, np.arange(len(rows) + 1)), (n_groups, len(rows))
    )
    return members @ rows, np.bincount(group, minlength=n_groups)


def _seeds(points: Float32s, n: int, rng: np.random.Generator) -> list[int]:
    squares = np.square(points).sum(axis=1)
    gaps = np.full(len(points), np.inf, np.float32)
    seeds = [int(rng.integers(len(points)))]
    while len(seeds) < n:
        to_latest = squares + squares[seeds[-1]] - 2 * (points @ points[seeds[-1]])
        np.minimum(gaps, np.maximum(to_latest, 0), out=gaps)
        if len(seeds) % _FARTHEST_EVERY:
            odds = np.cumsum(gaps, dtype=np.float64)
            seeds.append(int(np.searchsorted(odds, rng.random() * odds[-1])))
        else:
            seeds.append(int(gaps.argmax()))
    return seeds
