"""Annotation, the method inverted: every cell is a reference, and known markers are scored.

The test is the same for features and neighbourhoods in either role. So the neighbourhoods, which
are sparse, take the features' place, and the few labels take that of the references.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from semitones_engine.kinds.annotation.neighbourhoods import neighbourhoods_of
from semitones_engine.kinds.annotation.spec import AnnotationOptions
from semitones_engine.kinds.feature_sets.members import members_of
from semitones_engine.kinds.result import Output
from semitones_engine.runtime.progress import stage
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.stages.cross_fitting import Fold
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.matrix.columns import Columns, columns_of
from semitones_engine.stages.matrix.products import cell_sums
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.significance.calibrated import calibrated_test
from semitones_engine.stages.significance.correction import p_values, q_values, significant
from semitones_engine.stages.significance.design import design_for
from semitones_engine.stages.significance.tails import Tails, normal_tail
from semitones_engine.tables.analysis import calibration_warnings
from semitones_engine.tables.cells import cells_table

_LABELS_AT_ONCE = 16


@dataclass(frozen=True)
class _Half:
    markers: list[Int64s]
    """For each label, the rows of its markers that this half tests."""
    neighbourhoods: Columns


@dataclass(frozen=True)
class _Best:
    """Each cell's most enriched label."""

    label: Int64s
    strength: Float32s
    neg_log10_p: Float32s


def run(pipeline: Pipeline, own: AnnotationOptions) -> Output:
    """The tables `cells` with a label and a strength, `labels`, and `members`."""
    members = members_of(own.markers, "markers", pipeline, usable=["scored"])
    present = np.flatnonzero(list(map(len, members.rows)))
    if not len(present):
        raise DataError(
            "no_features",
            f"None of `markers` varies and is detected in {pipeline.options.matrix.min_cells} or "
            "more cells. Give other markers, or lower `matrix.min_cells`.",
        )
    with stage("neighbourhoods"):
        halves = _halves(pipeline, [members.rows[label] for label in present])
    with stage("testing"):
        best = _best_labels(pipeline, halves)
    with stage("tables"):
        best = replace(best, label=present[best.label])
        tables = _tables(pipeline, list(own.markers), members.rows, best)
    warnings = calibration_warnings(pipeline, cross_fitted=pipeline.cross_fit.can_rebuild)
    return Output(
        tables | {"members": members.table}, pipeline.options, warnings + members.warnings
    )


def _halves(pipeline: Pipeline, markers: list[Int64s]) -> list[_Half]:
    """Each half of the markers, with neighbourhoods that it did not help build.

    Leaving all out at once would be simpler, but in a panel they may be all the structure there is.
    """
    rows = np.array(list(dict.fromkeys(np.concatenate(markers).tolist())), np.int64)
    cross_fit, labels = pipeline.cross_fit, np.arange(len(markers))
    spaces: Iterable[tuple[Fold, Space]] = [(Fold(labels, rows), pipeline.embedder.space)]
    if cross_fit.can_rebuild and np.isin(rows, cross_fit.builders).any():
        spaces = cross_fit.spaces(
            [Fold(labels, own) for own in (rows[::2], rows[1::2]) if len(own)]
        )
    options = pipeline.options
    return [
        _Half(
            [own[np.isin(own, fold.held_out)] for own in markers],
            columns_of(neighbourhoods_of(space, options.similarity, seed=options.seed)),
        )
        for fold, space in spaces
    ]


def _best_labels(pipeline: Pipeline, folds: list[_Half]) -> _Best:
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


def _test(pipeline: Pipeline, folds: list[_Half], labels: slice) -> Tails:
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
