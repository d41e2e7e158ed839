"""Writes what a reader found as a dataset folder, and tells what it is."""

from collections.abc import Callable
from pathlib import Path

from semitones_engine.readers import annotations
from semitones_engine.readers.aggregation import add_samples
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.positions import settle_positions
from semitones_engine.readers.source import Notices, Source
from semitones_engine.readers.storing.cells import cell_table
from semitones_engine.readers.storing.matrices import StoredMatrix, store_matrix
from semitones_engine.runtime.progress import Progress
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.matrices import SMOOTHED, best_matrix, fault_of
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
    matrices, main = _store_matrices(source, folder, options, budget, notices, progress)
    if fault := fault_of(main.summary):
        if fault.code != SMOOTHED:  # Naming the matrix in a job would not mend these.
            raise DataError(fault.code, fault.detail)
        notices.append(fault)
    elif fault := fault_of(matrices[0]):
        notices.add(fault.code, f"Jobs take {main.summary.name!r}. {fault.detail}")
    notices.extend(notice for notice in main.notices if notice not in notices)

    local = settle_positions(source, notices)
    embeddings = annotations.stored_embeddings(source.embeddings, notices, not_spatial=local)
    positions = next((array for embedding, array in embeddings if embedding.spatial), None)
    if positions is not None:  # Slides would lie over each other, whatever format they came in.
        add_samples(source, [], notices)
    cells = cell_table(source, main, positions, notices)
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
) -> tuple[list[MatrixSummary], StoredMatrix]:
    """Their summaries, and the one that jobs take by default."""

    def reporter(number: int) -> Callable[[float], None]:
        total = len(source.matrices)
        return lambda share: progress("reading", (number + share) / total) if progress else None

    if not source.matrices:
        raise DataError(
            "no_matrix", "There is no matrix: no `X`, `raw` or layer. Save the data with one."
        )
    stored: list[StoredMatrix] = []
    for number, (name, matrix) in enumerate(source.matrices.items()):
        found = store_matrix(
            name,
            matrix,
            source.cells,
            storage.matrix_files(folder, len(stored)),
            # What the caller says of the values is said of the first matrix.
            options=ReadOptions(genome=options.genome) if stored else options,
            budget=budget,
            notices=notices,
            on_progress=reporter(number),
        )
        stored += [found] if found else []
    if not stored:
        raise DataError(
            "no_entries",
            f"The matrix of {len(source.cells):,} cells and {len(matrix.features.ids):,} features "
            "has no entries other than zero. Check that the right matrix was exported.",
        )
    summaries = [matrix.summary for matrix in stored]
    return summaries, stored[summaries.index(best_matrix(summaries))]
