"""Tables that come with a matrix: Visium's positions, and other coordinates or annotations."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from semitones_engine.readers.annotations import leave_out
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.cell_tables.coordinates import split_coordinates
from semitones_engine.readers.cell_tables.joining import joined_columns
from semitones_engine.readers.files.choosing import belongs, companion, sample_of
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.names import unique
from semitones_engine.readers.source import Notices, Source, listing
from semitones_engine.spec.errors import DataError, SemitonesError
from semitones_engine.spec.read_options import CellTableOptions

POSITION_FILES = [
    rf"tissue_positions{ending}(\.gz)?$"
    for ending in (r"\.parquet", r"\.csv", r".*\.(csv|tsv|txt)")
]
MAX_TABLES = 10
GZIP_GAIN = 5
MAX_BYTES_PER_CELL = 2000
"""A larger table is a second copy of the counts, not annotations."""


def join_side_tables(
    source: Source,
    matrix: InputFile,
    candidates: Sequence[InputFile],
    files: Sequence[InputFile],
    budget: Budget,
    notices: Notices,
) -> None:
    """Positions must be sound. Any other table is joined if it can be, and named if it is not."""
    other_samples = [other for other in candidates if sample_of(other) != sample_of(matrix)]
    if positions := companion(matrix, files, other_samples, POSITION_FILES):
        _join(source, positions, budget, notices)
        if "spatial" not in source.embeddings:
            raise DataError(
                "no_positions",
                f"{positions.name!r} has no columns `pxl_col_in_fullres` and `pxl_row_in_fullres`, "
                "or `x` and `y`. Send the file as Space Ranger wrote it, or leave it out.",
            )

    unread = [
        file
        for file in files
        if file.content in ("text", "parquet")
        and file.name not in budget.held
        and not file.name.endswith(".json")
    ]
    # Folders off the matrix's path hold a pipeline's by-products, such as Cell Ranger's `analysis`.
    above = PurePosixPath(matrix.name).parents
    largest = MAX_BYTES_PER_CELL * max(len(source.cells), 500)
    near = [
        file
        for file in unread
        if PurePosixPath(file.name).parent in above
        and file.path.stat().st_size * (GZIP_GAIN if file.gzipped else 1) <= largest
    ]
    tried = [file for file in near[:MAX_TABLES] if belongs(file, matrix, candidates)]
    for table in tried:
        try:
            _join(source, table, budget, notices)
        except SemitonesError as error:
            notices.add("table_not_joined", f"{table.name!r} was not used. {error.detail}")
    if rest := [file.name for file in unread if file not in tried]:
        notices.add(
            "files_not_read",
            f"Not read: {listing(rest, 6)}. A table of coordinates or cell annotations can be "
            "added to the dataset afterwards.",
        )


def _join(source: Source, table: InputFile, budget: Budget, notices: Notices) -> None:
    options = CellTableOptions()
    joined = joined_columns(table, unique(source.cells.fill_null("")), options, budget, notices)
    embeddings, columns = split_coordinates(joined, options, notices)
    for name in sorted(embeddings.keys() & source.embeddings | columns.keys() & source.columns):
        leave_out(name, f"{table.name!r} repeats a name that the dataset has", notices)
    source.embeddings |= {n: e for n, e in embeddings.items() if n not in source.embeddings}
    source.columns |= {n: c for n, c in columns.items() if n not in source.columns}
    notices.add("table_joined", f"Read {listing([*embeddings, *columns])} from {table.name!r}.")
