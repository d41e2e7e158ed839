"""Reads a file of rows as named columns, from text, Parquet or a workbook."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.cell_tables.spellings import BARCODE
from semitones_engine.readers.cell_tables.workbook import read_sheets
from semitones_engine.readers.files.damage import reporting_damage
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.names import matches, unique
from semitones_engine.readers.source import listing
from semitones_engine.readers.text.grid import MAX_TITLE_ROWS, Grid, read_grid, unreadable
from semitones_engine.spec.read_options import CellTableOptions
from semitones_engine.spec.summary import IN_TISSUE

VISIUM_HEADINGS = [
    *("barcode", IN_TISSUE, "array_row", "array_col"),
    *("pxl_row_in_fullres", "pxl_col_in_fullres"),
]
UNNAMED = "unnamed"
ROW_NAMES = "row_names"
"""What the column is called that R and pandas write without a heading."""
NUMBER = r"^[+-]?[\d., ]+([eE][+-]?\d+)?$"


@dataclass(frozen=True)
class Table:
    name: str
    """As messages give it."""
    columns: dict[str, pa.Array]
    delimiter: str | None = None
    """Set if the table was text, whose columns have no types yet."""
    decimal: str = "auto"

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


def read_tables(
    file: InputFile, keys: pa.Array, options: CellTableOptions, budget: Budget
) -> Iterator[Table]:
    """The file's one table, or a workbook's sheets. A row with one of `keys` is no heading."""
    if file.content == "parquet":
        yield Table(repr(file.name), _read_parquet(file, budget))
    elif file.content == "excel":
        mark = "." if options.decimal == "auto" else options.decimal
        for title, grid in read_sheets(file, options.sheet, mark, budget):
            name = f"{file.name!r} (sheet {title!r})"
            yield Table(name, _headed(file, grid, keys), grid.delimiter, mark)
    else:
        grid = read_grid(file, budget)
        yield Table(repr(file.name), _headed(file, grid, keys), grid.delimiter, options.decimal)


def _read_parquet(file: InputFile, budget: Budget) -> dict[str, pa.Array]:
    path = file.plain_path(budget)
    with reporting_damage(file.name):
        metadata = pa.parquet.read_metadata(path)
        groups = (metadata.row_group(n) for n in range(metadata.num_row_groups))
        stored = sum(group.total_byte_size for group in groups)
        budget.hold(file.name, max(stored, 8 * metadata.num_rows * metadata.num_columns))
        # Text stays a dictionary until its full size has been counted.
        with pa.parquet.ParquetFile(path, read_dictionary=metadata.schema.names) as opened:
            table = opened.read()
        table.validate(full=True)
        columns = [column.combine_chunks() for column in table.columns]
        for column in columns:
            if pa.types.is_dictionary(column.type):
                lengths = pc.binary_length(column.dictionary.cast("str")).take(column.indices)
                budget.hold(file.name, pc.sum(lengths, min_count=0).as_py())
        if not columns:
            raise unreadable(file, "it has no columns")
        headings = [ROW_NAMES if n == "__index_level_0__" else n for n in table.column_names]
        return dict(zip(_distinct(headings), columns, strict=True))


def _headed(file: InputFile, grid: Grid, keys: pa.Array) -> dict[str, pa.Array]:
    grid = grid.from_row(_count_title_rows(grid, keys))
    if _is_visium_list(grid):
        headings = VISIUM_HEADINGS
    elif _holds_key(grid.row(0)[:1], keys):
        raise unreadable(file, f"its first row, {listing(grid.row(0), 4)}, should name the columns")
    else:
        headings, grid = _distinct(grid.row(0)), grid.from_row(1)
    return dict(zip(headings, grid.columns, strict=True))


def _count_title_rows(grid: Grid, keys: pa.Array) -> int:
    """Rows with gaps that stand above a full row of words."""
    for number in range(min(len(grid), MAX_TITLE_ROWS + 1)):
        row = grid.row(number)
        if _holds_key(row, keys) or matches(pa.array(row), NUMBER).true_count:
            break
        if all(row[1:]):
            return number
    return 0


def _is_visium_list(grid: Grid) -> bool:
    """Space Ranger 1 wrote no headings; its second column is 0 or 1."""
    return (
        len(grid.columns) == len(VISIUM_HEADINGS)
        and matches(pa.array(grid.row(0)[1:]), NUMBER).true_count > 3
        and matches(grid.columns[1], r"^[01]([.,]0*)?([eE]\+?0+)?$").true_count > len(grid) / 2
        and grid.row(0)[1:] not in (list("12345"), list("01234"))  # Headings by pandas.
    )


def _holds_key(fields: list[str], keys: pa.Array) -> bool:
    row = pa.array(fields)
    return bool(pc.is_in(keys, row).true_count or matches(row, BARCODE).true_count)


def _distinct(headings: list[str]) -> list[str]:
    filled = [
        heading or (UNNAMED if place else ROW_NAMES) for place, heading in enumerate(headings)
    ]
    return list(unique(pa.array(filled, pa.string())).to_pylist())
