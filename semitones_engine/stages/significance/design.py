"""What the calibrated test holds fixed: depth and the covariates.

Cells are shuffled only within strata of like depth and equal categories, so a feature may differ
between strata in mean, in spread or in anything else. Each stratum's own trends are removed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semitones_engine.spec.arrays import Float64s, Floats, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import TestingOptions
from semitones_engine.spec.planning import require_groups
from semitones_engine.stages.embedding.kmeans import group_sums
from semitones_engine.stages.matrix.cell_columns import groups_of, is_grouping, numbers_of
from semitones_engine.stages.matrix.preparation import Prepared

_DEPTH_STRATA = 4
_MIN_STRATUM = 100
_FEWEST_ALIKE = 5
_MAX_STRATA = 64
"""Depth splits categories no further than this, as the test's time grows with the strata."""


@dataclass(frozen=True)
class Design:
    stratum: Int64s
    """Each cell's stratum, numbered from 0 with none empty."""
    basis: Float64s
    """Cells x regressors, the constant among them. In each stratum they are orthonormal, or 0."""

    @cached_property
    def sizes(self) -> Int64s:
        return np.bincount(self.stratum)

    @property
    def n_strata(self) -> int:
        return len(self.sizes)

    def residuals(self, values: Floats) -> Float64s:
        """Cells x columns, less each stratum's own mean and trends."""
        left = np.array(values, np.float64)
        for regressor in self.basis.T[:, :, None]:
            fit, _ = group_sums(regressor * left, self.stratum, self.n_strata)
            left -= regressor * fit[self.stratum]
        return left


def require_freedom(design: Design, covariates: Sequence[str]) -> Design:
    """The design, unless most cells have hardly another that they could be exchanged with."""
    if covariates and np.median(design.sizes[design.stratum]) < _FEWEST_ALIKE:
        raise OptionError(
            "invalid_option",
            f"{', '.join(map(repr, covariates))} splits {len(design.stratum):,} cells into "
            f"{design.n_strata:,} groups. Cells are compared only within a group, so nothing is "
            "left to test. Use a coarser column, such as the sample, in `testing.covariates` and "
            "`embedding.batch`.",
        )
    return design


def design_of(prepared: Prepared, options: TestingOptions) -> Design:
    given = [prepared.cell_column(name) for name in options.covariates]
    return design_for(
        prepared.columns.n_cells,
        depth=prepared.depth if options.adjust_depth else None,
        categories=[groups_of(column)[0] for column in given if is_grouping(column)],
        numbers=[numbers_of(column) for column in given if not is_grouping(column)],
    )


def design_for(
    n_cells: int,
    *,
    depth: Float64s | None = None,
    categories: Sequence[Int64s] = (),
    numbers: Sequence[Float64s] = (),
) -> Design:
    """With no arguments, all cells are exchangeable. Those that lack a number form a stratum."""
    stratum = np.zeros(n_cells, np.int64)
    for category in (*categories, *(~np.isfinite(column) for column in numbers)):
        stratum = _crossed(stratum, category.astype(np.int64))
        require_groups(stratum.max() + 1, "`testing.covariates`")
    regressors = [np.where(np.isfinite(column), column, 0) for column in numbers]
    if depth is not None:
        log_depth = np.log(depth) - np.log(depth).mean()
        regressors += [log_depth, log_depth**2]
        stratum = _crossed(stratum, _depth_bins(depth, stratum))
    return Design(stratum, _orthonormal(regressors, stratum))


def _crossed(first: Int64s, second: Int64s) -> Int64s:
    pairs = first * (second.max() + 1) + second
    return np.asarray((np.cumsum(np.bincount(pairs) > 0) - 1)[pairs])


def _depth_bins(depth: Float64s, category: Int64s) -> Int64s:
    """Quantiles of depth within each category. Cells of equal depth stay together."""
    most = np.clip(_MAX_STRATA // (category.max() + 1), 1, _DEPTH_STRATA)
    bins = np.zeros(len(depth), np.int64)
    for members in np.split(np.argsort(category), np.cumsum(np.bincount(category))[:-1]):
        n_bins = np.clip(len(members) // _MIN_STRATUM, 1, most)
        edges = np.quantile(depth[members], np.arange(1, n_bins) / n_bins)
        bins[members] = np.searchsorted(edges, depth[members])
    return bins


def _orthonormal(regressors: list[Float64s], stratum: Int64s) -> Float64s:
    """Gram-Schmidt in every stratum at once. What repeats there, or would use it up, becomes 0."""
    sizes = np.bincount(stratum)
    basis = [1 / np.sqrt(sizes)[stratum]]
    for number, regressor in enumerate(regressors, start=1):
        left = regressor / max(np.abs(regressor).max(), 1e-300)
        for earlier in basis * 2:  # A second round removes what rounding left.
            left = left - earlier * np.bincount(stratum, earlier * left)[stratum]
        lengths = np.sqrt(np.bincount(stratum, left**2))
        usable = (lengths > 1e-9 * np.sqrt(sizes)) & (sizes > number + 1)
        basis.append(
            left * np.divide(usable, lengths, out=np.zeros(len(sizes)), where=usable)[stratum]
        )
    return np.column_stack(basis)
