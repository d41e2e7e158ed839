"""The compiled loop that turns Matrix Market lines into numbers."""

import numpy as np
from numpy.typing import NDArray

from semitones_engine.readers.text.numbers import (
    CR,
    LF,
    NINE,
    POINT,
    SPACE,
    TAB,
    ZERO,
    parse_number,
)
from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Int32s

PERCENT = ord("%")
FINE, MALFORMED, OUTSIDE = range(3)


@kernel
def parse_lines(
    text: NDArray[np.uint8],
    n_fields: int,
    n_rows: int,
    n_columns: int,
    rows: Int32s,
    columns: Int32s,
    values: Float32s,
) -> tuple[int, int, int, int]:
    """Fill the arrays; return the entries, lines, fault and start of the line last read.

    A line holds a value (1 field), a row and a column (2), or those and values, which are
    summed. Indices may be written like any number, as R writes 100000 as 1e+05. The text must end
    with a line end.
    """
    count = n_lines = at = start = 0
    while at < len(text):
        start = at
        found = 0
        first = second = last = total = 0.0
        while True:
            letter = text[at]
            if ZERO <= letter <= NINE:
                # Nearly all fields are short whole numbers.
                begin, whole = at, 0
                while ZERO <= letter <= NINE:
                    whole = 10 * whole + (np.int64(letter) - ZERO)  # type: ignore[assignment]
                    at += 1
                    letter = text[np.uint64(at)]
                last = float(whole)
                if letter > SPACE or at - begin > 18:
                    last, at = parse_number(text, begin, POINT)
            elif letter in (LF, CR):
                break
            elif letter in (SPACE, TAB):
                at += 1
                continue
            elif letter == PERCENT and found == 0:
                while text[at] != LF and text[at] != CR:
                    at += 1
                break
            else:
                last, at = parse_number(text, at, POINT)
            if at < 0 or text[np.uint64(at)] > SPACE:
                return count, n_lines, MALFORMED, start
            if found == 0:
                first = last
            elif found == 1:
                second = last
            else:
                total += last
            found += 1
            if text[np.uint64(at)] == SPACE:
                at += 1
        if found:
            if found != n_fields:
                return count, n_lines, MALFORMED, start
            if n_fields > 1:
                if not (1 <= first <= n_rows and 1 <= second <= n_columns):
                    return count, n_lines, OUTSIDE, start
                if first != int(first) or second != int(second):
                    return count, n_lines, MALFORMED, start
                rows[count] = int(first) - 1
                columns[count] = int(second) - 1
            values[count] = total if n_fields > 2 else 1.0 if n_fields == 2 else last
            count += 1
        if text[at] == CR and at + 1 < len(text) and text[at + 1] == LF:
            at += 1
        at += 1
        n_lines += 1
    return count, n_lines, FINE, start
