"""From a dataset and its planned options to the values that are scored."""

import json
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.runtime.cache import StageCache
from semitones_engine.spec.arrays import Bools, Float64s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.planning import Shape, find, require_cells
from semitones_engine.spec.resolved import COMPUTED, ResolvedOptions
from semitones_engine.spec.summary import KEPT_BY_DEFAULT, Notice, ValueKind
from semitones_engine.stages.matrix import transforms
from semitones_engine.stages.matrix.columns import Columns, columns_of
from semitones_engine.stages.matrix.slicing import take_cells
from semitones_engine.storage.dataset import Dataset, SparseMatrix
from semitones_engine.storage.lookup import cells_where

STATUSES = ("scored", "other_feature_type", "not_finite", "too_few_cells", "constant")


@dataclass(frozen=True)
class Prepared:
    """The analysed cells x all of the matrix's features, transformed."""

    columns: Columns
    """The features that are scored."""
    features: pa.Table
    status: Int64s
    """For every feature, an index into `STATUSES`."""
    cell_index: Int64s
    """Each analysed cell's row in the dataset."""
    depth: Float64s
    """Each cell's total counts or, if the matrix holds no counts, its number of positive values."""
    values: ValueKind
    """What the values are after the transform."""
    warnings: list[Notice]
    cells: pa.Table
    """The dataset's own, the cells that were left out included."""
    key: object
    """All that these values follow from, for the keys of later stages."""

    @property
    def shape(self) -> Shape:
        return Shape(self.columns.n_cells, len(self.columns))

    def cell_column(self, name: str) -> pa.ChunkedArray:
        """A cell column's values in the analysed cells."""
        return self.cells[name].take(self.cell_index)


def prepare(dataset: Dataset, options: ResolvedOptions, cache: StageCache) -> Prepared:
    """Choose cells and features and transform the values, normalising within one feature type."""
    matrix = dataset.matrices[options.matrix.source]
    summary = find(options.matrix.source, dataset.summary.matrices, "matrix")
    values = summary.values_of(options.matrix.feature_type)
    of_type = np.asarray(pc.equal(matrix.features["feature_type"], options.matrix.feature_type))
    typed = np.flatnonzero(of_type)
    totals = transforms.cell_totals(matrix.entries, typed)
    depth = totals if values == "counts" else transforms.cell_totals(matrix.entries, typed, power=0)
    if values == "scaled":
        # A cell with no value above the mean is shallow, not empty.
        depth += 1
    kept, warnings = _choose_cells(dataset, options, depth, totals)

    entries = take_cells(matrix.entries, kept)
    key = (options.matrix, options.subset, options.embedding.source, options.similarity.source)
    if chosen := _transform(options.matrix.transform, entries, totals[kept]):
        transform, values = chosen
        fill = partial(transform.fill, entries)
        entries = replace(entries, values=cache.mapped("values", key, len(entries.values), fill))
    columns = columns_of(entries)
    status = statuses(columns, options.matrix.min_cells)
    status[~of_type] = STATUSES.index("other_feature_type")
    if status.all():
        raise DataError(
            "no_features",
            f"No feature varies and is detected in {options.matrix.min_cells} or more cells. "
            "Lower `matrix.min_cells`, or choose another `matrix.source`.",
        )
    return Prepared(
        columns[status == 0], matrix.features, status, np.flatnonzero(kept), depth[kept], values,
        warnings, dataset.cells, key,
    )  # fmt: skip


def statuses(columns: Columns, min_cells: int) -> Int64s:
    """For each feature, an index into `STATUSES`: its first fault, or 0 if it can be scored."""
    faults = {
        "not_finite": ~np.isfinite(columns.variance),
        "too_few_cells": columns.detected < min_cells,
        "constant": ~columns.varies,
    }
    return np.select(list(faults.values()), [STATUSES.index(fault) for fault in faults])


def _choose_cells(
    dataset: Dataset, options: ResolvedOptions, depth: Float64s, totals: Float64s
) -> tuple[Bools, list[Notice]]:
    subset = options.subset
    conditions = {}
    for column, values in subset.where.items():
        allowed = " or ".join(json.dumps(value, ensure_ascii=False) for value in values)
        usual = KEPT_BY_DEFAULT.get(column) if values == [True] else None
        reason = f"do not have {column} = {allowed}"
        conditions[f"{usual} (they {reason})" if usual else reason] = cells_where(
            {column: values}, dataset
        )
    conditions["are empty"] = depth > 0
    if subset.min_depth:
        conditions[f"have a depth below {subset.min_depth:g}"] = totals >= subset.min_depth
    for name in (options.embedding.source, options.similarity.source):
        if name is not None and name != COMPUTED:
            conditions[f"have no place in {name!r}"] = np.isfinite(dataset.embeddings[name].sum(1))

    kept, warnings = np.ones(len(depth), np.bool_), []
    for reason, holds in conditions.items():
        if n_left_out := np.count_nonzero(kept & ~holds):
            detail = f"Left out {n_left_out:,} of {len(kept):,} cells that {reason}."
            warnings.append(Notice(code="cells_left_out", detail=detail))
        kept &= holds
    require_cells(int(kept.sum()), *(warning.detail for warning in warnings))
    return kept, warnings


def _transform(
    name: str, entries: SparseMatrix, totals: Float64s
) -> tuple[transforms.Transform, ValueKind] | None:
    match name:
        case "lognorm":
            return transforms.lognorm(totals), "logged"
        case "binarize":
            return transforms.binarize(), "binary"
        case "tfidf":
            return transforms.tfidf(entries, totals), "normalized"
    return None
