"""Reads a dense table once, as a stream.

Its rows' names are known only at its end, and a `Source` needs them first. So the entries that are
not zero wait in a scratch file, which is far smaller than the text.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.count_tables.layout import MAX_LINE, Layout, check_length, not_counts
from semitones_engine.readers.count_tables.rows import NO_NUMBER, ROW_FIELDS, parse_rows
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.overlap import map_ahead
from semitones_engine.readers.source import Entries
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_engine.spec.errors import DataError


@dataclass(frozen=True)
class Scan:
    n_rows: int
    labels: list[pa.Array]
    """The columns left of the numbers, then those right of them."""
    entries: Iterator[Entries]
    """With the table's rows as `cells`."""


class _Block(NamedTuple):
    text: memoryview
    rows: Int64s
    columns: Int32s
    values: Float32s
    n_lines: int
    fault: int
    faulty_start: int
    faulty_field: int


def scan(file: InputFile, layout: Layout, spool: IO[bytes], budget: Budget) -> Scan:
    n_labels = len(layout.before) + len(layout.after)
    labels: list[list[pa.Array]] = [[] for _ in range(n_labels)]
    ends: list[Int64s] = []
    n_rows, n_lines = 0, layout.n_skipped_lines
    with file.open(budget) as stream:
        stream.seek(layout.n_skipped)
        for block in map_ahead(partial(_parse, layout), stream.whole_lines(MAX_LINE)):
            n_lines += block.n_lines
            if block.fault:
                raise _fault(file, layout, block, n_lines + 1)
            if not len(block.rows):
                continue
            n_rows += len(block.rows)
            check_length(n_rows, "or more rows", budget)
            for parts, part in zip(labels, _labels(file, layout, block), strict=True):
                budget.hold(file.name, part.nbytes)
                parts.append(part)
            ends.append(block.rows[:, -1].copy())
            budget.check_disk(block.columns.nbytes + block.values.nbytes)
            spool.writelines((block.columns.data, block.values.data))
    columns = [pa.chunked_array(parts, pa.string()).combine_chunks() for parts in labels]
    return Scan(n_rows, columns, _replay(spool, ends, n_rows))


def _parse(layout: Layout, text: memoryview) -> _Block:
    # A value, even an empty one, takes a byte. Pages that are never written cost no memory.
    rows = np.empty((len(text) // layout.n_values + 1, ROW_FIELDS), np.int64)
    columns, values = np.empty(len(text) + 1, np.int32), np.empty(len(text) + 1, np.float32)
    n_rows, *outcome = parse_rows(
        np.frombuffer(text, np.uint8),
        *(ord(layout.delimiter), ord(layout.mark)),
        *(len(layout.before), layout.n_values, len(layout.after)),
        rows,
        columns,
        values,
    )
    count = rows[n_rows - 1, -1] if n_rows else 0
    return _Block(text, rows[:n_rows], columns[:count], values[:count], *outcome)


def _labels(file: InputFile, layout: Layout, block: _Block) -> list[pa.Array]:
    columns = []
    for n_fields, spans in (
        (len(layout.before), block.rows[:, :2]),
        (len(layout.after), block.rows[:, 2:4]),
    ):
        if not n_fields:
            continue
        try:
            rows = layout.split([str(block.text[a:b], "utf-8-sig") for a, b in spans.tolist()])
        except (UnicodeDecodeError, csv.Error) as error:
            raise not_counts(file, f"a row's name is not plain UTF-8 text ({error})") from error
        for place in range(n_fields):
            columns.append(pa.array([row[place] if place < len(row) else "" for row in rows]))
    return columns


def _replay(spool: IO[bytes], ends: list[Int64s], n_rows: int) -> Iterator[Entries]:
    spool.seek(0)
    first = 0
    for own in ends:
        columns = np.frombuffer(spool.read(4 * own[-1]), np.int32)
        values = np.frombuffer(spool.read(4 * own[-1]), np.float32)
        rows = np.arange(first, first + len(own), dtype=np.int32).repeat(np.diff(own, prepend=0))
        first += len(own)
        yield Entries(rows, columns, values, first / n_rows)
    spool.truncate(0)  # Storing needs the disk next.


def _fault(file: InputFile, layout: Layout, block: _Block, line_number: int) -> DataError:
    line = re.split(rb"[\r\n]", block.text[block.faulty_start :], maxsplit=1)[0]
    try:
        (fields,) = layout.split([str(line, "utf-8")])
    except (UnicodeDecodeError, csv.Error):
        return not_counts(file, f"line {line_number:,} is not plain UTF-8 text")
    width = len(layout.before) + layout.n_values + len(layout.after)
    place = f"line {line_number:,}, which begins {fields[0][:60]!r},"
    if block.fault == NO_NUMBER and block.faulty_field < len(fields):
        value = fields[block.faulty_field][:60]
        return not_counts(file, f"{place} has {value!r} in column {block.faulty_field + 1:,}")
    hint = ", so the file may be cut short" if len(fields) < width else ""
    return not_counts(file, f"{place} has {len(fields):,} fields and not {width:,}{hint}")
