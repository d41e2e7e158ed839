"""The engine's sparse product, against SciPy's."""

import numpy as np
from scipy import sparse

from benchmarks.speed import data
from benchmarks.speed.harness import (
    scratch,
    warm_median,
)
from semitones_engine import find_markers
from semitones_engine.runtime.parallel import runtime
from semitones_engine.stages.matrix.columns import columns_of
from semitones_engine.stages.scoring import score


def against_scipy():
    """Scores of 35,000 cells x 20,000 genes at 75 references, moments included on both sides."""
    with scratch() as folder:
        pipeline = _pipeline(data.write_h5ad(folder / "cells.h5ad", 35_000, 20_000, 1550), 75)
        entries, similarities = pipeline.columns.entries, pipeline.similarities
        arrays = (entries.values, entries.indices, entries.indptr.astype(np.int32))
        by_feature = sparse.csc_array(arrays, (entries.n_cells, entries.n_features), copy=True)

        def ours():
            with runtime():
                columns = columns_of(entries)
                return score(columns[columns.varies], similarities)

        def theirs(matrix):
            mean = matrix.mean(axis=0)
            sd = np.sqrt(matrix.power(2).mean(axis=0) - mean**2)
            sums = matrix.T @ (similarities - similarities.mean(axis=0))
            return (sums[sd > 0] / (entries.n_cells * sd[sd > 0, None])).T

        np.testing.assert_allclose(ours(), theirs(by_feature), atol=1e-3 * np.abs(ours()).max())
        layouts = (by_feature, by_feature.tocsr())
        scipy = min(warm_median(lambda matrix=matrix: theirs(matrix)) for matrix in layouts)
        engine = warm_median(ours)
        yield {
            "non-zeros": by_feature.nnz,
            "ours, s": engine,
            "SciPy, s": scipy,
            "ratio": scipy / engine,
        }


def _pipeline(h5ad, n_references):
    return find_markers(h5ad, until="selection", selection={"n_references": n_references}).pipeline
