"""A column of a table of cells, as numbers or as groups."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.planning import MAX_LEVELS


def numbers_in(cells: pa.Table, name: str) -> Float32s:
    """NaN where a cell has no value."""
    column = column_in(cells, name)
    if not holds_numbers(column):
        raise OptionError("not_numeric", f"Column {name!r} holds no numbers; ask for its `groups`.")
    return np.asarray(column.cast(pa.float32(), safe=False).to_numpy())


def groups_in(cells: pa.Table, name: str) -> tuple[list[str], Int32s]:
    """The distinct values in natural order, and each cell's position among them or -1."""
    column = column_in(cells, name).cast(pa.string())
    distinct = pc.unique(column).drop_null()
    if len(distinct) > MAX_LEVELS:
        raise OptionError(
            "too_many_groups",
            f"Column {name!r} has {len(distinct):,} distinct values; at most {MAX_LEVELS:,} can "
            "be told apart as groups.",
        )
    levels = sorted(distinct.to_pylist(), key=_naturally)
    codes = pc.index_in(column, value_set=pa.array(levels, pa.string())).fill_null(-1)
    return levels, codes.to_numpy()


def holds_numbers(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def column_in(cells: pa.Table, name: str) -> pa.ChunkedArray:
    if name not in cells.column_names:
        listed = ", ".join(map(repr, cells.column_names[:30]))
        raise OptionError("unknown_column", f"There is no column {name!r}. There are: {listed}.")
    return cells[name]


def _naturally(level: str) -> str:
    """Puts cluster 2 before cluster 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), level.casefold())
