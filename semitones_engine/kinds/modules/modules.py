"""Features assigned to modules, and what follows from an assignment."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.spec.arrays import Bools, Float32s, Float64s, Floats, Int64s
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.matrix.products import cell_sums
from semitones_engine.stages.merging import merge_closest

NO_MODULE = -1


@dataclass(frozen=True)
class Modules:
    module: Int64s
    """Each feature's module, numbered from 0 with none empty, or `NO_MODULE`."""
    weight: Float64s
    """Each feature's correlation with its module's pattern; 0 if it has no module."""

    @classmethod
    def of(cls, group: Int64s, weight: Float64s, fits: Bools, *, fewest: int) -> "Modules":
        """The groups in which `fewest` or more features fit, the strongest first."""
        group = np.where(fits, group, 0)
        sizes, strengths = np.bincount(group, fits), np.bincount(group, fits * weight**2)
        large = np.flatnonzero(sizes >= fewest)
        number = np.full(len(sizes), NO_MODULE)
        number[large[np.argsort(-strengths[large], kind="stable")]] = np.arange(len(large))
        module = np.where(fits, number[group], NO_MODULE)
        return cls(module, np.where(module == NO_MODULE, 0, weight))

    @classmethod
    def none(cls, n_features: int) -> "Modules":
        return cls(np.full(n_features, NO_MODULE), np.zeros(n_features))

    def __len__(self) -> int:
        return int(self.module.max(initial=NO_MODULE)) + 1

    def members(self, module: int) -> Int64s:
        """The heaviest first."""
        own = np.flatnonzero(self.module == module)
        return own[np.argsort(-self.weight[own], kind="stable")]

    def weights(self) -> tuple[Int64s, Float64s]:
        """The features that have weight, and those x modules."""
        used = np.flatnonzero(self.weight)
        return used, self.weight[used, None] * (self.module[used, None] == np.arange(len(self)))


def weighted_sums(columns: Columns, weights: Floats) -> Float32s:
    """Cells x k: sums of the standardised features, under `weights` of features x k."""
    per_unit = weights / np.sqrt(columns.variance)[:, None]
    sums = cell_sums(columns.entries, per_unit, features=columns.index)
    sums -= (columns.mean @ per_unit).astype(np.float32)
    return sums


def merged(covariance: Float64s, max_correlation: float) -> Int64s:
    """Each pattern's group, after the most correlated sums of them are joined one by one."""
    return merge_closest(covariance, _correlation, above=max_correlation)


def _correlation(covariance: Float64s) -> Float64s:
    spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-30))
    return np.asarray(covariance / np.outer(spread, spread))
