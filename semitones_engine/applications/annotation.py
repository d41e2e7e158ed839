"""Annotation, the method inverted: every cell is a reference, and known markers are scored.

The test is the same for features and neighbourhoods in either role. So the neighbourhoods, which
are sparse, take the features' place, and the few labels take that of the references.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from semitones_engine.analysis import Analysis
from semitones_engine.applications.members import embedding_rows, members_of, space_without
from semitones_engine.applications.neighbourhoods import neighbourhoods_of
from semitones_engine.applications.options import AnnotationOptions
from semitones_engine.applications.planning import plan_annotation
from semitones_engine.applications.running import running
from semitones_engine.report import Report
from semitones_engine.runtime.parallel import Progress
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.options import AnalysisOptions, SimilarityOptions
from semitones_engine.spec.planning import is_spatial
from semitones_engine.stages.matrix.columns import Columns, columns_of
from semitones_engine.stages.matrix.products import cell_sums
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.significance.calibrated import calibrated_test
from semitones_engine.stages.significance.correction import p_values, q_values, significant
from semitones_engine.stages.significance.design import design_for
from semitones_engine.stages.significance.tails import Tails, normal_tail
from semitones_engine.stages.similarity.size import default_size
from semitones_engine.storage.dataset import Dataset
from semitones_engine.tables.cells import cells_table

_PASSES = {"neighbourhoods": 32, "testing": 10, "tables": 1}
_DEFAULT_SIZE = 100
_DEFAULT_SPATIAL_SIZE = 25
"""Smaller, as a tissue's layers may be only a few cells thick."""
_LABELS_AT_ONCE = 16


@dataclass(frozen=True)
class _Fold:
    markers: list[Int64s]
    """For each label, the rows of its markers that this fold tests."""
    neighbourhoods: Columns


@dataclass(frozen=True)
class _Best:
    """Each cell's most enriched label."""

    label: Int64s
    strength: Float32s
    neg_log10_p: Float32s


def analyse_annotation(
    dataset: Dataset,
    own: AnnotationOptions,
    options: AnalysisOptions,
    *,
    cache: Path | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """The tables `cells` with a label and a strength, `labels`, and `members`."""
    planned = plan_annotation(options, dataset.summary)
    with running(dataset, planned, _PASSES, cache, threads, progress) as run:
        pipeline = run.pipeline
        members = members_of(own.markers, "markers", pipeline, usable=["scored"])
        present = np.flatnonzero(list(map(len, members.rows)))
        if not len(present):
            raise DataError(
                "no_features",
                f"None of `markers` varies and is detected in {planned.matrix.min_cells} or more "
                "cells. Give other markers, or lower `matrix.min_cells`.",
            )
        similarity = _sized(pipeline)
        with run.tracker.stage("neighbourhoods"):
            folds = _folds(pipeline, [members.rows[label] for label in present], similarity)
        with run.tracker.stage("testing"):
            best = _best_labels(pipeline, folds)
        with run.tracker.stage("tables"):
            best = replace(best, label=present[best.label])
            tables = _tables(pipeline, list(own.markers), members.rows, best)
            report = Report(pipeline, "embedding")
            resolved = report.resolved().model_copy(update={"similarity": similarity})
            warnings = report.warnings() + report.test_warnings() + members.warnings
    return run.result(tables | {"members": members.table}, resolved, warnings)


def _sized(pipeline: Pipeline) -> SimilarityOptions:
    options = pipeline.options.similarity
    if options.gamma is not None or isinstance(options.size, int):
        return options
    spatial = is_spatial(pipeline.options.embedding, pipeline.dataset.summary)
    most = _DEFAULT_SPATIAL_SIZE if spatial else _DEFAULT_SIZE
    return options.model_copy(update={"size": min(default_size(pipeline.columns.n_cells), most)})


def _folds(pipeline: Pipeline, markers: list[Int64s], similarity: SimilarityOptions) -> list[_Fold]:
    """Each half of the markers, with neighbourhoods that it did not help build.

    Leaving all out at once would be simpler, but in a panel they may be all the structure there is.
    """
    parts = [markers]
    if np.isin(np.concatenate(markers), embedding_rows(pipeline)).any():
        first = list(dict.fromkeys(np.concatenate(markers).tolist()))[::2]
        in_first = [np.isin(rows, first) for rows in markers]
        parts = [
            [rows[inside == side] for rows, inside in zip(markers, in_first, strict=True)]
            for side in (True, False)
        ]
    folds = []
    for part in parts:
        if len(held_out := np.concatenate(part)):
            space = space_without(pipeline, held_out)
            entries = neighbourhoods_of(space, similarity, seed=pipeline.options.seed)
            folds.append(_Fold(part, columns_of(entries)))
    return folds


def _best_labels(pipeline: Pipeline, folds: list[_Fold]) -> _Best:
    n_cells, n_labels = pipeline.columns.n_cells, len(folds[0].markers)
    cells = np.arange(n_cells)
    best = _Best(
        np.zeros(n_cells, np.int64),
        np.full(n_cells, -np.inf, np.float32),
        np.zeros(n_cells, np.float32),
    )
    for first in range(0, n_labels, _LABELS_AT_ONCE):
        tails = _test(pipeline, folds, slice(first, first + _LABELS_AT_ONCE))
        label = tails.z.argmax(axis=0)
        better = tails.z[label, cells] > best.strength
        best.label[better] = first + label[better]
        best.strength[better] = tails.z[label, cells][better]
        best.neg_log10_p[better] = tails.neg_log10_p[label, cells][better]
    # The label was picked as the best of them all.
    best.neg_log10_p[:] = np.maximum(best.neg_log10_p - np.log10(n_labels), 0)
    return best


def _test(pipeline: Pipeline, folds: list[_Fold], labels: slice) -> Tails:
    """Labels x cells: the folds' z weighted by their markers, and the chance of so high a one."""
    pooled = pipeline.options.testing.null == "pooled"
    design = design_for(pipeline.columns.n_cells) if pooled else pipeline.design
    counts = np.array([list(map(len, fold.markers[labels])) for fold in folds], np.float32)
    z = np.zeros((counts.shape[1], pipeline.columns.n_cells), np.float32)
    neg_log10_p = np.zeros_like(z)
    for fold, shares in zip(folds, counts / counts.sum(axis=0), strict=True):
        values = _label_values(pipeline.columns, fold.markers[labels])
        part = calibrated_test(fold.neighbourhoods, values, design)
        z += shares[:, None] * part.z
        two_sided = normal_tail(part.z) if pooled else part.neg_log10_p
        np.maximum(neg_log10_p, np.where(part.z > 0, two_sided, 0), out=neg_log10_p)
    # Taking the better of two folds doubles p, and taking the upper tail alone halves it.
    return Tails(z, np.where(z > 0, neg_log10_p, 0))


def _label_values(columns: Columns, markers: Sequence[Int64s]) -> Float32s:
    """Cells x labels: the sum of each label's markers, each divided by its standard deviation."""
    rows = np.unique(np.concatenate(markers))
    sd = np.sqrt(columns.variance[np.searchsorted(columns.index, rows)])
    weights = np.column_stack([np.isin(rows, own) / sd for own in markers])
    return cell_sums(columns.entries, weights, features=rows)


def _tables(
    pipeline: Pipeline, names: list[str], markers: list[Int64s], best: _Best
) -> dict[str, pa.Table]:
    options, p = pipeline.options.testing, p_values(best.neg_log10_p)
    q = q_values(p, options.correction)
    passed = significant(q, best.strength, options)
    labels, codes = pa.array(names, pa.string()), best.label.astype(np.int32)
    columns = {
        "label": pa.DictionaryArray.from_arrays(codes, labels, mask=~passed),
        "strength": best.strength,
        "best_label": pa.DictionaryArray.from_arrays(codes, labels),
        "p_value": p,
        "neg_log10_p": best.neg_log10_p,
        "q_value": q,
    }
    summary = {
        "label": labels,
        "n_cells": np.bincount(best.label[passed], minlength=len(names)),
        "n_markers": list(map(len, markers)),
    }
    return {
        "cells": cells_table(pipeline.dataset.cells, pipeline.prepared.cell_index, columns),
        "labels": pa.table(summary),
    }
