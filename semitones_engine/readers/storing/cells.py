"""The stored table of cells, with the columns that say which of them jobs leave out."""

import numpy as np
import pyarrow as pa

from semitones_engine.readers import annotations
from semitones_engine.readers.inspection.cells import find_copies, least_total_of_a_cell
from semitones_engine.readers.names import matches, unique, unique_ids
from semitones_engine.readers.source import Notices, Source
from semitones_engine.readers.storing.matrices import StoredMatrix
from semitones_engine.spec.arrays import Float64s
from semitones_engine.spec.summary import ABOVE_BACKGROUND, FIRST_COPY, IN_TISSUE

PRIMARY = "is_primary_data"
"""CELLxGENE's mark on the one copy of a cell that counts."""


def cell_table(
    source: Source, main: StoredMatrix, positions: Float64s | None, notices: Notices
) -> pa.Table:
    ids = unique_ids(source.cells, "cell", notices)
    own = {} if ids.equals(source.cells) else {"cell_name": source.cells}
    stored = annotations.stored_columns(source.columns, notices)
    in_a_tissue = positions is not None or IN_TISSUE in stored
    if ABOVE_BACKGROUND not in stored and main.summary.values == "counts" and not in_a_tissue:
        stored |= _mark_droplets(main, notices)
    if FIRST_COPY not in stored:
        stored |= _mark_copies(main, stored.get(PRIMARY), positions, notices)
    columns = [*annotations.stored_columns(own, notices).items(), *stored.items()]
    given = ["cell", *(name for name, _ in columns)]
    names = unique(pa.array(given)).to_pylist()
    for old, new in zip(given, names, strict=True):
        if old != new:
            notices.add("renamed", f"The cell column {old!r} is called {new!r}: its name is taken.")
    return pa.table([ids, *(column for _, column in columns)], names=names)


def _mark_droplets(main: StoredMatrix, notices: Notices) -> dict[str, pa.Array]:
    totals = main.survey.cells["total"]
    if (least := least_total_of_a_cell(totals)) is None:
        return {}
    cells = pa.array(totals >= least)
    notices.add(
        "empty_droplets",
        f"The matrix is unfiltered: {cells.false_count:,} barcodes have fewer than {least:,} "
        f"counts and are taken for empty droplets, and {cells.true_count:,} for cells. "
        + _left_out(ABOVE_BACKGROUND),
    )
    return {ABOVE_BACKGROUND: cells}


def _mark_copies(
    main: StoredMatrix, primary: pa.Array | None, positions: Float64s | None, notices: Notices
) -> dict[str, pa.Array]:
    preferred = np.ones(len(main.survey.cells), bool)
    if primary is not None:
        preferred = np.asarray(matches(primary.cast("str"), "(?i)^(true|1)$"))
    copies = find_copies(main.survey, preferred=preferred, positions=positions)
    if not copies.any():
        return {}
    notices.add(
        "copied_cells",
        f"{copies.sum():,} cells are exact copies of others, and would count twice. "
        + _left_out(FIRST_COPY),
    )
    return {FIRST_COPY: pa.array(~copies)}


def _left_out(column: str) -> str:
    return f"Jobs leave them out, unless `subset.where` gives {column!r} as [true, false]."
