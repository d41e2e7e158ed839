"""The compiled parser of one number in text, for the loops that read whole matrices."""

import numpy as np
from numpy.typing import NDArray

from semitones_engine.runtime.parallel import kernel

TAB, LF, CR, SPACE, PLUS, MINUS, POINT, ZERO, NINE = b"\t\n\r +-.09"
LOWER_CASE, A, E, I, N, Z = b" aeinz"  # noqa: E741
HASH, SLASH = b"#/"
POWERS_OF_TEN = 10.0 ** np.arange(309)


@kernel
def parse_number(text: NDArray[np.uint8], at: int, mark: int) -> tuple[float, int]:
    """The number that starts at `at` and the place after it, which is -1 if there is none.

    `mark` is the decimal mark. The text must end with a line end.
    """
    sign = -1.0 if text[at] == MINUS else 1.0
    if text[at] in (PLUS, MINUS):
        at += 1
    at += text[at] == HASH and text[at + 1] | LOWER_CASE == N  # A spreadsheet's #N/A.
    if (text[at] | LOWER_CASE) in (N, I):
        word = 0
        while (A <= text[at] | LOWER_CASE <= Z or text[at] == SLASH) and word < 1 << 24:
            word = word << 8 | int(text[at] | LOWER_CASE)
            at += 1
        if word in (0x6E61, 0x6E616E, 0x6E2F61):  # na, nan, n/a
            return np.nan, at
        return sign * np.inf, at if word == 0x696E66 else -1  # inf
    digits, n_digits, exponent, in_fraction = 0.0, 0, 0, False
    while ZERO <= text[at] <= NINE or (text[at] == mark and not in_fraction):
        if text[at] == mark:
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
    if n_digits == 0:
        return 0.0, -1
    scale = POWERS_OF_TEN[min(abs(exponent), len(POWERS_OF_TEN) - 1)]
    return sign * (digits * scale if exponent > 0 else digits / scale), at
