"""Works out from a table's first lines where its headings, labels and numbers are."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

import pyarrow as pa

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.mtx.labels import HEADING
from semitones_engine.readers.names import matches, plain
from semitones_engine.readers.positions import position_columns
from semitones_engine.spec.arrays import Bools
from semitones_engine.spec.errors import DataError

MAX_LINE = 1 << 26
MAX_SAMPLED_BYTES = 1 << 28
SAMPLED_LINES = range(12, 200)
ENOUGH_BYTES = 1 << 19
MAX_LABEL_COLUMNS = 30
NUMBER = r"^(?i:[+-]?((\d[\d.,]*|[.,]\d+)(e[+-]?\d+)?|inf)|nan?|#?n/a|)$"
ANNOTATION = re.compile(
    r"|(gene|transcript|exon|effective)?length|start|end|strand|entrez(gene)?(id)?|unnamed\d*|"
    r"fov|slide(id)?|entityid|cellindex|clusters?|batch|(grand)?totals?(counts?|umis?)?|sum|mean|"
    r"n(umi|genes?|counts?)|n(count|feature)rna"
)
"""Headings of numbers that are not counts, in their plain form."""


@dataclass(frozen=True)
class Layout:
    delimiter: str
    mark: str
    """The decimal mark."""
    n_skipped: int
    """Bytes above the first row of numbers."""
    n_skipped_lines: int
    before: list[str]
    """The headings of the columns left of the numbers."""
    headings: list[str] | None
    n_values: int
    after: list[str]

    def split(self, lines: list[str]) -> list[list[str]]:
        return _split(lines, self.delimiter)


def read_layout(file: InputFile, budget: Budget) -> Layout:
    lines = _first_lines(file, budget)
    texts = [text for text, _, _ in lines]
    delimiter = next(
        (d for d in "\t;, " if all(d in _unquoted(t) for t in texts[-3:-1] or texts)), None
    )
    if len(lines) < 2 or delimiter is None:
        raise not_counts(file, "it has only one row or one column")
    try:
        rows = [_without_padding(row) for row in _split(texts, delimiter)]
    except csv.Error as error:
        raise not_counts(file, str(error)) from error
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    # Titles have gaps; R writes no heading above its row names.
    top = next((n for n, row in enumerate(rows) if _is_full(row, width)), 0)
    width = max(width, len(rows[top]))
    first = [""] * (width - len(rows[top])) + rows[top]
    headed = _is_header(first, rows[top + 1 :])
    body = [
        row + [""] * (width - len(row)) for row in rows[top + headed :] if 1 < len(row) <= width
    ]
    if not body:
        raise not_counts(file, "it has no rows of numbers")
    check_length(width - MAX_LABEL_COLUMNS, "or more columns", budget)

    fields = pa.array([field for row in body for field in row], pa.string())
    numeric = matches(fields, NUMBER).to_numpy(zero_copy_only=False).reshape(-1, width)
    n_before, n_after = _label_columns(first if headed else None, body, numeric.mean(axis=0) < 0.5)
    stop = width - n_after
    if stop <= n_before:
        raise not_counts(file, "it has no columns of counts beside its labels")
    names = first if headed else [""] * width
    numbers = pa.array([field for row in body for field in row[n_before:stop]], pa.string())
    _, start, number = lines[top + headed]
    return Layout(
        delimiter,
        _decimal_mark(file, numbers, delimiter),
        start,
        number,
        names[:n_before],
        names[n_before:stop] if headed else None,
        stop - n_before,
        names[stop:],
    )


def check_length(count: int, what: str, budget: Budget) -> None:
    """Before it is known which side of a table is the cells, the larger limit holds for both."""
    cells_may_be_more = budget.limits.max_cells >= budget.limits.max_features
    budget.check("max_cells" if cells_may_be_more else "max_features", count, what)


def not_counts(file: InputFile, cause: str) -> DataError:
    return DataError(
        "malformed_table",
        f"{file.name!r} cannot be read as a table of counts: {cause}. Such a table is UTF-8 text "
        "with one row of headings, the names in its first column, and numbers in all the others.",
    )


def _first_lines(file: InputFile, budget: Budget) -> list[tuple[str, int, int]]:
    """Each with its place in bytes and in lines. Comments and empty rows are passed over."""
    lines: list[tuple[str, int, int]] = []
    start = number = 0
    with file.open(budget) as stream:
        for block in stream.whole_lines(MAX_LINE):
            for line in bytes(block).splitlines(keepends=True):
                try:
                    text = line.decode("utf-8-sig").rstrip("\r\n")
                except UnicodeDecodeError as error:
                    raise not_counts(file, f"line {number + 1:,} is not UTF-8 text") from error
                if text.strip('\t;, "') and not re.match(r'"?(#(?![\w.]+\t)|sep=.$)', text):
                    lines.append((text, start, number))
                start, number = start + len(line), number + 1
                most = SAMPLED_LINES.start if start > ENOUGH_BYTES else SAMPLED_LINES.stop
                if len(lines) >= most or start > MAX_SAMPLED_BYTES or number > 100 * most:
                    return lines
    return lines


def _unquoted(line: str) -> str:
    return re.sub(r'"[^"]*"', "_", line).strip(" ")


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    # One line at a time, so that a stray quote cannot join rows.
    rows = (csv.reader([line], delimiter=delimiter, skipinitialspace=True) for line in lines)
    return [[field.strip() for field in next(row, [])] for row in rows]


def _without_padding(row: list[str]) -> list[str]:
    return row[: len(row) - len(list(takewhile(lambda field: not field, reversed(row))))]


def _is_full(row: list[str], width: int) -> bool:
    return len(row) >= max(2, width - 1) and sum(map(bool, row)) >= min(width - 1, width / 2 + 0.5)


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    """Cells may be named by numbers, but then by no number twice."""
    if not row[0] or HEADING.fullmatch(plain(row[0])):
        return True
    numbers = [field for field in row if re.match(NUMBER, field)]
    if below and len(numbers) < sum(bool(re.match(NUMBER, f)) for f in below[-1]) / 2:
        return True
    return len(set(numbers)) == len(numbers) > 5 and all(map(str.isdigit, numbers))


def _label_columns(
    headings: list[str] | None, body: list[list[str]], is_text: Bools
) -> tuple[int, int]:
    """How many columns hold no counts, at the left and at the right."""
    width = len(is_text)
    labels = {place for place in range(width) if is_text[place]}
    edges = [
        *range(min(width, MAX_LABEL_COLUMNS)),
        *range(max(0, width - MAX_LABEL_COLUMNS), width),
    ]
    if headings:
        axes = position_columns(headings[place] for place in edges)
        for place in edges:
            name = plain(headings[place])
            is_heading = HEADING.fullmatch(name) and name != "ids"  # IDS is a gene.
            if is_heading or ANNOTATION.fullmatch(name) or headings[place] in axes:
                labels.add(place)
    ids = [row[0] for row in body]
    if (
        headings
        and len(set(ids)) == len(ids) >= SAMPLED_LINES.start - 2
        and all(map(str.isdigit, ids))
    ):
        labels.add(0)
    n_after = len(list(takewhile(labels.__contains__, range(width - 1, 0, -1))))
    # Numbers that stand among text, such as a gene's length, are no counts either.
    texts = [place for place in range(min(width - n_after, MAX_LABEL_COLUMNS)) if is_text[place]]
    n_before = max(texts, default=-1) + 1
    while n_before < width - n_after and n_before in labels:
        n_before += 1
    return n_before, n_after


def _decimal_mark(file: InputFile, numbers: pa.Array, delimiter: str) -> str:
    usual, other = ",." if delimiter == ";" else ".,"
    marked = numbers.filter(matches(numbers, f"[{other}]"))
    if not len(marked):
        return usual
    if both := numbers.filter(matches(numbers, "[.,].*[.,]")):
        marked = both
    elif matches(marked, rf"^[1-9]\d{{0,2}}[{other}]\d{{3}}$").false_count:
        return other
    raise DataError(
        "ambiguous_number",
        f"In {file.name!r}, the mark in {marked[0].as_py()!r} may stand for decimals or thousands. "
        f"Write the numbers without marks for thousands, and with `{usual}` for decimals.",
    )
