"""CosMx's flat files, in which a cell is known by its field of view and its number there."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.files.choosing import companion
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.names import unique
from semitones_engine.readers.text.columns import typed_columns
from semitones_engine.readers.text.grid import read_grid, unreadable
from semitones_engine.readers.upload import Upload
from semitones_engine.spec.arrays import Bools

FIELD, NUMBER, NAME = "fov", "cell_ID", "cell"


def is_export(columns: Mapping[str, pa.Array]) -> bool:
    return FIELD in columns and NUMBER in columns


def read_cells(
    matrix: InputFile, labels: dict[str, pa.Array], upload: Upload
) -> tuple[pa.Array, Bools, dict[str, pa.Array]]:
    """Each row's name, whether it is a cell, and its columns with those of the metadata file."""
    keys, columns = _keys(labels), dict(labels)
    # Number 0 collects the molecules of a field that lie in no cell.
    is_cell = np.asarray(pc.not_equal(labels[NUMBER], "0"))
    rivals = [file for file in upload.files if "exprMat" in file.name and file is not matrix]
    if metadata := companion(matrix, upload.files, rivals, ["metadata"]):
        grid = read_grid(metadata, upload.budget)
        headings = unique(pa.array(grid.row(0))).to_pylist()
        table = dict(zip(headings, grid.from_row(1).columns, strict=True))
        if not is_export(table):
            raise unreadable(metadata, f"it lacks the column {FIELD!r} or {NUMBER!r}")
        rows = pc.index_in(keys, _keys(table))
        columns |= {n: column.take(rows) for n, column in table.items() if n and n not in columns}
        n_joined = len(rows.filter(is_cell).drop_null())
        upload.notices.add(
            "table_joined",
            f"{metadata.name!r} has a row for {n_joined:,} of the {is_cell.sum():,} cells.",
        )
    cells = pc.coalesce(columns.pop(NAME, keys), keys)
    fields = {FIELD: columns.pop(FIELD)}
    return cells, is_cell, fields | typed_columns(columns, delimiter=",")


def _keys(columns: Mapping[str, pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise("c", columns[FIELD], columns[NUMBER], "_")
