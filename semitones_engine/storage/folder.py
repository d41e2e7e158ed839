"""The dataset folder, laid out as docs/inputs.md describes. Light to import, and opened by mapping.

Parts are found by their place in the manifest, so no name from a user's file becomes a path. They
are only ever appended, and the manifest is replaced last: a reader sees a whole dataset or none.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from semitones_engine.spec.arrays import Float64s, Scalar
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.summary import ColumnSummary, DatasetSummary, EmbeddingSummary, Notice
from semitones_engine.storage.dataset import Dataset, Matrix, SparseMatrix

FORMAT_VERSION = 1
MANIFEST = "dataset.json"


class AddedTable(BaseModel):
    """What a cell table brought, less what has been removed."""

    columns: list[ColumnSummary]
    embeddings: list[EmbeddingSummary]
    warnings: list[Notice]


class Removal(BaseModel):
    """A column or an embedding that has left the summary."""

    at: datetime
    position: int
    """The number of the file that still holds it."""
    column: ColumnSummary | None = None
    embedding: EmbeddingSummary | None = None


class Manifest(BaseModel):
    format: int = FORMAT_VERSION
    summary: DatasetSummary
    additions: list[str] = []
    """A mark for each cell table added since the dataset was read."""
    tables: dict[str, AddedTable] = {}
    """By mark. Release 0.1.0 kept no such account."""
    removals: list[Removal] = []


@dataclass(frozen=True)
class MatrixFiles:
    starts: Path
    cells: Path
    values: Path
    features: Path


def matrix_files(folder: Path, position: int) -> MatrixFiles:
    parts = ("starts.i64", "cells.i32", "values.f32", "features.arrow")
    return MatrixFiles(*(folder / f"matrix-{position}.{part}" for part in parts))


def embedding_file(folder: Path, position: int) -> Path:
    return folder / f"embedding-{position}.f64"


def cells_file(folder: Path, position: int) -> Path:
    return folder / f"cells-{position}.arrow"


def open_dataset(folder: Path, *, as_of: datetime | None = None) -> Dataset:
    """Map a stored dataset. Nothing but the manifest is read until it is used.

    Columns and embeddings that were removed after `as_of` are there, in place of any namesake.
    """
    manifest = read_manifest(folder)
    summary = manifest.summary
    matrices = {}
    for position, matrix in enumerate(summary.matrices):
        files = matrix_files(folder, position)
        matrices[matrix.name] = Matrix(
            map_entries(files, n_cells=summary.n_cells), _map_table(files.features)
        )
    in_table, in_file = column_positions(folder, manifest), embedding_positions(manifest)
    columns = {column.name: column for column in summary.cell_columns}
    described = {embedding.name: embedding for embedding in summary.embeddings}
    later = [removal for removal in manifest.removals if as_of and removal.at > as_of]
    for removal in reversed(later):
        if column := removal.column:
            columns[column.name], in_table[column.name] = column, removal.position
        if embedding := removal.embedding:
            described[embedding.name], in_file[embedding.name] = embedding, removal.position
    embeddings = {
        name: _map_array(embedding_file(folder, in_file[name]), np.float64).reshape(
            summary.n_cells, embedding.dimensions
        )
        for name, embedding in described.items()
    }
    tables = {n: _map_table(cells_file(folder, n)) for n in set(in_table.values())}
    cells = pa.table({name: tables[in_table[name]][name] for name in ("cell", *columns)})
    update = {"cell_columns": list(columns.values()), "embeddings": list(described.values())}
    n_removed = len(manifest.removals) - len(later)
    return Dataset(summary.model_copy(update=update), cells, matrices, embeddings, n_removed)


def column_positions(folder: Path, manifest: Manifest) -> dict[str, int]:
    """The number of the last file that holds each column: a name is free again once removed."""
    numbers = range(len(manifest.additions) + 1)
    return {name: n for n in numbers for name in _map_table(cells_file(folder, n)).column_names}


def embedding_positions(manifest: Manifest) -> dict[str, int]:
    removed = {removal.position for removal in manifest.removals if removal.embedding}
    present = manifest.summary.embeddings
    positions = (n for n in range(len(present) + len(removed)) if n not in removed)
    return {embedding.name: n for embedding, n in zip(present, positions, strict=True)}


def map_entries(files: MatrixFiles, *, n_cells: int) -> SparseMatrix:
    return SparseMatrix(
        _map_array(files.starts, np.int64),
        _map_array(files.cells, np.int32),
        _map_array(files.values, np.float32),
        n_cells,
    )


def read_manifest(folder: Path) -> Manifest:
    document = json.loads((folder / MANIFEST).read_bytes())
    if document["format"] > FORMAT_VERSION:
        raise DataError(
            "newer_format",
            f"The dataset is stored in format {document['format']} and this release reads up to "
            f"format {FORMAT_VERSION}. Upgrade SEMITONES.",
        )
    return Manifest.model_validate(document)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    sync_path(folder)  # The parts must outlast a power cut if the manifest that names them does.
    _replace(folder / MANIFEST, lambda file: file.write(manifest.model_dump_json().encode()))
    sync_path(folder)


def write_table(path: Path, table: pa.Table) -> None:
    def write(file: BinaryIO) -> None:
        with pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table.unify_dictionaries().combine_chunks())

    _replace(path, write)


def write_embedding(path: Path, coordinates: Float64s) -> None:
    _replace(path, lambda file: file.write(np.ascontiguousarray(coordinates, np.float64).data))


def _replace(path: Path, write: Callable[[BinaryIO], object]) -> None:
    aside = path.with_suffix(".partial")
    with aside.open("wb") as file:
        write(file)
    sync_path(aside)
    aside.replace(path)


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _map_array(path: Path, dtype: type[Scalar]) -> NDArray[Scalar]:
    with pa.memory_map(str(path)) as file:
        return np.frombuffer(file.read_buffer(), dtype)


def _map_table(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()
