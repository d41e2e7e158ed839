"""Adds tables to a stored dataset, and takes columns and embeddings away. Light to import.

A table is first staged in a folder of its own, so that adding it is one quick step. What is
removed only leaves the summary: its files stay for the jobs that came before.
"""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from semitones_engine.spec.arrays import Float64s
from semitones_engine.spec.errors import DataError, OptionError
from semitones_engine.spec.planning import find
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage import folder as storage
from semitones_engine.storage.folder import AddedTable, Manifest, Removal

STAGED = "table.json"


def stage(
    staged: Path, table: AddedTable, columns: pa.Table, embeddings: Sequence[Float64s]
) -> None:
    storage.write_table(storage.cells_file(staged, 0), columns)
    for position, coordinates in enumerate(embeddings):
        storage.write_embedding(storage.embedding_file(staged, position), coordinates)
    (staged / STAGED).write_text(table.model_dump_json(), "utf-8")


def attach(folder: Path, staged: Path, mark: str) -> DatasetSummary:
    """Add a staged table whole, or not at all. Repeating it with the same `mark` does nothing."""
    with FileLock(folder / "dataset.lock"):
        manifest = storage.read_manifest(folder)
        old = manifest.summary
        if mark in manifest.additions:
            return old
        table = AddedTable.model_validate_json((staged / STAGED).read_bytes())
        _check_names_are_free(old, table)
        _link(
            storage.cells_file(staged, 0), storage.cells_file(folder, len(manifest.additions) + 1)
        )
        n_stored = len(old.embeddings) + sum(bool(r.embedding) for r in manifest.removals)
        for n in range(len(table.embeddings)):
            _link(storage.embedding_file(staged, n), storage.embedding_file(folder, n_stored + n))
        manifest.additions.append(mark)
        manifest.tables[mark] = table
        manifest.summary = old.model_copy(
            update={
                "embeddings": [*old.embeddings, *table.embeddings],
                "cell_columns": [*old.cell_columns, *table.columns],
                "warnings": [*old.warnings, *table.warnings],
            }
        )
        storage.write_manifest(folder, manifest)
    return manifest.summary


def _link(source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)  # Left by a try that never reached the manifest.
    target.hardlink_to(source)


def _check_names_are_free(old: DatasetSummary, table: AddedTable) -> None:
    columns = {"cell", *(c.name for c in old.cell_columns)} & {c.name for c in table.columns}
    embeddings = {e.name for e in old.embeddings} & {e.name for e in table.embeddings}
    if taken := sorted(columns | embeddings):
        raise DataError(
            "name_taken",
            f"The dataset already has {', '.join(repr(name[:200]) for name in taken[:12])}. Remove "
            "that from the dataset or the table first, or set `prefix` or `embedding`.",
        )


def remove(
    folder: Path,
    *,
    columns: Collection[str] = (),
    embeddings: Collection[str] = (),
    tables: Collection[str] = (),
) -> DatasetSummary:
    """Remove all of these, or none. `tables` are marks, as given to `attach`."""
    with FileLock(folder / "dataset.lock"):
        manifest = storage.read_manifest(folder)
        column_names, embedding_names = set(columns), set(embeddings)
        for mark in tables:
            if mark not in manifest.tables:
                raise OptionError(
                    "unknown_table",
                    f"The dataset holds nothing that is known to come from {mark[:60]!r}. Give the "
                    "id of the job that added the table, or name each `column` and `embedding`.",
                )
            column_names.update(c.name for c in manifest.tables[mark].columns)
            embedding_names.update(e.name for e in manifest.tables[mark].embeddings)
        manifest.removals += _removals(folder, manifest, column_names, embedding_names)
        _forget(manifest, column_names, embedding_names)
        storage.write_manifest(folder, manifest)
    return manifest.summary


def _removals(
    folder: Path, manifest: Manifest, columns: set[str], embeddings: set[str]
) -> list[Removal]:
    summary, at = manifest.summary, datetime.now(UTC)
    of_columns = [find(name, summary.cell_columns, "cell column") for name in sorted(columns)]
    of_embeddings = [find(name, summary.embeddings, "embedding") for name in sorted(embeddings)]
    in_table = storage.column_positions(folder, manifest)
    in_file = storage.embedding_positions(manifest)
    return [
        *(Removal(at=at, position=in_table[c.name], column=c) for c in of_columns),
        *(Removal(at=at, position=in_file[e.name], embedding=e) for e in of_embeddings),
    ]


def _forget(manifest: Manifest, columns: set[str], embeddings: set[str]) -> None:
    """A table's warnings go with the last of what it added."""
    summary = manifest.summary
    warnings = list(summary.warnings)
    for mark, table in list(manifest.tables.items()):
        table.columns = [c for c in table.columns if c.name not in columns]
        table.embeddings = [e for e in table.embeddings if e.name not in embeddings]
        if not table.columns and not table.embeddings:
            for notice in manifest.tables.pop(mark).warnings:
                warnings.remove(notice)
    manifest.summary = summary.model_copy(
        update={
            "cell_columns": [c for c in summary.cell_columns if c.name not in columns],
            "embeddings": [e for e in summary.embeddings if e.name not in embeddings],
            "warnings": warnings,
        }
    )
