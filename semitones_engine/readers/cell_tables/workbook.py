"""The sheets of an Excel workbook (.xlsx), as the text that a CSV file would hold."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.damage import damaged
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.source import listing
from semitones_engine.readers.text.grid import MAX_COLUMNS, Grid, unreadable
from semitones_engine.spec.errors import DataError, OptionError, SemitonesError

MAX_SHEETS = 20
MAX_ROWS = 1 << 20
"""Excel's own limit. The library yields every empty row up to the number that a file states."""
FIELD_BYTES = 8


def read_sheets(
    file: InputFile, wanted: str | None, decimal: str, budget: Budget
) -> Iterator[tuple[str, Grid]]:
    """Each visible sheet that is not empty, or the one called `wanted`."""
    import openpyxl  # slow to import, and seldom needed

    if not file.head.startswith(b"PK"):
        raise DataError(
            "unsupported_format",
            f"{file.name!r} is an .xls workbook, or has a password. Save it as .xlsx or CSV.",
        )
    try:
        with file.plain_path(budget).open("rb") as opened:
            _count_contents(file, zipfile.ZipFile(opened), budget)
            with warnings.catch_warnings(action="ignore"):  # Of styles that it does not know.
                book = openpyxl.load_workbook(
                    opened, read_only=True, data_only=True, keep_links=False
                )
            with closing(book):
                for sheet in _chosen(file, book.worksheets, wanted):
                    if columns := _columns(file, sheet, decimal, budget):
                        yield sheet.title, Grid(columns, "\t")
    except (SemitonesError, MemoryError):
        raise
    except Exception as error:  # The library has no error of its own for a broken file.
        raise damaged(file.name, error) from error


def _count_contents(file: InputFile, archive: zipfile.ZipFile, budget: Budget) -> None:
    for entry in archive.infolist():
        budget.count_file()
        # zipfile inflates the other methods without a bound on memory.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged(file.name, "it is not compressed as a workbook is")
        budget.hold(file.name, entry.file_size)


def _chosen(file: InputFile, sheets: list[Any], wanted: str | None) -> list[Any]:
    if wanted is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"][:MAX_SHEETS]
    if named := [sheet for sheet in sheets if sheet.title == wanted]:
        return named
    raise OptionError(
        "unknown_sheet",
        f"{file.name!r} has no sheet {wanted!r}. It has {listing(s.title for s in sheets)}.",
    )


def _columns(file: InputFile, sheet: Any, decimal: str, budget: Budget) -> list[pa.Array]:
    """Blank rows and columns are dropped."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    columns: dict[int, list[str]] = {}
    n_rows = 0
    with warnings.catch_warnings(action="ignore"):
        for number, row in enumerate(sheet.iter_rows(values_only=True)):
            if number >= MAX_ROWS or len(columns) > MAX_COLUMNS:
                raise unreadable(file, f"it is past {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns")
            fields = {n: _text(value, decimal) for n, value in enumerate(row) if value is not None}
            new = [place for place, text in fields.items() if text and place not in columns]
            budget.hold(file.name, FIELD_BYTES * (max(len(row), len(columns)) + n_rows * len(new)))
            if any(fields.values()):
                columns |= {place: [""] * n_rows for place in new}
                for place, column in columns.items():
                    column.append(fields.get(place, ""))
                n_rows += 1
    return [pa.array(columns[place], pa.string()) for place in sorted(columns)]


def _text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip()
