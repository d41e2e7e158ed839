"""Tables that come with a matrix: Visium's positions, and other coordinates or annotations."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from semitones_engine.readers.annotations import leave_out
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.cell_tables.cell_keys import Cells
from semitones_engine.readers.cell_tables.joining import join_table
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
BY_PRODUCTS = re.compile(
    r"(\.(json|log|md5)|(barcodes|features|genes)\.tsv|"
    r"(feature_reference|probe_set)\.(csv|parquet))(\.gz)?$",
    re.IGNORECASE,
)
"""Pipelines' files that annotate no cell, and the labels of a matrix that was not read."""
TABLE_FORMS = ("parquet", "text", "excel")
"""Of one table in several forms, the earliest is read."""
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
    unread = unread_tables([file for file in files if file not in candidates], budget)
    # Folders off the matrix's path hold a pipeline's by-products, such as Cell Ranger's `analysis`.
    above = PurePosixPath(matrix.name).parents
    near = [
        file
        for file in unread
        if PurePosixPath(file.name).parent in above and belongs(file, matrix, candidates)
    ]
    join_tables(source, near, [file for file in unread if file not in near], budget, notices)


def unread_tables(files: Sequence[InputFile], budget: Budget) -> list[InputFile]:
    """The files that may be cell tables, and have not been read in any of their forms."""
    tables = [f for f in files if f.content in TABLE_FORMS and not BY_PRODUCTS.search(f.name)]
    stems = {_stem(file) for file in tables if file.name in budget.held}
    unread = set()
    for file in sorted(tables, key=lambda file: TABLE_FORMS.index(file.content)):
        if _stem(file) not in stems:
            stems.add(_stem(file))
            unread.add(file.name)
    return [file for file in tables if file.name in unread]


def _stem(file: InputFile) -> str:
    return re.sub(r"\.(csv|parquet|xlsx)(\.gz)?$", "", file.name)


def join_tables(
    source: Source,
    tables: Sequence[InputFile],
    others: Sequence[InputFile],
    budget: Budget,
    notices: Notices,
) -> None:
    """Join those of `tables` that fit, and name the rest along with `others`."""
    largest = MAX_BYTES_PER_CELL * max(len(source.cells), 500)
    tried = [
        file
        for file in tables
        if file.path.stat().st_size * (GZIP_GAIN if file.compression else 1) <= largest
    ][:MAX_TABLES]
    for table in tried:
        try:
            _join(source, table, budget, notices)
        except SemitonesError as error:
            notices.add("table_not_joined", f"{table.name!r} was not used. {error.detail}")
    if rest := [file.name for file in (*tables, *others) if file not in tried]:
        notices.add(
            "files_not_read",
            f"Not read: {listing(rest, 6)}. A table of coordinates or cell annotations can be "
            "added to the dataset afterwards.",
        )


def _join(source: Source, table: InputFile, budget: Budget, notices: Notices) -> None:
    cells = Cells(unique(source.cells.fill_null("")), source.columns)
    told = Notices()  # Nothing is said of a table that then fails.
    joined = join_table(table, cells, CellTableOptions(), budget, told)
    embeddings = {n: e for n, e in joined.embeddings.items() if n not in source.embeddings}
    columns = {n: c for n, c in joined.columns.items() if n not in source.columns}
    notices.extend(told)
    for name in sorted({*joined.embeddings, *joined.columns} - {*embeddings, *columns}):
        leave_out(name, f"{table.name!r} repeats a name that the dataset has", notices)
    source.embeddings |= embeddings
    source.columns |= columns
    if embeddings or columns:
        notices.add("table_joined", f"Read {listing([*embeddings, *columns])} from {table.name!r}.")
