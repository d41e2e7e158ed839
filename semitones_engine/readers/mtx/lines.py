"""The compiled loop that turns Matrix Market lines into numbers."""

import numpy as np
from numpy.typing import NDArray

from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Int32s

TAB, LF, CR, SPACE, PERCENT, PLUS, MINUS, POINT, ZERO, NINE = b"\t\n\r %+-.09"
LOWER_CASE, E, I, N = b" ein"  # noqa: E741
POWERS_OF_TEN = 10.0 ** np.arange(309)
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

    A line holds a value (1 field), a row and a column (2), or all three. Indices may be written
    like any number, as R writes 100000 as 1e+05. The text must end with a line end.
    """
    count = n_lines = at = start = 0
    while at < len(text):
        start = at
        found = 0
        first = second = last = 0.0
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
                    last, at = _number(text, begin)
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
                last, at = _number(text, at)
            if at < 0:
                return count, n_lines, MALFORMED, start
            if found == 0:
                first = last
            elif found == 1:
                second = last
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
            values[count] = 1.0 if n_fields == 2 else last
            count += 1
        if text[at] == CR and at + 1 < len(text) and text[at + 1] == LF:
            at += 1
        at += 1
        n_lines += 1
    return count, n_lines, FINE, start


@kernel
def _number(text: NDArray[np.uint8], at: int) -> tuple[float, int]:
    """The number that starts at `at` and the place after it, which is -1 if there is none."""
    sign = -1.0 if text[at] == MINUS else 1.0
    if text[at] in (PLUS, MINUS):
        at += 1
    if (text[at] | LOWER_CASE) in (N, I):
        word = 0
        while text[at] > SPACE and word < 1 << 24:
            word = word << 8 | int(text[at] | LOWER_CASE)
            at += 1
        if word in (0x6E61, 0x6E616E):  # na, nan
            return np.nan, at
        return sign * np.inf, at if word == 0x696E66 else -1  # inf
    digits, n_digits, exponent, in_fraction = 0.0, 0, 0, False
    while ZERO <= text[at] <= NINE or (text[at] == POINT and not in_fraction):
        if text[at] == POINT:
            in_fraction = True
        else:
            digits = 10 * digits + (float(text[at]) - ZERO)
            n_digits += 1
            exponent -= in_fraction
        at += 1
    if text[at] | LOWER_CASE == E:
        at += 1
        direction = -1 if text[at] == MINUS else 1
        if text[at] in (PLUS, MINUS):
            at += 1
        begin, stated = at, 0.0
        while ZERO <= text[at] <= NINE:
            stated = 10 * stated + (float(text[at]) - ZERO)
            at += 1
        if at == begin:
            return 0.0, -1
        exponent += direction * int(min(stated, 1000.0))
    if n_digits == 0 or text[at] > SPACE:
        return 0.0, -1
    scale = POWERS_OF_TEN[min(abs(exponent), len(POWERS_OF_TEN) - 1)]
    return sign * (digits * scale if exponent > 0 else digits / scale), at
