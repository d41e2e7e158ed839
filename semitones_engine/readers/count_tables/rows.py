"""The compiled loop that turns a dense table's rows into the entries that are not zero."""

import numpy as np
from numpy.typing import NDArray

from semitones_engine.readers.text.numbers import (
    CR,
    HASH,
    LF,
    NINE,
    POINT,
    SPACE,
    ZERO,
    parse_number,
)
from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s

QUOTE = ord('"')
FINE, NO_NUMBER, RAGGED = range(3)
ROW_FIELDS = 5
"""Of a parsed row: where its line, its values, what follows them and the next line begin in the
text, and the number of entries up to its end."""


@kernel
def parse_rows(
    text: NDArray[np.uint8],
    delimiter: int,
    mark: int,
    n_before: int,
    n_values: int,
    n_after: int,
    rows: Int64s,
    columns: Int32s,
    values: Float32s,
) -> tuple[int, int, int, int, int]:
    """Fill the arrays; return the rows, the lines, and the fault with its line's start and field.

    A row has `n_before` fields of any text, `n_values` numbers and `n_after` fields of any text.
    An empty field is NaN. The text must end with a line end.
    """
    n_rows = n_lines = count = at = 0
    while at < len(text):
        start = at
        at = _skip_padding(text, at, delimiter)
        if text[at] not in (LF, CR) and text[start] != HASH:
            at = start
            for _ in range(n_before):
                at = _skip_field(text, at, delimiter)
                if text[at] != delimiter:
                    return n_rows, n_lines, RAGGED, start, 0
                at += 1
            first_value, column = at, 0
            while column < n_values:
                # Nearly all fields are one digit, and most are 0.
                letter = text[np.uint64(at)]
                if ZERO <= letter <= NINE and text[np.uint64(at + 1)] == delimiter:
                    columns[np.uint64(count)] = column
                    values[np.uint64(count)] = letter - ZERO
                    count += letter != ZERO
                    at += 2
                    column += 1
                    continue
                if letter == ZERO and _is_point_zero(text, at + 1, delimiter, mark):
                    at += 4
                    column += 1
                    continue
                value, at = _value(text, at, delimiter, mark)
                if at < 0:
                    return n_rows, n_lines, NO_NUMBER, start, n_before + column
                columns[count], values[count] = column, value
                count += value != 0
                column += 1
                if text[at] == delimiter:
                    at += 1
                elif column < n_values + n_after:
                    return n_rows, n_lines, RAGGED, start, 0
            after_values = at
            for _ in range(n_after):
                at = _skip_field(text, at, delimiter)
                at += text[at] == delimiter
            at = _skip_padding(text, at, delimiter)
            if text[at] not in (LF, CR):
                return n_rows, n_lines, RAGGED, start, 0
            for place, field in enumerate((start, first_value, after_values, at, count)):
                rows[n_rows, place] = field
            n_rows += 1
        while text[at] not in (LF, CR):
            at += 1
        at += 2 if text[at] == CR and at + 1 < len(text) and text[at + 1] == LF else 1
        n_lines += 1
    return n_rows, n_lines, FINE, 0, 0


@kernel
def _is_point_zero(text: NDArray[np.uint8], at: int, delimiter: int, mark: int) -> bool:
    return bool(text[at] == mark and text[at + 1] == ZERO and text[at + 2] == delimiter)


@kernel
def _skip_padding(text: NDArray[np.uint8], at: int, delimiter: int) -> int:
    while (
        text[at] == delimiter
        or text[at] == SPACE
        or text[at] == text[at + (text[at] == QUOTE)] == QUOTE
    ):
        at += 2 if text[at] == QUOTE else 1
    return at


@kernel
def _skip_field(text: NDArray[np.uint8], at: int, delimiter: int) -> int:
    """To the delimiter or line end after a field."""
    while text[at] == SPACE:
        at += 1
    in_quotes, may_quote = False, text[at] == QUOTE
    while text[at] not in (LF, CR) and (in_quotes or text[at] != delimiter):
        in_quotes ^= may_quote and text[at] == QUOTE
        at += 1
    return at


@kernel
def _value(text: NDArray[np.uint8], at: int, delimiter: int, mark: int) -> tuple[float, int]:
    """A field's number and the place of the delimiter or line end after it, or -1 for none."""
    while text[at] == SPACE:
        at += 1
    quoted = text[at] == QUOTE
    at += quoted
    value = np.nan
    if text[at] == QUOTE or text[at] == delimiter or text[at] in (LF, CR):
        if delimiter == SPACE and not quoted:
            return value, -1
    else:
        value, at = parse_number(text, at, mark if quoted or mark != delimiter else POINT)
    if at < 0 or (quoted and text[at] != QUOTE):
        return value, -1
    at += quoted
    while text[at] == SPACE != delimiter:
        at += 1
    return value, at if text[at] == delimiter or text[at] in (LF, CR) else -1
