"""Writes what a reader found as a dataset folder, and tells what it is."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from semitones_engine.readers import annotations
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.names import feature_table, unique, unique_ids
from semitones_engine.readers.source import Notices, Source
from semitones_engine.readers.storing.transposition import write_entries
from semitones_engine.readers.storing.values import Survey, survey
from semitones_engine.runtime.progress import Progress
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.read_options import ReadOptions
from semitones_engine.spec.summary import DatasetSummary, MatrixSummary
from semitones_engine.storage import folder as storage


def store(
    source: Source,
    folder: Path,
    *,
    options: ReadOptions,
    budget: Budget,
    notices: Notices,
    progress: Progress | None,
) -> DatasetSummary:
    matrices = _store_matrices(source, folder, options, budget, notices, progress)
    cells = _cell_table(source, notices)
    embeddings = annotations.stored_embeddings(source.embeddings, notices)
    budget.check_disk(cells.nbytes + sum(array.nbytes for _, array in embeddings))
    storage.write_table(storage.cells_file(folder, 0), cells)
    for position, (_, coordinates) in enumerate(embeddings):
        storage.write_embedding(storage.embedding_file(folder, position), coordinates)
    summary = DatasetSummary(
        n_cells=len(cells),
        n_features=matrices[0].n_features,
        matrices=matrices,
        embeddings=[embedding for embedding, _ in embeddings],
        cell_columns=[
            annotations.describe_column(name, cells[name].chunk(0))
            for name in cells.column_names[1:]
        ],
        feature_types=matrices[0].feature_types,
        warnings=list(notices),
    )
    storage.write_manifest(folder, storage.Manifest(summary=summary))
    return summary


def _store_matrices(
    source: Source,
    folder: Path,
    options: ReadOptions,
    budget: Budget,
    notices: Notices,
    progress: Progress | None,
) -> list[MatrixSummary]:
    def reporter(number: int) -> Callable[[float], None]:
        total = len(source.matrices)
        return lambda share: progress("reading", (number + share) / total) if progress else None

    if not source.matrices:
        raise DataError(
            "no_matrix", "There is no matrix: no `X`, `raw` or layer. Save the data with one."
        )
    n_cells = len(source.cells)
    summaries: list[MatrixSummary] = []
    for number, (name, matrix) in enumerate(source.matrices.items()):
        shape = (n_cells, len(matrix.features.ids))
        budget.check_shape(*shape)
        files = storage.matrix_files(folder, len(summaries))
        features = feature_table(matrix.features, genome=options.genome, notices=notices)
        entries = matrix.entries if min(shape) else ()
        write_entries(entries, files, shape=shape, budget=budget, on_progress=reporter(number))
        stored = storage.map_entries(files, n_cells=n_cells)
        if not len(stored.values):
            annotations.leave_out(name, "all its values are zero", notices)
            for path in (files.starts, files.cells, files.values):
                path.unlink()
            continue
        storage.write_table(files.features, features)
        found = survey(stored)
        is_main = not summaries
        _tell(name, found, notices, is_main=is_main, guessed=options.values == "auto")
        types = features["feature_type"].value_counts().to_pylist()
        summaries.append(
            MatrixSummary(
                name=name,
                values=options.values if is_main and options.values != "auto" else found.kind,
                n_features=len(features),
                n_entries=len(stored.values),
                feature_types={row["values"]: row["counts"] for row in types},
            )
        )
    if not summaries:
        raise DataError(
            "no_entries",
            f"The matrix of {n_cells:,} cells and {shape[1]:,} features has no entries other "
            "than zero. Check that the right matrix was exported.",
        )
    return summaries


def _tell(name: str, found: Survey, notices: Notices, *, is_main: bool, guessed: bool) -> None:
    if found.n_not_finite:
        notices.add(
            "not_finite",
            f"{name!r} has {found.n_not_finite:,} values that are NaN or infinite. The features "
            "that hold them are not scored.",
        )
    if is_main and guessed and not found.whole and found.kind != "scaled":
        notices.add(
            "values_assumed",
            f"The values of {name!r} are not whole numbers and were taken as `{found.kind}`. If "
            "that is wrong, read the files with `values`, or give a job `matrix.transform`.",
        )
    if is_main and found.n_empty_cells:
        notices.add(
            "empty_cells",
            f"{found.n_empty_cells:,} cells have no entries in {name!r}, and jobs leave them out. "
            "If the matrix is unfiltered, give jobs `subset.min_depth` to leave out empty "
            "droplets too.",
        )


def _cell_table(source: Source, notices: Notices) -> pa.Table:
    ids = unique_ids(source.cells, "cell", notices)
    own = {} if ids.equals(source.cells) else {"cell_name": source.cells}
    columns = [
        *annotations.stored_columns(own, notices).items(),
        *annotations.stored_columns(source.columns, notices).items(),
    ]
    given = ["cell", *(name for name, _ in columns)]
    names = unique(pa.array(given)).to_pylist()
    for old, new in zip(given, names, strict=True):
        if old != new:
            notices.add("renamed", f"The cell column {old!r} is called {new!r}: its name is taken.")
    return pa.table([ids, *(column for _, column in columns)], names=names)
