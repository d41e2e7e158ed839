"""Integration of samples by Harmony (Korsunsky et al. 2019, doi:10.1038/s41592-019-0619-0).

Cells are softly clustered, with a reward for clusters that hold every sample. Each sample's offset
in each cluster is estimated by ridge regression and subtracted, and the two steps are repeated.

The published method also moves a population that some samples lack onto its nearest relative.
Against that, the reward is bounded here, and an offset is a shift of the whole sample plus a local
part, which is damped along the axes on which the cells of one sample differ among themselves.
"""

from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.stages.embedding.kmeans import kmeans_centres
from semitones_engine.stages.embedding.space import unit

_CLUSTERS = 30
_CELLS_PER_CLUSTER = 30
_ROUNDS = 6
_SIGMA, _THETA, _RIDGE = 0.1, 2, 1
"""The paper's softness of clusters, weight of diversity and ridge penalty."""
_PSEUDO_SHARE = 0.2
"""Of a sample's expected cells in a cluster, added to those it has: this bounds the reward."""
_FITTED_CELLS, _FITTED_PER_SAMPLE = 10_000, 1000
"""The model is fitted on whichever is more."""
_BLOCK = 4096


@dataclass(frozen=True)
class _Model:
    centres: Float32s
    """Samples x clusters x dimensions: each cluster's direction in each uncorrected sample."""
    rewards: Float32s
    """Samples x clusters."""
    offsets: Float32s
    """Samples x clusters x dimensions."""


def harmonised(components: Float32s, sample: Int64s, *, seed: int) -> Float32s:
    """Cells x components, with each cell turned so that the samples' populations coincide.

    `sample` numbers the cells' samples from 0, leaving none out. A cell keeps its distance from
    the mean of all cells.
    """
    if not sample.any():
        return components
    centred = components - components.mean(axis=0, dtype=np.float64).astype(np.float32)
    points = unit(centred)
    shuffled = np.random.default_rng(seed).permutation(len(points))
    by_sample = shuffled[np.argsort(sample[shuffled], kind="stable")]
    members = np.split(by_sample, np.cumsum(np.bincount(sample))[:-1])
    most = max(_FITTED_CELLS // len(members), _FITTED_PER_SAMPLE)
    model = _fit([points[cells[:most]] for cells in members], seed)

    def correct(first: int, last: int) -> None:
        block = by_sample[first:last]
        for number in np.unique(sample[block]):
            own = points[cells := block[sample[block] == number]]
            weights = _assigned(_affinities(own, model.centres[number]), model.rewards[number])
            lengths = np.linalg.norm(centred[cells], axis=1, keepdims=True)
            centred[cells] = unit(own - weights @ model.offsets[number]) * lengths

    run_blocks(correct, len(points), block=_BLOCK)
    return np.asarray(centred)


def _fit(samples: list[Float32s], seed: int) -> _Model:
    """From the unit vectors of each sample's cells."""
    sizes = np.array([len(points) for points in samples], np.float32)
    n_clusters = int(np.clip(sizes.sum() // _CELLS_PER_CLUSTER, 1, _CLUSTERS))
    scatters = np.array([_scatter(points) for points in samples])
    within, corrected = scatters.sum(axis=0), _roughly_aligned(samples, scatters)
    centres = unit(kmeans_centres(np.vstack(corrected), n_clusters, seed=seed))
    rewards = np.ones((len(samples), n_clusters), np.float32)
    for _ in range(_ROUNDS):
        affinities = [_affinities(points, centres) for points in corrected]
        for _ in range(2):
            weights = list(map(_assigned, affinities, rewards))
            counts = np.array([own.sum(axis=0) for own in weights])
            rewards = _next_rewards(rewards, counts, sizes / sizes.sum())
        centres = unit(_sums(weights, corrected).sum(axis=0))
        means, offsets = _regress(_sums(weights, samples), counts, within)
        corrected = [unit(z - r @ w) for z, r, w in zip(samples, weights, offsets, strict=True)]
    return _Model(unit(means + offsets), rewards, offsets)


def _affinities(points: Float32s, centres: Float32s) -> Float32s:
    """exp(-squared distance / sigma), for unit vectors."""
    return np.exp((points @ centres.T - 1) * (2 / _SIGMA))


def _assigned(affinities: Float32s, rewards: Float32s) -> Float32s:
    """Cells x clusters, summing to 1 for each cell."""
    return np.asarray(affinities * rewards / (affinities @ rewards)[:, None])


def _sums(weights: list[Float32s], samples: list[Float32s]) -> Float32s:
    return np.array([own.T @ points for own, points in zip(weights, samples, strict=True)])


def _next_rewards(rewards: Float32s, counts: Float32s, shares: Float32s) -> Float32s:
    """A step towards (expected / observed)^theta, short enough for all cells to move at once."""
    expected = shares[:, None] * counts.sum(axis=0)
    pseudo = _PSEUDO_SHARE * expected + 1
    ratio = (expected + pseudo) / (counts + pseudo)
    return np.asarray((rewards * ratio) ** (_THETA / (1 + _THETA)))


def _regress(sums: Float32s, counts: Float32s, scatter: Float32s) -> tuple[Float32s, Float32s]:
    """The clusters' means and the samples' offsets from them, shrunk to each sample's shift."""
    n = counts[:, :, None] + 1e-12
    # A cluster says of a sample's shift only as much as other samples share it.
    shared = n * (1 - n / n.sum(axis=0))
    shifts = np.zeros_like(sums[:, :1])
    for _ in range(4):
        rest = sums - n * shifts
        means = (rest / (n + _RIDGE)).sum(axis=0) / (n / (n + _RIDGE)).sum(axis=0)
        offsets = shifts + (rest - n * means) / (n + _RIDGE)
        total = (shared * offsets).sum(axis=1, keepdims=True)
        shifts = total / (shared.sum(axis=1, keepdims=True) + _RIDGE)
    return means, _damped(offsets, shifts, scatter)


def _scatter(points: Float32s) -> Float32s:
    centred = points - points.mean(axis=0)
    return np.asarray(centred.T @ centred)


def _roughly_aligned(samples: list[Float32s], scatters: Float32s) -> list[Float32s]:
    """Each sample moved towards the common mean, as far as its shape is that of the others.

    Samples that lie far apart share no cluster, so the rounds alone would never join them. Shapes
    are compared by the cosine of their scatter matrices, less the part that noise gives to all.
    """
    n_dimensions = scatters.shape[1]
    noise = np.einsum("sii,jk->sjk", scatters, np.eye(n_dimensions, dtype=np.float32))
    shapes = (scatters - noise / n_dimensions).reshape(len(samples), -1)
    likeness = (unit(shapes) * unit(shapes.sum(axis=0) - shapes)).sum(axis=1).clip(0, 1)
    common = np.vstack(samples).mean(axis=0)
    return [
        unit(points - alike * (points.mean(axis=0) - common))
        for points, alike in zip(samples, likeness, strict=True)
    ]


def _damped(offsets: Float32s, shifts: Float32s, scatter: Float32s) -> Float32s:
    """The offsets, with their local part scaled by the noise's share of each axis of `scatter`.

    What varies within a sample is no effect of the sample, and a local offset along it mostly says
    that the samples hold different cells there. The median axis stands for the noise.
    """
    variances, axes = np.linalg.eigh(scatter)
    noise = max(np.median(variances), np.float32(1e-12))
    own, whole = offsets @ axes, shifts @ axes
    damped = whole + (own - whole) * (noise / np.maximum(variances, noise))
    # It may only lessen an offset, or one population's change would split those that have none.
    return np.asarray(np.clip(damped, np.minimum(own, 0), np.maximum(own, 0)) @ axes.T, np.float32)
