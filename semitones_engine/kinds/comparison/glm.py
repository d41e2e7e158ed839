"""Negative binomial regression with a log link, for many features at once.

Arrays are samples x features. A count with mean m has the variance m + dispersion x m^2.
"""

from dataclasses import dataclass

import numpy as np

from semitones_engine.kinds.comparison.design import Design
from semitones_engine.spec.arrays import Float32s, Float64s

_MAX_ITERATIONS = 30
_MAX_STEP = 1.5
"""In log means. Newton's method on this likelihood can oscillate with steps beyond about 2."""
_CONVERGED = 0.05
"""Convergence is quadratic, so a step this small leaves an error of about 0.001."""


@dataclass(frozen=True)
class Fit:
    means: Float32s
    coefficients: Float32s
    """The design's columns x features, in natural logarithms."""


class _WeightedDesign:
    """Least squares with each feature's own weights.

    The blocks' intercepts are removed by centring within blocks, so 50 donors cost no more
    unknowns than 2 do.
    """

    def __init__(self, design: Design, weights: Float32s) -> None:
        self._block, self._indicators, self._weights = design.block, design.indicators, weights
        self._block_weights = self._indicators @ weights
        columns = design.columns.T[:, :, None].astype(np.float32)
        self._columns = columns - self._block_means(columns * weights)
        gram = np.einsum("psf,qsf->fpq", self._columns * weights, self._columns)
        n = len(columns)
        inverse = 1 / gram if n == 1 else np.linalg.inv(gram.astype(np.float64) + 1e-9 * np.eye(n))
        self._inverse = np.ascontiguousarray(inverse.transpose(1, 2, 0), np.float32)

    def solve(self, weighted: Float32s) -> tuple[Float32s, Float32s]:
        """The fitted values and the coefficients, given weights x response."""
        moments = np.einsum("psf,sf->pf", self._columns, weighted)
        coefficients = np.einsum("pqf,qf->pf", self._inverse, moments)
        fitted = self._block_means(weighted) + np.einsum("psf,pf->sf", self._columns, coefficients)
        return fitted, coefficients

    def leverages(self) -> Float32s:
        solved = np.einsum("pqf,qsf->psf", self._inverse, self._columns)
        spread = np.einsum("psf,psf->sf", self._columns, solved)
        return np.asarray(self._weights * (spread + 1 / self._block_weights[self._block]))

    def _block_means(self, weighted: Float32s) -> Float32s:
        return np.take(self._indicators @ weighted / self._block_weights, self._block, axis=-2)


def fit(counts: Float32s, design: Design, sizes: Float32s, dispersion: Float32s) -> Fit:
    """Maximum likelihood for log mean = log size + the design. Counts must be above 0.

    `sizes` and `dispersion` are samples x 1.
    """
    means = (counts + sizes * (counts.sum(axis=0) / sizes.sum())) / 2
    weights = means / (1 + dispersion * means)
    response = np.log(means / sizes) + counts / means - 1
    log_rates, coefficients = _WeightedDesign(design, weights).solve(weights * response)
    means = sizes * np.exp(log_rates)

    moving, y, m = np.arange(counts.shape[1]), counts, means
    for _ in range(_MAX_ITERATIONS):
        inflation = 1 + dispersion * m
        curvature = m * (1 + dispersion * y) / (inflation * inflation)
        step, change = _WeightedDesign(design, curvature).solve((y - m) / inflation)
        longest = np.abs(step).max(axis=0)
        damping = _MAX_STEP / np.maximum(longest, _MAX_STEP)
        m = m * np.exp(step * damping)
        means[:, moving] = m
        coefficients[:, moving] += change * damping
        unsettled = np.flatnonzero(longest > _CONVERGED)
        if not len(unsettled):
            break
        moving, y, m = moving[unsettled], y.take(unsettled, axis=1), m.take(unsettled, axis=1)
    return Fit(means, coefficients)


def leverages(means: Float32s, design: Design, dispersion: Float32s) -> Float32s:
    """How much of a degree of freedom the fit takes from each count."""
    weights = np.asarray(means / (1 + dispersion * means), np.float32)
    return _WeightedDesign(design, weights).leverages()


def unit_deviances(counts: Float32s, means: Float32s, dispersion: Float32s) -> Float64s:
    """Twice the log-likelihood that each count loses under `means`."""
    # The two terms nearly cancel for large counts, which float32 would not survive.
    y, shape = counts.astype(np.float64), 1 / dispersion.astype(np.float64)
    halves = y * np.log(y / means) - (y + shape) * np.log((y + shape) / (means + shape))
    return np.asarray(2 * np.maximum(halves, 0))
