"""Lines up a table with a dataset's cells: by cell name or, for a sample sheet, by sample."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.cell_tables.cell_keys import (
    Cells,
    Match,
    key_columns,
    match_cells,
    rank_of_heading,
    sample_column,
)
from semitones_engine.readers.cell_tables.coordinates import split_coordinates
from semitones_engine.readers.cell_tables.sample_sheets import match_samples
from semitones_engine.readers.cell_tables.table import ROW_NAMES, Table, read_tables
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.names import matches
from semitones_engine.readers.samples.cells import SAMPLE
from semitones_engine.readers.source import Notices, listing
from semitones_engine.readers.text.columns import labels, stray_values, typed_columns
from semitones_engine.readers.text.grid import unreadable
from semitones_engine.spec.arrays import Float64s
from semitones_engine.spec.errors import DataError, OptionError, SemitonesError
from semitones_engine.spec.read_options import CellTableOptions


@dataclass(frozen=True)
class JoinedTable:
    """What a table adds, with one row per cell of the dataset."""

    embeddings: dict[str, Float64s]
    columns: dict[str, pa.Array]


def join_table(
    file: InputFile, cells: Cells, options: CellTableOptions, budget: Budget, notices: Notices
) -> JoinedTable:
    """Of a workbook, the first sheet that matches is taken."""
    keys = cells.ids
    if cells.samples is not None:
        keys = pa.concat_arrays([keys, cells.samples.unique().drop_null()])
    refusals = []
    for table in read_tables(file, keys, options, budget):
        try:
            match = _match(table, cells, options)
        except SemitonesError as error:
            if error.code not in ("no_cells_match", "unknown_column"):
                raise
            refusals.append(error)
            continue
        _tell(table, match, cells, notices)
        columns = _columns(table, match, cells, options, notices)
        if match.by is not None:  # All cells of a sample would lie on one spot.
            return JoinedTable({}, columns)
        return JoinedTable(*split_coordinates(columns, table.name, options, notices))
    raise refusals[0] if refusals else unreadable(file, "it is empty")


def _match(table: Table, cells: Cells, options: CellTableOptions) -> Match:
    given = ROW_NAMES if options.cell_column == "" else options.cell_column
    wanted = (*([] if given is None else [given]), *options.coordinates, *options.categorical)
    if unknown := [name for name in wanted if name not in table.columns]:
        raise OptionError(
            "unknown_column",
            f"{table.name} has no column {listing(unknown)}. It has {listing(table.columns, 30)}.",
        )
    if given is not None and pa.types.is_nested(table.columns[given].type):
        raise OptionError("unknown_column", f"{given!r} holds lists. Set `cell_column` to another.")
    # Sheets come first, for their numbers may fit whole-number cell ids by chance.
    sheet = None if _has_cell_ids(table, cells) else match_samples(table, cells, given)
    is_sheet = sheet and not sheet.repeated and sheet.n_rows >= len(table) / 2
    match = sheet if is_sheet else match_cells(table, cells, given)
    if match is None and given is not None:
        sheet = match_samples(table, cells, given, insist=True)
    if match is None and sheet and not sheet.repeated:
        match = sheet
    if match is None:
        # A table of other cells repeats its samples too.
        if (
            sheet is None
            or len(table) > sheet.n_cells / 10
            or 2 in map(rank_of_heading, table.columns)
        ):
            raise _no_match(table, cells, given)
        match = sheet
    if match.repeated:
        remedy = (
            "Keep one row per cell, named as in the dataset's `cell` column"
            if match.by is None
            else "Keep one row for each"
        )
        raise DataError(
            "repeated_rows",
            f"{table.name} has more than one row for {listing(match.repeated, 3)}. {remedy}.",
        )
    return match


def _has_cell_ids(table: Table, cells: Cells) -> bool:
    """Whether a column of text, not numbers, holds any."""
    return any(
        pc.is_in(cells.ids, column.filter(matches(column, r"\D"))).true_count
        for column in key_columns(table, None).values()
    )


def _no_match(table: Table, cells: Cells, given: str | None) -> DataError:
    columns = key_columns(table, given) or {"": pa.array([], pa.string())}
    keys = columns[max(columns, key=lambda name: (rank_of_heading(name), name != ROW_NAMES))]
    own = listing(cells.ids[:2].to_pylist())
    if cells.samples is not None:
        own += f", in the samples {listing(cells.samples.unique().drop_null().to_pylist(), 3)}"
    return DataError(
        "no_cells_match",
        f"The rows of {table.name} do not name the dataset's cells, or its samples, one to one. "
        f"The table has {listing(map(str, keys[:2].to_pylist())) or 'no rows'} and the dataset has "
        f"{own}. Write the names alike, "
        f"{'' if cells.samples is None else 'add a column `sample`, '}or set `cell_column`.",
    )


def _tell(table: Table, match: Match, cells: Cells, notices: Notices) -> None:
    rows = match.rows
    n_used = match.n_rows
    if match.by is not None:
        groups = cells.columns[match.by].cast("str")
        lacking = groups.filter(rows.is_null()).unique().drop_null().to_pylist()
        detail = f"{table.name} was joined by its {match.key!r} to the cell column {match.by!r}."
        notices.add("joined_by_sample", detail)
        if lacking or n_used < len(table):
            notices.add(
                "unmatched_rows",
                f"In {table.name}, {n_used:,} rows match a {match.by} and {len(table) - n_used:,} "
                f"match none. {rows.null_count:,} cells have no row"
                + (f": those of {listing(lacking)}." if lacking else "."),
            )
        return
    if match.respelled:
        cell = pc.index(rows.is_valid(), True).as_py()
        written = str(table.columns[match.key][rows[cell].as_py()].as_py())
        notices.add(
            "names_respelled",
            f"{table.name} spells cell names in another way, and was matched one to one: "
            f"{listing([written])} is the cell {listing([cells.ids[cell].as_py()])}.",
        )
    if n_used < len(table) or rows.null_count:
        notices.add(
            "unmatched_rows",
            f"{table.name} was joined by cell name: {n_used:,} rows match a cell, "
            f"{len(table) - n_used:,} match none, and {rows.null_count:,} cells have no row.",
        )


def _columns(
    table: Table, match: Match, cells: Cells, options: CellTableOptions, notices: Notices
) -> dict[str, pa.Array]:
    """The columns that are no keys, typed. Rows that match no cell have no say in types."""
    keys = {match.key, ROW_NAMES}
    if SAMPLE in table.columns and cells.samples is not None and not options.prefix:
        own = Table(table.name, {SAMPLE: table.columns[SAMPLE]})
        if (named := sample_column(own, cells)) and _agree(named[1], match, cells.samples):
            keys.add(SAMPLE)
    used = match.rows.unique().drop_null()
    columns = {n: column.take(used) for n, column in table.columns.items() if n not in keys}
    if not columns:
        raise DataError("nothing_to_add", f"{table.name} has no column beside the cell names.")
    given = {name: columns[name].cast("str") for name in options.categorical if name in columns}
    if table.delimiter is not None:
        given = {name: labels(column) for name, column in given.items()}
    text = {
        name: column.cast("str")
        for name, column in columns.items()
        if name not in given and (table.delimiter is not None or _may_have_units(column))
    }
    typed = typed_columns(text, delimiter=table.delimiter or ",", decimal=table.decimal)
    for name, column in typed.items():
        if strays := stray_values(column):
            notices.add(
                "numbers_as_labels",
                f"{name!r} holds mostly numbers, but is kept as labels because of "
                f"{listing(strays, 3)}. To use it as numbers, write all in one unit, or as blanks.",
            )
    places = pc.index_in(match.rows, used)
    return {name: column.take(places) for name, column in (columns | typed | given).items()}


def _agree(samples: pa.Array, match: Match, own: pa.Array) -> bool:
    return bool(pc.equal(samples.take(match.rows), own).true_count == match.n_cells)


def _may_have_units(column: pa.Array) -> bool:
    """In Parquet only these are mistyped: other text was meant as text."""
    kind = getattr(column.type, "value_type", column.type)
    if pa.types.is_nested(column.type) or kind not in (pa.string(), pa.large_string()):
        return False
    return bool(
        matches(column.cast("str"), r"^[+-]?[\d.,]+\s*[^\d.,]").true_count > len(column) / 2
    )
