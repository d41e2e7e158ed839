"""What counts as a pattern: variation over the cells that depth and covariates do not explain."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Float32s, Float64s, Floats
from semitones_engine.stages.significance.design import Design

_REPEATED = 1e-4
"""A direction with less of the predictors' variance than this repeats the others."""


@dataclass(frozen=True)
class Patterns:
    basis: Float32s
    """Cells x uncorrelated directions of variance 1, which span the neighbourhoods and the axes."""
    design: Design
    smooth: bool
    """Whether a pattern must lie in the basis, as on a tissue, where only places count."""

    @classmethod
    def of(
        cls, similarities: Floats, coordinates: Floats, design: Design, *, smooth: bool
    ) -> "Patterns":
        predictors = np.hstack([_adjusted(own, design) for own in (similarities, coordinates)])
        predictors /= np.maximum(predictors.std(axis=0), 1e-12)
        variances, axes = np.linalg.eigh(mean_products(predictors, predictors))
        distinct = variances > _REPEATED
        whitening = axes[:, distinct] / np.sqrt(variances[distinct])
        return cls(predictors @ whitening.astype(np.float32), design, smooth)

    def within(self, values: Floats) -> Float32s:
        """The pattern in each column of cells x k."""
        if self.smooth:
            return self.basis @ mean_products(self.basis, values).astype(np.float32)
        return _adjusted(values, self.design)

    @property
    def noise_share(self) -> float:
        """How much of the variance of noise is left in its pattern."""
        return self.basis.shape[1] / len(self.basis) if self.smooth else 1.0


def mean_products(left: Floats, right: Floats) -> Float64s:
    """left' right / cells, summed in double precision."""

    def part(first: int, last: int) -> Float64s:
        return np.asarray(left[first:last].T.astype(np.float64) @ right[first:last])

    return np.asarray(np.sum(run_blocks(part, len(left), block=2**15), axis=0) / len(left))


def _adjusted(values: Floats, design: Design) -> Float32s:
    residuals = np.empty(values.shape, np.float32)

    def fill(first: int, last: int) -> None:
        residuals[:, first:last] = design.residuals(values[:, first:last])

    run_blocks(fill, values.shape[1], block=16)
    return residuals
