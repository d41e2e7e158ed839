"""The calibrated test: exact tails of a shuffle that holds depth and covariates fixed."""

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Float64s, Floats
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.matrix.lanes import MAX_WIDTH
from semitones_engine.stages.matrix.products import feature_sums
from semitones_engine.stages.significance import cumulants, saddlepoint
from semitones_engine.stages.significance.design import Design
from semitones_engine.stages.significance.tails import Tails, normal_tail

_NOTHING_LEFT = 1e-5
"""Residuals below this share of the similarities are rounding: the covariates explain it all."""


def calibrated_test(columns: Columns, similarities: Floats, design: Design) -> Tails:
    """Test each feature against each neighbourhood (cells x references) that it did not help build.

    With no covariates z is the correlation x sqrt(N - 1). The p-value does not assume that z is
    normal, which it is not for a sparse feature or a small neighbourhood.
    """
    shape = (similarities.shape[1], len(columns))
    tails = Tails(np.empty(shape, np.float32), np.empty(shape, np.float32))
    for first in range(0, shape[0], MAX_WIDTH):
        panel = slice(first, first + MAX_WIDTH)
        out = Tails(tails.z[panel], tails.neg_log10_p[panel])
        _test_panel(columns, similarities[:, panel], design, out)
    return tails


def directions(columns: Columns, similarities: Floats, design: Design) -> Bools:
    """References x features: whether the test's z would be positive."""
    residuals = _residuals(similarities, design)
    return feature_sums(columns.entries, residuals.T, features=columns.index).T > 0


def _test_panel(columns: Columns, similarities: Floats, design: Design, out: Tails) -> None:
    residuals = _residuals(similarities, design)
    tables, variances = _tabulated(residuals, design)
    entries, sizes = columns.entries, np.bincount(design.stratum)
    statistics = feature_sums(entries, residuals.T, features=columns.index)

    def test(first: int, last: int) -> None:
        out.z[:, first:last], deviates = saddlepoint.deviates(
            entries.indptr, entries.indices, entries.values, columns.index[first:last],
            design.stratum, sizes, statistics[first:last], tables, variances,
        )  # fmt: skip
        out.neg_log10_p[:, first:last] = normal_tail(deviates)

    run_blocks(test, len(columns), block=256)


def _residuals(similarities: Floats, design: Design) -> Float32s:
    """References x cells, scaled into [-1, 1]."""
    residuals = np.zeros(similarities.shape[::-1], np.float32)

    def fill(first: int, last: int) -> None:
        block = np.array(similarities[:, first:last], np.float64)
        for i, residual in enumerate(design.residuals(block).T):
            if (reach := np.abs(residual).max()) > _NOTHING_LEFT * np.abs(block[:, i]).max():
                residuals[first + i] = residual / reach

    run_blocks(fill, len(residuals), block=4)
    return residuals


def _tabulated(residuals: Float32s, design: Design) -> tuple[Float64s, Float64s]:
    tables = np.empty((len(residuals), design.n_strata, len(cumulants.NODES), 4))
    variances = np.empty(tables.shape[:2])

    def fill(reference: int, _: int) -> None:
        cumulants.tabulate(
            residuals[reference], design.stratum, tables[reference], variances[reference]
        )

    run_blocks(fill, len(residuals), block=1)
    return tables, variances
