"""The calibrated test: exact tails of a shuffle that holds depth and covariates fixed."""

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Floats
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.matrix.lanes import MAX_WIDTH
from semitones_engine.stages.matrix.products import feature_sums
from semitones_engine.stages.significance import saddlepoint
from semitones_engine.stages.significance.design import Design
from semitones_engine.stages.significance.residuals import residuals_of
from semitones_engine.stages.significance.tails import Tails, normal_tail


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


def _test_panel(columns: Columns, similarities: Floats, design: Design, out: Tails) -> None:
    entries, left = columns.entries, residuals_of(similarities, design)
    statistics = feature_sums(entries, left.values, features=columns.index)

    def test(first: int, last: int) -> None:
        own = slice(first, last)
        out.z[:, own], deviates = saddlepoint.deviates(
            entries.indptr, entries.indices, entries.values, columns.index[own], design.stratum,
            design.sizes, statistics[own, : len(left.scale)] * left.scale, left.tables,
            left.moments, left.blur,
        )  # fmt: skip
        out.neg_log10_p[:, own] = normal_tail(deviates)

    run_blocks(test, len(columns), block=256)
