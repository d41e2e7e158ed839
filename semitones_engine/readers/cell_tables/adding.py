"""Reads a table for a stored dataset, which stays as it is until the table is attached."""

import tempfile
from pathlib import Path

import pyarrow as pa

from semitones_engine.readers import annotations
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.cell_tables.cell_keys import Cells
from semitones_engine.readers.cell_tables.joining import join_table
from semitones_engine.readers.files.input_file import input_file
from semitones_engine.readers.source import Notices
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.read_options import CellTableOptions, ReadLimits
from semitones_engine.storage import changes
from semitones_engine.storage.dataset import Dataset
from semitones_engine.storage.folder import AddedTable


def stage_cell_table(
    dataset: Dataset,
    name: str,
    path: Path,
    staged: Path,
    *,
    options: CellTableOptions,
    limits: ReadLimits,
) -> AddedTable:
    """Join the file that its owner calls `name`, and write what it adds to the folder `staged`."""
    staged.mkdir(parents=True, exist_ok=True)
    known = {n: dataset.cells[n].combine_chunks() for n in dataset.cells.column_names}
    cells = Cells(known.pop("cell"), known)
    notices = Notices()
    with tempfile.TemporaryDirectory(dir=staged) as scratch:
        budget = Budget(limits, Path(scratch), path.stat().st_size)
        joined = join_table(input_file(name, path, budget), cells, options, budget, notices)
        found = annotations.stored_embeddings(joined.embeddings, notices, spatial=options.spatial)
        stored = annotations.stored_columns(joined.columns, notices)
        columns = {options.prefix + own: column for own, column in stored.items()}
        budget.check_disk(pa.table(columns).nbytes + sum(array.nbytes for _, array in found))
    if not found and not stored:
        raise DataError("nothing_to_add", " ".join(notice.detail for notice in notices))
    table = AddedTable(
        columns=[annotations.describe_column(own, column) for own, column in columns.items()],
        embeddings=[e.model_copy(update={"name": options.prefix + e.name}) for e, _ in found],
        warnings=list(notices),
    )
    changes.stage(staged, table, pa.table(columns), [array for _, array in found])
    return table
