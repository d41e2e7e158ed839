"""Reads a table with a row per cell, and lines its rows up with a dataset's cells."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.damage import reporting_damage
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.names import matches, unique
from semitones_engine.readers.source import Notices, listing
from semitones_engine.readers.text.columns import MISSING_TEXT, typed_columns
from semitones_engine.readers.text.grid import MAX_TITLE_ROWS, Grid, read_grid, unreadable
from semitones_engine.spec.errors import DataError, OptionError
from semitones_engine.spec.read_options import CellTableOptions
from semitones_engine.spec.summary import IN_TISSUE

VISIUM_HEADINGS = [
    *("barcode", IN_TISSUE, "array_row", "array_col"),
    *("pxl_row_in_fullres", "pxl_col_in_fullres"),
]
UNNAMED = "unnamed"
NUMBER = r"^[+-]?[\d., ]+([eE][+-]?\d+)?$"


@dataclass(frozen=True)
class _Table:
    columns: dict[str, pa.Array]
    delimiter: str | None = None
    """Set if the table was text, whose columns have no types yet."""


def joined_columns(
    file: InputFile, cells: pa.Array, options: CellTableOptions, budget: Budget, notices: Notices
) -> dict[str, pa.Array]:
    """The table's columns other than the cell names, with one row per cell of the dataset."""
    is_parquet = file.content == "parquet"
    table = _read_parquet(file, budget) if is_parquet else _read_text(file, budget, cells)
    columns = dict(table.columns)
    given = [options.cell_column] if options.cell_column is not None else []
    if unknown := [
        n for n in (*given, *options.coordinates, *options.categorical) if n not in columns
    ]:
        raise OptionError(
            "unknown_column",
            f"{file.name!r} has no column {listing(unknown)}. It has {listing(columns, 30)}.",
        )
    key = given[0] if given else max(columns, key=lambda name: _key_score(columns[name], cells))
    rows = _match(file, columns.pop(key).cast("str"), cells, notices)

    # Row numbers from R or pandas have no heading. Rows that match no cell have no say in types.
    columns = {n: c.take(rows) for n, c in columns.items() if n not in ("", "__index_level_0__")}
    if not columns:
        raise DataError("nothing_to_add", f"{file.name!r} has no column beside the cell names.")
    labels = {name: columns[name].cast("str") for name in options.categorical if name in columns}
    if table.delimiter is not None:
        labels = {n: pc.if_else(matches(c, MISSING_TEXT), None, c) for n, c in labels.items()}
        others = {name: column for name, column in columns.items() if name not in labels}
        columns |= typed_columns(others, delimiter=table.delimiter, decimal=options.decimal)
    return columns | labels


def _read_parquet(file: InputFile, budget: Budget) -> _Table:
    path = file.plain_path(budget)
    with reporting_damage(file.name):
        metadata = pa.parquet.read_metadata(path)
        groups = (metadata.row_group(n) for n in range(metadata.num_row_groups))
        stored = sum(group.total_byte_size for group in groups)
        budget.hold(file.name, max(stored, 8 * metadata.num_rows * metadata.num_columns))
        # Text stays a dictionary until its full size has been counted.
        with pa.parquet.ParquetFile(path, read_dictionary=metadata.schema.names) as parquet:
            table = parquet.read()
        table.validate(full=True)
        columns = [column.combine_chunks() for column in table.columns]
        for column in columns:
            if pa.types.is_dictionary(column.type):
                lengths = pc.binary_length(column.dictionary.cast("str")).take(column.indices)
                budget.hold(file.name, pc.sum(lengths, min_count=0).as_py())
        if not columns:
            raise unreadable(file, "it has no columns")
        return _Table(dict(zip(_distinct(table.column_names), columns, strict=True)))


def _read_text(file: InputFile, budget: Budget, cells: pa.Array) -> _Table:
    grid = read_grid(file, budget)
    grid = grid.from_row(_count_title_rows(grid, cells))
    if _is_visium_list(grid):
        headings = VISIUM_HEADINGS
    elif _names_a_cell(grid.row(0)[:1], cells):
        first = listing(grid.row(0), 4)
        raise unreadable(file, f"its first row, {first}, should name the columns")
    else:
        headings, grid = _distinct(grid.row(0)), grid.from_row(1)
    return _Table(dict(zip(headings, grid.columns, strict=True)), grid.delimiter)


def _count_title_rows(grid: Grid, cells: pa.Array) -> int:
    """Rows with gaps that stand above a full row of words."""
    for number in range(min(len(grid), MAX_TITLE_ROWS + 1)):
        row = grid.row(number)
        if _names_a_cell(row, cells) or matches(pa.array(row), NUMBER).true_count:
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


def _names_a_cell(fields: list[str], cells: pa.Array) -> bool:
    return bool(pc.is_in(cells, pa.array(fields)).true_count)


def _distinct(headings: list[str]) -> list[str]:
    filled = [heading or (UNNAMED if place else "") for place, heading in enumerate(headings)]
    return list(unique(pa.array(filled, pa.string())).to_pylist())


def _key_score(column: pa.Array, cells: pa.Array) -> int:
    if pa.types.is_nested(column.type) or pa.types.is_floating(column.type):
        return -1
    return int(pc.is_in(cells, column.cast("str")).true_count)


def _match(file: InputFile, keys: pa.Array, cells: pa.Array, notices: Notices) -> pa.Array:
    """For each cell, its row in the table or null."""
    rows = pc.index_in(cells, keys)
    used = keys.filter(pc.is_in(keys, cells))
    if not len(used):
        raise DataError(
            "no_cells_match",
            f"No row of {file.name!r} names a cell of the dataset. The table has "
            f"{listing(map(str, keys[:2].to_pylist())) or 'no rows'} and the dataset has "
            f"{listing(cells[:2].to_pylist())}. Write the names alike, or set `cell_column`.",
        )
    counted = used.value_counts()
    repeated = counted.field("values").filter(pc.greater(counted.field("counts"), 1))
    if len(repeated):
        raise DataError(
            "repeated_rows",
            f"{file.name!r} has more than one row for {listing(repeated.to_pylist(), 3)}. "
            "Keep one row per cell, named as in the dataset's `cell` column.",
        )
    if len(used) < len(keys) or rows.null_count:
        notices.add(
            "unmatched_rows",
            f"{file.name!r} was joined by cell name: {len(used):,} rows match a cell, "
            f"{len(keys) - len(used):,} match none, and {rows.null_count:,} cells have no row.",
        )
    return rows
