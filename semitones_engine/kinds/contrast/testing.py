"""The calibrated test among the cells of a contrast, cross-fitted.

The choice of those cells follows the features as much as the sides do, so each fold makes its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from semitones_engine.kinds.contrast.spec import MIN_CELLS
from semitones_engine.kinds.contrast.splits import Split, Splitter
from semitones_engine.runtime.progress import parts
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.stages.cross_fitting import Fold
from semitones_engine.stages.matrix.columns import columns_of
from semitones_engine.stages.matrix.preparation import Prepared, statuses
from semitones_engine.stages.matrix.slicing import take_cells
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.significance.calibrated import calibrated_test
from semitones_engine.stages.significance.design import design_of
from semitones_engine.stages.significance.tails import Tails


@dataclass(frozen=True)
class HeldOut:
    """One fold's test of one split."""

    features: Int64s
    """Rows of the matrix."""
    tails: Tails


def held_out_tests(
    pipeline: Pipeline, splitters: Sequence[Splitter], folds: Iterable[tuple[Fold, Float32s]]
) -> list[list[HeldOut]]:
    """For each splitter, the tests of `folds` with memberships that they did not help build."""
    tests: list[list[HeldOut]] = [[] for _ in splitters]
    for fold, members in folds:
        rows = pipeline.columns.index[fold.tested]
        for own, splitter in parts(list(zip(tests, splitters, strict=True))):
            split = splitter(members)
            tails = Tails(*np.zeros((2, split.shares.shape[1], len(rows)), np.float32))
            if len(split.shares) >= 2 * MIN_CELLS:
                prepared = narrowed(pipeline, split, rows)
                part, tested = _test(pipeline, prepared, split), prepared.status[rows] == 0
                tails.z[:, tested], tails.neg_log10_p[:, tested] = part.z, part.neg_log10_p
            own.append(HeldOut(rows, tails))
    return tests


def narrowed(pipeline: Pipeline, split: Split, rows: Int64s) -> Prepared:
    """The values of the features `rows` in the split's cells. Those that vary there are scored."""
    prepared = pipeline.prepared
    columns = columns_of(take_cells(prepared.columns.entries, split.cells, rows))
    status = statuses(columns, pipeline.options.matrix.min_cells)
    return replace(
        prepared,
        columns=columns[rows[status[rows] == 0]],
        status=np.where(prepared.status, prepared.status, status),
        cell_index=prepared.cell_index[split.cells],
        depth=prepared.depth[split.cells],
    )


def contrast_test(
    pipeline: Pipeline,
    prepared: Prepared,
    split: Split,
    covariance: Float32s,
    held_out: Sequence[HeldOut],
) -> Tails:
    """The weaker of two tests, and nothing where they point against the `covariance`.

    The sides as given may have been found from a feature's noise, and the held-out ones may have
    strayed to other cells. A marker must hold in both.
    """
    tails = _test(pipeline, prepared, split)
    contradicted = tails.z * covariance <= 0
    tails.z[contradicted] = tails.neg_log10_p[contradicted] = 0
    for fold in held_out:
        _, here, there = np.intersect1d(prepared.columns.index, fold.features, return_indices=True)
        own = Tails(tails.z[:, here], tails.neg_log10_p[:, here])
        weaker = own.weaker(Tails(fold.tails.z[:, there], fold.tails.neg_log10_p[:, there]))
        tails.z[:, here], tails.neg_log10_p[:, here] = weaker.z, weaker.neg_log10_p
    return tails


def _test(pipeline: Pipeline, prepared: Prepared, split: Split) -> Tails:
    design = design_of(prepared, pipeline.options.testing)
    return calibrated_test(prepared.columns, split.shares, design)
