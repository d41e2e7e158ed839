"""Which features change between conditions, within one neighbourhood."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.kinds.comparison.count_model import CountModel, Effects
from semitones_engine.kinds.comparison.design import MIN_REPLICATES, Design
from semitones_engine.kinds.comparison.pseudobulk import Sums
from semitones_engine.spec.arrays import Float32s, Float64s, Int64s

MIN_COUNT = 10
"""A feature with fewer counts in all samples together could show nothing."""
_DETECTED = 0.5
_SIZE_FEATURES = 1000
_SIZE_ROUNDS = 4
_SIZE_DISPERSION = 0.05
"""Keeps the few commonest features from deciding a sample's size."""


@dataclass(frozen=True)
class Changes:
    features: Int64s
    """The columns of the counts that were tested."""
    levels: Int64s
    mean_count: Float64s
    effects: Effects


def changes_in(sums: Sums, design: Design) -> Changes | None:
    """Test each feature that has enough counts. None if too few have."""
    counts = sums.counts[design.samples]
    totals = counts.sum(axis=0, dtype=np.float64)
    # Blind to the condition, so that choosing features does not bias their tests.
    seen = np.count_nonzero(counts >= _DETECTED, axis=0) >= MIN_REPLICATES
    features = np.flatnonzero((totals >= MIN_COUNT) & seen)
    if len(features) < 2:
        return None
    used = sums.take(design.samples, features)
    sizes = size_factors(used.counts)
    model = CountModel(
        used.counts, design, sizes, used.cells, sampling_variance=used.sampling_variance()
    )
    p = np.array([model.p_values(column) for column in range(len(design.levels))])
    effects = Effects(model.log_fold_change / np.log(2), p)
    return Changes(features, design.levels, totals[features] / len(counts), effects)


def size_factors(counts: Float32s) -> Float64s:
    """Each sample's depth, as told by the features that keep step with each other.

    A total would pass one feature's rise off as all others' fall, and a median of ratios fails
    where most counts are 0. Here each feature's counts are weighted by mean / variance.
    """
    commonest = np.argsort(-counts.sum(axis=0), kind="stable")[:_SIZE_FEATURES]
    y = counts.take(commonest, axis=1).astype(np.float64)
    totals, weights = y.sum(axis=0), np.ones(len(commonest))

    def shares() -> Float64s:
        sizes = y @ weights
        sizes = np.maximum(sizes, 1e-6 * sizes.max())
        return np.asarray(sizes / sizes.sum())

    for _ in range(_SIZE_ROUNDS):
        expected = shares()[:, None] * totals
        inflation = ((y - expected) ** 2 / expected).sum(axis=0) / (len(y) - 1)
        weights = 1 / np.maximum(inflation, 1 + _SIZE_DISPERSION * totals / len(y))
    return shares()
