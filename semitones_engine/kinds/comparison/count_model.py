"""The test that features and abundances share: a quasi-likelihood F-test on counts per sample."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from semitones_engine.kinds.comparison import glm, variances
from semitones_engine.kinds.comparison.design import Design
from semitones_engine.spec.arrays import Float64s, Floats

_PRIOR_COUNT = 1
"""Shared among a feature's samples by size. It keeps a change finite where one side has none."""
_DISPERSION_FEATURES = 200
_VALUES_PER_BLOCK = 2**15
"""Few enough that a block's arrays stay in the cache."""


@dataclass(frozen=True)
class Effects:
    """Each the design's levels x features."""

    log2_fold_change: Float64s
    p_value: Float64s


class CountModel:
    """`counts`, samples x features, fitted to a design.

    `sizes` are the samples' relative depths and `cells` their numbers of cells. No feature's total
    is taken to vary less than its `sampling_variance`, or than a Poisson count. If the features
    overlap, they are worth as much as so many `independent` ones.
    """

    def __init__(
        self,
        counts: Floats,
        design: Design,
        sizes: Floats,
        cells: Float64s,
        *,
        sampling_variance: Float64s | float = 0,
        independent: float | None = None,
    ) -> None:
        self._design = design
        self._sizes = (sizes / sizes.mean()).astype(np.float32)[:, None]
        self._counts = counts.astype(np.float32) + self._sizes * (_PRIOR_COUNT / len(sizes))
        n_samples, n_features = counts.shape
        width = max(_VALUES_PER_BLOCK // n_samples, 1)
        self._blocks = [slice(first, first + width) for first in range(0, n_features, width)]

        totals = self._counts.sum(axis=0, dtype=np.float64)
        commonest = np.argsort(-totals, kind="stable")[:_DISPERSION_FEATURES]
        self._dispersion = variances.dispersions(
            self._counts.take(commonest, axis=1), design, self._sizes, cells
        )
        self.log_fold_change = np.empty((len(design.levels), n_features))
        self._deviance, scale, df, modelled = np.empty((4, n_features))
        for block in self._blocks:
            part = np.ascontiguousarray(self._counts[:, block])
            fit = glm.fit(part, design, self._sizes, self._dispersion)
            deviances = glm.unit_deviances(part, fit.means, self._dispersion)
            leverages = glm.leverages(fit.means, design, self._dispersion)
            own = variances.own_scales(deviances, fit.means, leverages)
            self.log_fold_change[:, block] = fit.coefficients[: len(design.levels)]
            self._deviance[block], scale[block], df[block] = deviances.sum(0), own.scale, own.df
            modelled[block] = (fit.means * (1 + self._dispersion * fit.means)).sum(axis=0)
        moderated = variances.moderated(
            variances.Scales(scale, df), np.log(totals), independent or n_features
        )
        # A few replicates can agree by luck. Their many cells tell how closely they truly could.
        least = np.maximum(totals, sampling_variance) / modelled
        self._scale, self._df = np.maximum(moderated.scale, least), moderated.df

    def p_values(self, column: int) -> Float64s:
        """Two-sided, that the log fold change of the design's level `column` is 0."""
        reduced = self._design.without(column)
        loss = np.concatenate([self._deviances(reduced, block) for block in self._blocks])
        statistic = np.maximum(loss - self._deviance, 0) / self._scale
        return np.asarray(np.maximum(special.fdtrc(1, self._df, statistic), 1e-300))

    def _deviances(self, design: Design, block: slice) -> Float64s:
        part = np.ascontiguousarray(self._counts[:, block])
        means = glm.fit(part, design, self._sizes, self._dispersion).means
        return np.asarray(glm.unit_deviances(part, means, self._dispersion).sum(axis=0))
