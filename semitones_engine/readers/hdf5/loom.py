"""Loom: dense matrices of features x cells, with attributes for their rows and columns."""

from typing import Any

import numpy as np
import pyarrow as pa

from semitones_engine.readers.annotations import fits_embedding, leave_out
from semitones_engine.readers.array_file import ArrayFile, is_array
from semitones_engine.readers.names import ID_COLUMNS, SYMBOL_COLUMNS, find_column, numbered
from semitones_engine.readers.source import Features, Notices, Source, SourceMatrix
from semitones_engine.readers.upload import Upload

CELL_NAMES = ("cellid", "obsnames", "cellnames", "cellname", "barcode", "cell")
SYMBOLS = ("gene", "varnames", *SYMBOL_COLUMNS)
LAYOUT = ("_X", "_Y")
"""Where the viewer draws a cell: a t-SNE or the like, and no place in a tissue."""


def read_loom(file: ArrayFile, upload: Upload) -> Source:
    root, notices = file.root, upload.notices
    n_features, n_cells = shape = root["matrix"].shape
    file.budget.check_shape(n_cells, n_features)
    arrays = {"X": root["matrix"]} | {f"layers/{n}": a for n, a in root.get("layers", {}).items()}
    streams = {}
    for name, array in arrays.items():
        if array.shape != shape or array.dtype.kind not in "biuf":
            raise ValueError(f"{array.name} is not {n_features:,} x {n_cells:,} real numbers")
        streams[name] = (part.transposed() for part in file.dense_entries(array))

    features = _features(_attributes(file, "row_attrs", n_features, notices), n_features, notices)
    columns = _attributes(file, "col_attrs", n_cells, notices)
    embeddings: dict[str, Any] = {
        name: file.numbers(array)
        for name, array in root.get("col_attrs", {}).items()
        if is_array(array) and array.ndim > 1 and fits_embedding(name, array, n_cells, notices)
    }
    if all(axis in columns for axis in LAYOUT):
        embeddings["layout"] = np.column_stack([columns.pop(a).cast(pa.float64()) for a in LAYOUT])
    if key := find_column(columns, CELL_NAMES):
        cells = columns.pop(key).cast("str")
    else:
        cells = numbered("cell_", n_cells)
        notices.add("no_cell_names", "There is no `CellID`, so cells are cell_1, cell_2 and so on.")
    matrices = {name: SourceMatrix(features, entries) for name, entries in streams.items()}
    return Source(cells, matrices, columns, embeddings)


def _attributes(file: ArrayFile, group: str, count: int, notices: Notices) -> dict[str, pa.Array]:
    columns = {}
    for name, array in file.root.get(group, {}).items():
        if not is_array(array) or array.shape[:1] != (count,):
            raise ValueError(f"{array.name} does not have {count:,} values")
        try:
            if array.ndim == 1:
                columns[name] = file.column(array)
        except (ValueError, pa.ArrowException):
            leave_out(name, "it is not one number or one UTF-8 text per row", notices)
    return columns


def _features(attributes: dict[str, pa.Array], count: int, notices: Notices) -> Features:
    text = {name: column.cast("str") for name, column in attributes.items()}
    symbols = find_column(text, SYMBOLS)
    if not (key := find_column(text, ("varnames", *ID_COLUMNS)) or symbols):
        notices.add("no_feature_names", "There is no `Gene`, so features are feature_1 and so on.")
        return Features(numbered("feature_", count), text)
    return Features(text[key], ({"name": text[symbols]} if symbols else {}) | text)
