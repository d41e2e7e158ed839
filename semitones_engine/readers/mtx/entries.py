"""Parses Matrix Market text as a stream, inflating one block while others are parsed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.input_file import BLOCK, InputFile
from semitones_engine.readers.mtx.lines import OUTSIDE, parse_lines
from semitones_engine.readers.overlap import map_ahead
from semitones_engine.readers.source import Entries
from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_engine.spec.errors import DataError

BANNER = re.compile(
    rb"matrixmarket\s+matrix\s+(coordinate|array)\s+"
    rb"(integer|unsigned-integer|real|double|float|pattern)(?:[ \t]+(general|symmetric))?\s*$"
)
LINE = re.compile(rb"([^\r\n]*)(\r\n?|\n|\Z)")
MAX_HEADER = 1 << 18
SPLICING_STATES = 3


@dataclass(frozen=True)
class Header:
    n_rows: int
    n_columns: int
    n_entries: int
    n_indices: int
    """Indices on a line: 2, or none in an `array`."""
    n_values: int
    """Values on a line: none in a `pattern`, and three in STARsolo's early Velocyto output."""
    symmetric: bool
    size: int
    """In bytes."""
    n_lines: int


class _Parsed(NamedTuple):
    rows: Int32s
    columns: Int32s
    values: Float32s
    n_lines: int
    fault: int
    faulty_line: bytes


def read_header(file: InputFile, budget: Budget) -> Header:
    with file.open(budget) as stream:
        text = stream.read(MAX_HEADER)
    lines = (
        (number, line[1].strip(), line.end())
        for number, line in enumerate(LINE.finditer(text), 1)
        if line[1].strip()
    )
    _, first, _ = next(lines)
    banner = BANNER.search(first.lower())
    if not banner or (banner[1] == b"array" and (banner[2] == b"pattern" or b"symm" in banner[0])):
        raise _malformed(
            file,
            f"it begins with {_shown(first)}, and only `matrix coordinate` or `matrix array` "
            "files of `integer`, `real` or `pattern` values, in `general` form, are read",
        )
    dense, symmetric = banner[1] == b"array", banner[3] == b"symmetric"
    number, line, end = next((item for item in lines if item[1][:1] != b"%"), (0, b"", 0))
    if not re.fullmatch(rb"\d{1,30}(\s+\d{1,30}){%d}" % (1 if dense else 2), line):
        raise _malformed(file, f"{_shown(line)} stands where the matrix's size should")
    n_rows, n_columns, *stated = map(int, line.split())
    if symmetric and n_rows != n_columns:
        raise _malformed(file, "it is `symmetric` but not square")
    n_entries = n_rows * n_columns if dense else stated[0]
    budget.count_declared(n_entries * len(b"0\n" if dense else b"1 1\n"))
    _, first_entry, _ = next(lines, (0, b"", 0))
    n_values = 0 if banner[2] == b"pattern" else 1
    if n_values and not dense and re.fullmatch(rb"\d+(\s+\d+){4}", first_entry):
        n_values = SPLICING_STATES
    return Header(n_rows, n_columns, n_entries, 0 if dense else 2, n_values, symmetric, end, number)


def read_entries(
    file: InputFile, header: Header, budget: Budget, *, cells_as_rows: bool
) -> Iterator[Entries]:
    n_entries, n_lines = 0, header.n_lines
    total, at_the_edge = 0.0, False
    with file.open(budget) as stream:
        stream.seek(header.size)
        for parsed in map_ahead(partial(_parse_block, header), stream.whole_lines(BLOCK)):
            n_lines += parsed.n_lines
            if parsed.fault:
                raise _fault(file, header, parsed, n_lines + 1)
            rows, columns, values = parsed[:3]
            first, n_entries = n_entries, n_entries + len(values)
            if n_entries > header.n_entries:
                raise _malformed(file, f"it declares {header.n_entries:,} entries and has more")
            if header.n_indices and len(values) and total <= header.n_entries:
                total += values.sum(dtype=np.float64)
                at_the_edge = rows[-1] + 1 == header.n_rows or columns[-1] + 1 == header.n_columns
            if not header.n_indices:
                places = np.flatnonzero(values)
                columns, rows = np.array(np.divmod(first + places, header.n_rows), np.int32)
                values = values[places]
            done = n_entries / max(1, header.n_entries)
            if header.symmetric:
                off = rows != columns
                yield Entries(rows[off], columns[off], values[off], done)
                yield Entries(columns, rows, values, done)
            else:
                cells, features = (rows, columns) if cells_as_rows else (columns, rows)
                yield Entries(cells, features, values, done)
    # DNBelab's tools declare the sum of the values in place of their number.
    if n_entries < header.n_entries and not (total == header.n_entries and at_the_edge):
        raise DataError(
            "truncated_matrix",
            f"{file.name!r} is cut short: it declares {header.n_entries:,} entries and has "
            f"{n_entries:,}. Download or write it again.",
        )


def _parse_block(header: Header, text: memoryview) -> _Parsed:
    n_fields = header.n_indices + header.n_values
    most = len(text) // (2 * n_fields)
    rows, columns = np.empty((2, most if header.n_indices else 0), np.int32)
    values = np.empty(most, np.float32)
    shape = (header.n_rows, header.n_columns)
    count, n_lines, fault, start = parse_lines(
        np.frombuffer(text, np.uint8), n_fields, *shape, rows, columns, values
    )
    line = b"".join(bytes(text[start : start + 100]).splitlines()[:1])
    return _Parsed(rows[:count], columns[:count], values[:count], n_lines, fault, line)


def _fault(file: InputFile, header: Header, parsed: _Parsed, line_number: int) -> DataError:
    place = f"line {line_number:,} is {_shown(parsed.faulty_line)}"
    if parsed.fault == OUTSIDE:
        size = f"{header.n_rows:,} x {header.n_columns:,}"
        return _malformed(file, f"{place}, outside the declared {size} (indices start at 1)")
    fields = ["row", "column"][: header.n_indices] + ["value"] * header.n_values
    return _malformed(file, f"{place}, and should be `{' '.join(fields)}` in plain numbers")


def _malformed(file: InputFile, cause: str) -> DataError:
    return DataError(
        "malformed_matrix",
        f"{file.name!r} cannot be read as Matrix Market: {cause}. Download or write it again.",
    )


def _shown(line: bytes) -> str:
    return repr(line[:100].decode(errors="replace"))
