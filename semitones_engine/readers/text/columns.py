"""Gives the columns of a text table their types: numbers, booleans or text."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.names import matches
from semitones_engine.spec.errors import DataError

MISSING_TEXT = r"^(NA)?$"
MISSING_NUMBER = r"^(?i:|na|nan|n/a|#[a-z/0]+[!?]?|<na>|null|none|-|[+-]?inf)$"
INTEGER = r"^[+-]?\d{1,18}$"
PADDED = r"^0\d"
"""`007` is a label, and would not survive being a number."""
GROUP_MARKS = {".": ",", ",": "."}


def typed_columns(
    columns: Mapping[str, pa.Array], *, delimiter: str, decimal: str = "auto"
) -> dict[str, pa.Array]:
    present = {name: _nulled(column, MISSING_NUMBER) for name, column in columns.items()}
    allowed = list(GROUP_MARKS) if decimal == "auto" else [decimal]
    marks = {
        name: [mark for mark in allowed if _all(column, number_pattern(mark))]
        for name, column in present.items()
    }
    # A column such as `1,234` reads both ways; then the table's other columns decide.
    proven = {fitting[0] for fitting in marks.values() if len(fitting) == 1}

    typed = {}
    for name, column in present.items():
        if _all(column, r"^(?i:true|false)$"):
            typed[name] = column.cast(pa.bool_())
        elif not marks[name] or matches(column, PADDED).true_count:
            typed[name] = _nulled(columns[name], MISSING_TEXT)
        else:
            fitting = marks[name]
            mark = fitting[0] if len(fitting) == 1 else _mark(name, column, proven, delimiter)
            digits = pc.replace_substring_regex(column, f"^\\+|[{GROUP_MARKS[mark]}]", "")
            digits = pc.replace_substring(digits, mark, ".")
            typed[name] = digits.cast(pa.int64() if _all(digits, INTEGER) else pa.float64())
    return typed


def number_pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{GROUP_MARKS[mark]}]\d{{3}})+)"
    return rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d{{1,3}})?$"


def _mark(name: str, column: pa.Array, proven: set[str], delimiter: str) -> str:
    if len(proven) == 1:
        return next(iter(proven))
    usual = "," if delimiter == ";" else "."
    doubtful = column.filter(matches(column, f"[{GROUP_MARKS[usual]}]"))
    if not len(doubtful):
        return usual
    raise DataError(
        "ambiguous_number",
        f"In the column {name!r}, the mark in {doubtful[0].as_py()!r} may stand for decimals or "
        "thousands. Set `decimal` to `,` or `.`, or write the numbers without it.",
    )


def _nulled(column: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(matches(column, pattern), None, column)


def _all(column: pa.Array, pattern: str) -> bool:
    """Whether there are values, and all match."""
    return bool(0 < matches(column, pattern).true_count == len(column) - column.null_count)
