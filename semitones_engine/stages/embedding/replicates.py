"""Whether samples repeat the same populations, or are themselves the populations.

Sorted cells, cell lines and time points look like a strong batch effect, and removing that would
remove the answer. So it is removed only if it is minor, or if every sample is plainly a mixture.
"""

import numpy as np

from semitones_engine.spec.arrays import Float32s, Floats, Int64s
from semitones_engine.stages.embedding.harmony import harmonised
from semitones_engine.stages.embedding.kmeans import group_sums, kmeans_centres
from semitones_engine.stages.embedding.neighbours import nearest
from semitones_engine.stages.embedding.space import unit

_MINOR = 0.5
_CELLS = 5000
_NEIGHBOURS = 10
_SMALLEST_SHARE = 0.1
"""Debris and doublets, which sorted samples have in common too, make up less."""
_LEAVING_LINKS = 0.01
_SHARE_EXPLAINED = 0.25


def differ_little(points: Floats, sample: Int64s) -> bool:
    """Whether the main axis between samples has under half the variance of that within them."""
    between, within = _split(points, sample)
    return bool(_largest_variance(between) < _MINOR * _largest_variance(within))


def share_populations(components: Float32s, sample: Int64s, *, seed: int) -> bool:
    """Whether, once integrated, the samples have in common a population that stands apart.

    It stands apart if hardly any of its cells' neighbours are outside it, as a phase of the cell
    cycle or a stretch of a trajectory does not. It is common if a cell's sample says little about
    whether the cell is in it.
    """
    cells = np.random.default_rng(seed).permutation(len(sample))[:_CELLS]
    sample = np.unique(sample[cells], return_inverse=True)[1]
    points = unit(harmonised(components[cells], sample, seed=seed))
    neighbours = nearest(points, points, min(_NEIGHBOURS + 1, len(points)))[:, 1:]
    for n_groups in (2, 3, 5, 8):
        group = nearest(points, kmeans_centres(points, n_groups, seed=seed), 1)[:, 0]
        for inside in group == np.unique(group)[:, None]:
            smaller = inside if inside.mean() < 0.5 else ~inside
            if smaller.mean() < _SMALLEST_SHARE:
                continue
            explained = _split(smaller[:, None].astype(np.float64), sample)[0].var() / smaller.var()
            leaving = 1 - smaller[neighbours[smaller]].mean()
            if leaving < _LEAVING_LINKS and explained < _SHARE_EXPLAINED:
                return True
    return False


def _split(points: Floats, sample: Int64s) -> tuple[Floats, Floats]:
    """Each cell's sample's mean about the mean of all, and the cell about its sample's mean."""
    sums, sizes = group_sums(points, sample, sample.max() + 1)
    means = (sums / sizes[:, None]).astype(points.dtype)[sample]
    return means - sums.sum(axis=0) / len(points), points - means


def _largest_variance(centred: Floats) -> float:
    return float(np.linalg.eigvalsh(centred.T @ centred)[-1]) / len(centred)
