"""Fits unfiltered samples in one dataset: each may hold millions of barcodes that are no cells."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.samples.matrices import entries_of
from semitones_engine.readers.samples.part import Part
from semitones_engine.readers.source import Entries, Notices
from semitones_engine.readers.storing.transposition import write_entries
from semitones_engine.spec.arrays import Bools
from semitones_engine.spec.summary import ABOVE_BACKGROUND
from semitones_engine.storage import folder as storage
from semitones_engine.storage.dataset import Dataset, Matrix, SparseMatrix


def count_cells(dataset: Dataset) -> int:
    return int(_are_cells(dataset).sum())


def within_limit(parts: Sequence[Part], budget: Budget, notices: Notices) -> Sequence[Part]:
    """The parts as they are or, if they are past `max_cells` together, without their droplets."""
    n_barcodes = sum(part.dataset.summary.n_cells for part in parts)
    if n_barcodes <= budget.limits.max_cells:
        return parts
    n_cells = sum(count_cells(part.dataset) for part in parts)
    budget.check_shape(n_cells, 0)
    notices.add(
        "droplets_dropped",
        f"The samples have {n_barcodes:,} barcodes, which is past the limit `max_cells`. Only the "
        f"{n_cells:,} that are not taken for empty droplets were kept.",
    )
    return [
        Part(part.name, _cells_only(part.dataset, budget.scratch / f"cells-{number}", budget))
        for number, part in enumerate(parts)
    ]


def _are_cells(dataset: Dataset) -> Bools:
    flags = (
        dataset.cells[ABOVE_BACKGROUND] if ABOVE_BACKGROUND in dataset.cells.schema.names else None
    )
    if flags is None or flags.type != "bool":
        return np.ones(len(dataset.cells), bool)
    return np.asarray(flags.fill_null(True))


def _cells_only(dataset: Dataset, folder: Path, budget: Budget) -> Dataset:
    if (kept := _are_cells(dataset)).all():
        return dataset
    folder.mkdir()
    n_cells, matrices = int(kept.sum()), {}
    for number, (name, matrix) in enumerate(dataset.matrices.items()):
        files, shape = storage.matrix_files(folder, number), (n_cells, len(matrix.features))
        entries = _entries_in(matrix.entries, kept)
        write_entries(entries, files, shape=shape, budget=budget, on_progress=lambda _: None)
        matrices[name] = Matrix(storage.map_entries(files, n_cells=n_cells), matrix.features)
    return Dataset(
        dataset.summary.model_copy(update={"n_cells": n_cells}),
        dataset.cells.filter(kept).drop_columns(ABOVE_BACKGROUND),
        matrices,
        {name: coordinates[kept] for name, coordinates in dataset.embeddings.items()},
    )


def _entries_in(matrix: SparseMatrix, kept: Bools) -> Iterator[Entries]:
    rows = (np.cumsum(kept) - 1).astype(np.int32)
    for cells, features, values, done in entries_of(matrix):
        wanted = kept[cells]
        yield Entries(rows[cells[wanted]], features[wanted], values[wanted], done)
