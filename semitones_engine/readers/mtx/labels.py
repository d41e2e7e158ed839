"""Reads the files that name a Matrix Market file's cells and features."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers import names
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.features import holds_types
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.inspection.labels import STABLE_ID, share
from semitones_engine.readers.source import Features
from semitones_engine.readers.text.columns import typed_columns
from semitones_engine.readers.text.grid import MAX_TITLE_ROWS, Grid, read_grid
from semitones_engine.spec.summary import PEAKS

HEADING = re.compile(
    r"(gene|feature|cell|peak|barcode|spot|ensembl|ensemblgene|bc)s?"
    r"(id|name|shortname|symbol|type|barcode|well)?s?|ids?|symbols?|names?|index|chr|chrom|seqnames"
)
STOCK_HEADING = re.compile(r"|x|v1|0|unnamed0")
"""What R and pandas call a column that has no name; a label could be written so too."""
CELL_COLUMNS = ("barcode", "barcodes", "cellbarcode", "bcwells", "cell", "cellid", "cellname")
SAMPLED = 1000


@dataclass(frozen=True)
class LabelFile:
    name: str
    grid: Grid
    counts: tuple[int, ...]
    """How many labels it may hold. A count alone never makes a header: labels would shift."""

    def columns(self, count: int) -> tuple[list[str] | None, list[pa.Array]]:
        """The headings if there are any, and the columns without any row numbers."""
        headed = count < len(self.grid)
        headings = self.grid.row(0) if headed else None
        columns = (self.grid.from_row(1) if headed else self.grid).columns
        if len(columns) > 1 and numbers_rows(columns[0]):
            if headings and STOCK_HEADING.fullmatch(names.plain(headings[0])):
                return headings[1:], columns[1:]
            # Ids may be 1, 2, 3 too; then a symbol follows, and perhaps a type.
            if not headings and len(columns) > 2 and not holds_types(columns[2]):
                return None, columns[1:]
        return headings, columns


def read_labels(file: InputFile, budget: Budget) -> LabelFile:
    grid = read_grid(file, budget)
    for number in range(min(len(grid), MAX_TITLE_ROWS + 1)):
        if _starts_with_headings(headed := grid.from_row(number)):
            return LabelFile(file.name, headed, (len(headed) - 1,))
        if all(grid.row(number)):  # Only rows with gaps can be titles.
            break
    stock = bool(STOCK_HEADING.fullmatch(names.plain(grid.row(0)[0])))
    odd = _first_stands_out(grid.columns[0])
    n = len(grid)
    if stock and odd:
        return LabelFile(file.name, grid, (n - 1,))
    return LabelFile(file.name, grid, (n, n - 1) if stock or odd else (n,))


def cell_labels(file: LabelFile, count: int) -> tuple[pa.Array, dict[str, pa.Array]]:
    """The cells' names, and the other columns of a file that has headings."""
    headings, columns = file.columns(count)
    if headings is None:
        return columns[1 if len(columns) > 1 and numbers_rows(columns[0]) else 0], {}
    named = _named(headings, columns)
    key = names.find_column(named, CELL_COLUMNS) if headings[0] else None
    cells = named.pop(next(iter(named)) if key is None else key)
    others = {name: column for name, column in named.items() if not column.equals(cells)}
    return cells, typed_columns(others, delimiter=file.grid.delimiter)


def feature_labels(file: LabelFile, count: int) -> Features:
    headings, columns = file.columns(count)
    if len(columns) > 2 and all(names.matches(c, r"^\d+$").false_count == 0 for c in columns[1:3]):
        chromosome, start, end = columns[:3]
        peaks = pc.binary_join_element_wise(chromosome, ":", start, "-", end, "")
        return Features(peaks, {"type": pa.repeat(PEAKS, count)})
    named = _named(headings or [str(place) for place in range(len(columns))], columns)
    # Whatever the headings do not say follows Cell Ranger's order: id, symbol, and then the rest.
    types = next((name for name, column in named.items() if holds_types(column)), None)
    free = [name for name in named if name != types] or list(named)
    key = names.find_column(named, names.ID_COLUMNS)
    if key is None:
        key = next((name for name in free[:2] if share(named[name], STABLE_ID) > 0.5), free[0])
    free = [name for name in free[:2] if name != key and _could_be_symbols(name, named[name])]
    by_place = {"name": named[free[0]]} if free else {}
    if types is not None:
        by_place["type"] = named[types]
    return Features(named[key], by_place | named)


def _starts_with_headings(grid: Grid) -> bool:
    return all(grid.row(0)[1:]) and any(
        HEADING.fullmatch(names.plain(column[0].as_py()))
        and not holds_types(column[:1])
        and column[0] not in column[1:SAMPLED]
        for column in grid.columns
    )


def _named(headings: list[str], columns: list[pa.Array]) -> dict[str, pa.Array]:
    return dict(zip(names.unique(pa.array(headings)).to_pylist(), columns, strict=True))


def _could_be_symbols(heading: str, column: pa.Array) -> bool:
    varied = len(column.unique()) > len(column) // 20
    return varied and names.plain(heading) not in names.FEATURE_COLUMNS


def numbers_rows(column: pa.Array) -> bool:
    numbers = names.numbered("", len(column))
    return bool(
        column.equals(numbers) or (column[0].as_py() == "0" and column[1:].equals(numbers[:-1]))
    )


def _first_stands_out(column: pa.Array) -> bool:
    """Whether all labels but the first are barcodes, or all but the first have a digit."""
    sample = column[:SAMPLED]
    return len(sample) > 3 and any(
        not (found := names.matches(sample, pattern))[0].as_py() and found.false_count == 1
        for pattern in (r"[ACGT]{8}", r"\d")
    )
