"""Adds coordinates and cell columns to a stored dataset, changing nothing that is there."""

import hashlib
import tempfile
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from semitones_engine.readers import annotations
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.cell_tables.coordinates import split_coordinates
from semitones_engine.readers.cell_tables.joining import joined_columns
from semitones_engine.readers.files.input_file import input_file
from semitones_engine.readers.source import Notices, listing
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.read_options import CellTableOptions, ReadLimits
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage import folder as storage


def add_cell_table(
    folder: Path, table: Path, *, options: CellTableOptions, limits: ReadLimits
) -> DatasetSummary:
    """Join a CSV, TSV or Parquet table by cell name. All of it is added, or nothing.

    A name that the dataset has is refused. Repeating a call that succeeded, with the very same
    file, changes nothing and succeeds, so a caller that crashed can simply try again.
    """
    status = table.stat()
    call = (str(table.resolve()), status.st_size, status.st_mtime_ns, options.model_dump_json())
    mark = hashlib.sha256(repr(call).encode()).hexdigest()
    cells = storage.open_dataset(folder).cells["cell"].combine_chunks()
    notices = Notices()
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        budget = Budget(limits, Path(scratch), status.st_size)
        joined = joined_columns(input_file("table", table, budget), cells, options, budget, notices)
        found, others = split_coordinates(joined, options, notices)
        embeddings = annotations.stored_embeddings(found, notices, spatial=options.spatial)
        stored = annotations.stored_columns(others, notices)
        columns = pa.table({options.prefix + name: column for name, column in stored.items()})
        budget.check_disk(columns.nbytes + sum(array.nbytes for _, array in embeddings))
    if not embeddings and not stored:
        raise DataError("nothing_to_add", " ".join(notice.detail for notice in notices))
    added = [e.model_copy(update={"name": options.prefix + e.name}) for e, _ in embeddings]

    with FileLock(folder / "dataset.lock"):
        manifest = storage.read_manifest(folder)
        old = manifest.summary
        if mark in manifest.additions:
            return old
        _check_names_are_free(old, columns.column_names, [embedding.name for embedding in added])
        storage.write_table(storage.cells_file(folder, len(manifest.additions) + 1), columns)
        for position, (_, coordinates) in enumerate(embeddings, len(old.embeddings)):
            storage.write_embedding(storage.embedding_file(folder, position), coordinates)
        described = [annotations.describe_column(options.prefix + n, c) for n, c in stored.items()]
        summary = old.model_copy(
            update={
                "embeddings": [*old.embeddings, *added],
                "cell_columns": [*old.cell_columns, *described],
                "warnings": [*old.warnings, *notices],
            }
        )
        additions = [*manifest.additions, mark]
        storage.write_manifest(folder, storage.Manifest(summary=summary, additions=additions))
    return summary


def _check_names_are_free(old: DatasetSummary, columns: list[str], embeddings: list[str]) -> None:
    taken = sorted(
        {"cell", *(column.name for column in old.cell_columns)}.intersection(columns)
        | {embedding.name for embedding in old.embeddings}.intersection(embeddings)
    )
    if taken:
        raise DataError(
            "name_taken",
            f"The dataset already has {listing(taken)}, and finished jobs may depend on that. "
            "Rename or drop those columns, or set `prefix` or `embedding`.",
        )
