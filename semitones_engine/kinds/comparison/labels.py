"""A cell column read as labels. Light to import."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Bools, Int64s
from semitones_engine.spec.planning import find
from semitones_engine.storage.dataset import Dataset


@dataclass(frozen=True)
class Labels:
    column: str
    codes: Int64s
    """For each cell of the dataset, a position in `names`, or -1 where it has no value."""
    names: list[str]
    """Sorted, so that no result depends on the order of the cells."""
    numeric: bool

    @classmethod
    def of(cls, column: str, dataset: Dataset) -> "Labels":
        numeric = find(column, dataset.summary.cell_columns, "cell column").type == "numeric"
        values = dataset.cells[column]
        values = values if numeric else values.cast(pa.string())
        distinct = pc.unique(values).drop_null()
        known = pc.is_finite(distinct) if numeric else pc.not_equal(distinct, "")
        distinct = distinct.filter(known).sort()
        codes = np.asarray(pc.index_in(values, value_set=distinct).fill_null(-1), np.int64)
        return cls(column, codes, distinct.cast(pa.string()).to_pylist(), numeric)

    def present(self, cells: Bools) -> Int64s:
        return np.unique(self.codes[cells])

    def listed(self, codes: Int64s) -> str:
        return listed([self.names[code] for code in codes])


def listed(names: list[str]) -> str:
    """The first few, for a message."""
    return ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")


def as_label(value: bool | float | str) -> str:
    """As `Labels` writes it: true, or 24 for 24.0."""
    if isinstance(value, str):
        return value
    return str(pa.scalar(value if isinstance(value, bool) else float(value)).cast(pa.string()))
