"""Splits delimited text into columns of text, exactly as written. Callers say what they mean."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.files.signatures import REMEDIES
from semitones_engine.spec.errors import DataError

SAMPLED_LINES = 100
MAX_TITLE_ROWS = 5
"""Rows that a spreadsheet may have above the headings, padded to the table's width."""
MAX_LINE = 1 << 16
MAX_COLUMNS = 5000
LINE = re.compile(r"[^\r\n]+")
NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Grid:
    """The rows of a table, a header row included."""

    columns: list[pa.Array]
    delimiter: str

    def __len__(self) -> int:
        return len(self.columns[0])

    def row(self, number: int) -> list[str]:
        return [column[number].as_py() for column in self.columns]

    def from_row(self, number: int) -> "Grid":
        return Grid([column[number:] for column in self.columns], self.delimiter)


def read_grid(file: InputFile, budget: Budget) -> Grid:
    """Blank rows and columns, space around fields, and notes above the table are dropped."""
    text = _read_text(file, budget)
    lines = list(islice((m for m in LINE.finditer(text) if m[0].strip()), SAMPLED_LINES))
    if not lines:
        raise unreadable(file, "it is empty")
    if any(len(line[0]) > MAX_LINE for line in lines):
        raise unreadable(file, f"a line is longer than {MAX_LINE:,} characters")
    delimiter, rows = _split([line[0] for line in lines])
    width = _usual_width(rows)
    if width > MAX_COLUMNS:
        raise unreadable(file, f"it has more than {MAX_COLUMNS:,} columns")
    first = next((n for n, row in enumerate(rows) if len(row) == width and not _is_note(row)), 0)
    above = rows[first - 1] if first else []
    start, lead = lines[first].start(), ""
    if above and len(above) == width - 1 and all(above) and not _is_note(above):
        # R's write.table gives the column of row names no heading.
        start, lead = lines[first - 1].start(), delimiter
    elif len(above) > width and not above[0].startswith("#"):
        raise _ragged(file, lines[first - 1][0], len(above), width)

    columns = _parse(file, (lead + text[start:]).encode(), delimiter, width)
    filled = [pc.not_equal(column, "") for column in columns]
    keep = filled[0]
    for other in filled[1:]:
        keep = pc.or_(keep, other)
    if not keep.true_count:
        raise unreadable(file, "it is empty")
    kept = [column for column, full in zip(columns, filled, strict=True) if full.true_count]
    return Grid([column.filter(keep) for column in kept] if keep.false_count else kept, delimiter)


def unreadable(file: InputFile, cause: str) -> DataError:
    return DataError(
        "malformed_table",
        f"{file.name!r} cannot be read as a table: {cause}. Save it as CSV or TSV in UTF-8, "
        "with the same columns in every row.",
    )


def _read_text(file: InputFile, budget: Budget) -> str:
    if file.content != "text":
        raise unreadable(file, f"it is {REMEDIES.get(file.content, ['a matrix'])[0]}")
    with file.open(budget) as stream:
        data = stream.read_all()
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise unreadable(file, f"line {line:,} is not UTF-8 text") from error


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    """The delimiter that cuts most lines alike, and the lines cut by it."""
    for delimiter in "\t;, ":
        rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines]
        width = _usual_width(rows)
        alike = [row for row in rows if len(row) == width]
        if width < 2 or len(alike) < len(rows) / 2:
            continue
        # Spaces also occur inside names, as in `Sample 1`; ids do not repeat.
        distinct = len({row[0] for row in alike}) > len(alike) / 2
        if delimiter in "\t;," or (width > 2 and alike[-1][1].isdigit()) or distinct:
            return delimiter, rows
    return NO_DELIMITER, [[line] for line in lines]


def _is_note(row: list[str]) -> bool:
    """A comment; a full row such as `#chr,start,end` is the headings."""
    return row[0].startswith("#") and not (len(row) > 1 and all(row))


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def _parse(file: InputFile, data: bytes, delimiter: str, width: int) -> list[pa.Array]:
    ragged = []

    def on_ragged(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(delimiter, "").strip():
            return "skip"
        ragged.append(_ragged(file, row.text, row.actual_columns, width))
        return "error"

    names = [str(number) for number in range(width)]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=names, use_threads=False),
            pa.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        return [pc.utf8_trim_whitespace(column.combine_chunks()) for column in table.columns]
    except pa.ArrowInvalid as error:
        raise ragged[0] if ragged else unreadable(file, "a quote is never closed") from error


def _ragged(file: InputFile, line: str, found: int, width: int) -> DataError:
    return unreadable(file, f"the row {line[:100]!r} has {found} fields, and most have {width}")
