"""Gives the columns of a text table their types: numbers, booleans or text."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.names import matches
from semitones_engine.spec.errors import DataError

MISSING_TEXT = r"^(NA)?$"
MISSING_NUMBER = r"^(?i:|na|nan|n/a|n\.[ad]\.?|\?|#[a-z/0]+[!?]?|<na>|null|none|-|[+-]?inf)$"
INTEGER = r"^[+-]?\d{1,18}$"
PADDED = r"^0\d"
"""`007` is a label, and would not survive being a number."""
WITH_UNIT = r"^(?P<number>[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?)[\s\pZ]*(?P<unit>[\pL%‰°/][^\t]{0,19})$"
MAX_LEVELS_WITH_UNIT = 24
"""A few values that repeat, such as `6h` and `24h`, are the names of conditions."""
MANY_LEVELS = 50
SPACERS = r"[\pZ'\x{2019}]"
GROUP_MARKS = {".": ",", ",": "."}


def typed_columns(
    columns: Mapping[str, pa.Array], *, delimiter: str, decimal: str = "auto"
) -> dict[str, pa.Array]:
    present = {
        name: _without_unit(_plain_digits(_nulled(c, MISSING_NUMBER)))
        for name, c in columns.items()
    }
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
            typed[name] = labels(columns[name])
        else:
            fitting = marks[name]
            mark = fitting[0] if len(fitting) == 1 else _mark(name, column, proven, delimiter)
            digits = pc.replace_substring_regex(column, f"^\\+|[{GROUP_MARKS[mark]}]", "")
            digits = pc.replace_substring(digits, mark, ".")
            typed[name] = digits.cast(pa.int64() if _all(digits, INTEGER) else pa.float64())
    return typed


def labels(column: pa.Array) -> pa.Array:
    """Text as written, but a space that does not break must not make a second condition."""
    spaced = pc.replace_substring_regex(column, r"[\pZ\x00]", " ")
    return _nulled(pc.utf8_trim_whitespace(spaced), MISSING_TEXT)


def stray_values(column: pa.Array) -> list[str]:
    """What keeps many measurements from being numbers, such as `<0.1` or another unit."""
    if not pa.types.is_string(column.type):
        return []
    distinct = column.unique().drop_null()
    parts = pc.extract_regex(distinct, WITH_UNIT)
    plain = matches(distinct, f"{number_pattern('.')}|{number_pattern(',')}")
    units = pc.if_else(plain, "", pc.struct_field(parts, "unit"))
    counted = units.drop_null().value_counts().to_pylist()
    usual = max(counted, key=lambda row: row["counts"], default={"counts": 0})
    has_decimals = matches(distinct.filter(plain), "[.,]").true_count > len(distinct) / 2
    if not has_decimals and usual["counts"] < max(MANY_LEVELS, len(distinct) / 3):
        return []
    return list(distinct.filter(pc.not_equal(units, usual["values"]).fill_null(True)).to_pylist())


def _plain_digits(column: pa.Array) -> pa.Array:
    """Without full-width digits, or spaces and apostrophes between thousands."""
    if (wide := matches(column, r"[\x{ff10}-\x{ff19}]")).true_count:
        column = pc.if_else(wide, pc.utf8_normalize(column, "NFKC"), column)
    if (
        grouped := matches(column, rf"^[+-]?[1-9]\d{{0,2}}({SPACERS}\d{{3}})+([.,]\d*)?$")
    ).true_count:
        column = pc.if_else(grouped, pc.replace_substring_regex(column, SPACERS, ""), column)
    return column


def _without_unit(column: pa.Array) -> pa.Array:
    """The bare numbers, if most values have a unit and it is always the same."""
    n_values = len(column) - column.null_count
    plain = matches(column, f"{number_pattern('.')}|{number_pattern(',')}")
    if plain.true_count > n_values / 2:
        return column
    parts = pc.extract_regex(pc.if_else(plain, None, column), WITH_UNIT)
    units = pc.struct_field(parts, "unit").unique().drop_null().to_pylist()
    few = pc.count_distinct(column).as_py() <= min(MAX_LEVELS_WITH_UNIT, 0.75 * n_values)
    if len(units) != 1 or (few and units != ["%"]):
        return column
    return pc.coalesce(pc.struct_field(parts, "number"), column)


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
