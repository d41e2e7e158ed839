"""How much counts vary between replicates: what all features share, and what is each one's own.

The variance of a count with mean m is scale x (m + dispersion x m^2). The dispersion belongs to the
sample, and the scale to the feature (the quasi-likelihood of Lund et al. 2012).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, special

from semitones_engine.kinds.comparison import glm
from semitones_engine.kinds.comparison.design import Design
from semitones_engine.spec.arrays import Float32s, Float64s

_MIN_DISPERSION = 1e-4
_ROUNDS = 2
_FEATURES_PER_BIN = 250
_MAX_BINS = 12
_MAX_PRIOR_DF = 50
_LOG_MEANS = np.linspace(-8, 4, 241)


@dataclass(frozen=True)
class Scales:
    """For each feature, an estimate of its scale and the degrees of freedom behind that."""

    scale: Float64s
    df: Float64s


def dispersions(counts: Float32s, design: Design, sizes: Float32s, cells: Float64s) -> Float32s:
    """Samples x 1: a + b / cells, by moments. Samples differ by a, and their cells by b."""
    parts = np.column_stack([np.ones(len(cells)), 1 / cells])
    dispersion = np.full((len(cells), 1), 0.05, np.float32)
    for _ in range(_ROUNDS):
        means = glm.fit(counts, design, sizes, dispersion).means
        free = np.maximum(1 - glm.leverages(means, design, dispersion), 1e-3)
        variances = means * (1 + dispersion * means)
        squares = (counts - means) ** 2 / free
        # A few erratic features must not set the dispersion of all.
        squares = np.minimum(squares, 9 * variances * max(float(np.mean(squares / variances)), 1))
        weights = free * (means * means / variances) ** 2
        total = weights.sum(axis=1, dtype=np.float64)
        excess = (weights * (squares - means) / (means * means)).sum(axis=1) / total
        root = np.sqrt(total)
        fitted = parts @ optimize.nnls(parts * root[:, None], excess * root)[0]
        dispersion = np.maximum(fitted, _MIN_DISPERSION).astype(np.float32)[:, None]
    return dispersion


def own_scales(deviances: Float64s, means: Float32s, leverages: Float32s) -> Scales:
    """From each feature's residuals alone.

    The deviance of a count near 0 is far from a chi-square on one degree of freedom, so each is
    matched to a chi-square by its mean and variance (Chen et al. 2025).
    """
    step = _LOG_MEANS[1] - _LOG_MEANS[0]
    position = (np.log(means) - np.float32(_LOG_MEANS[0])) / np.float32(step) + 0.5
    row = position.astype(np.intp)
    factor, df = (table.take(row, mode="clip") for table in _chi_square_match())
    total_df = np.maximum((df * (1 - leverages)).sum(axis=0), 0.01)
    return Scales((factor * deviances).sum(axis=0) / total_df, total_df)


def moderated(own: Scales, abundance: Float64s, independent: float) -> Scales:
    """Each scale drawn towards those of features of like abundance (Smyth 2004).

    The prior's strength follows abundance too: rare features all vary much as Poisson counts do,
    while common ones differ widely.
    """
    half = np.maximum(own.df, 1) / 2
    logs = np.log(np.maximum(own.scale, 1e-3 * np.median(own.scale) + 1e-12))
    logs += np.log(half) - special.digamma(half)
    noise = _trigamma(half)
    n_bins = int(np.clip(len(logs) // _FEATURES_PER_BIN, 1, _MAX_BINS))
    knots = []
    for members in np.array_split(np.argsort(abundance, kind="stable"), n_bins):
        weights = 1 / noise[members]
        centre = np.average(logs[members], weights=weights)
        spread = np.average((logs[members] - centre) ** 2 - noise[members], weights=weights)
        knots.append((np.median(abundance[members]), centre, spread))
    at, centres, spreads = np.array(knots).T
    # The prior cannot know more than the other `independent` features do.
    halves = np.geomspace(
        min(_MAX_PRIOR_DF, max(own.df.mean() * (independent - 1), 0.2)) / 2, 0.1, 200
    )
    prior_half = np.interp(spreads, _trigamma(halves), halves)
    prior_logs = centres + special.digamma(prior_half) - np.log(prior_half)
    prior_df = 2 * np.interp(abundance, at, prior_half)
    prior = np.exp(np.interp(abundance, at, prior_logs))
    df = prior_df + own.df
    return Scales((prior_df * prior + own.df * own.scale) / df, df)


def _trigamma(x: Float64s) -> Float64s:
    """By its asymptotic series two steps on: within 0.01%, at a tenth of `polygamma`'s cost."""
    r = 1 / (x + 2)
    return np.asarray(
        1 / x**2 + 1 / (x + 1) ** 2 + r * (1 + r * (1 / 2 + r * (1 / 6 - r * r / 30)))
    )


@cache
def _chi_square_match() -> tuple[Float64s, Float64s]:
    """For each of `_LOG_MEANS`: factor x a Poisson count's deviance is like a chi-square on df."""
    means, counts = np.exp(_LOG_MEANS), np.arange(200.0)[:, None]
    chances = np.exp(counts * _LOG_MEANS - means - special.gammaln(counts + 1))
    deviances = 2 * special.kl_div(counts, means)
    mean = (chances * deviances).sum(axis=0)
    variance = (chances * (deviances - mean) ** 2).sum(axis=0)
    return 2 * mean / variance, 2 * mean**2 / variance
