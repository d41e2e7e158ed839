"""The index beside each result table."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from semitones_engine.spec.arrays import Int64s


@dataclass(frozen=True)
class TableIndex:
    """Where a table's references and features are. Arrays are empty if it has no such column."""

    references: pa.Array
    reference_starts: pa.Array
    """Reference i has the rows from `reference_starts[i]` up to `reference_starts[i + 1]`."""
    keys: pa.Array
    """Features' ids and names, sorted. A name that several features share is repeated."""
    key_features: pa.Array
    """The number of the feature that each key stands for."""
    feature_starts: pa.Array
    feature_rows: pa.Array
    """Feature f has the rows `feature_rows[feature_starts[f]:feature_starts[f + 1]]`."""

    def rows_of_reference(self, name: str) -> range | None:
        return self._runs.get(name)

    def runs(self) -> list[range]:
        return list(self._runs.values())

    @cached_property
    def _runs(self) -> dict[str, range]:
        starts = self.reference_starts.to_pylist()
        return dict(zip(self.references.to_pylist(), map(range, starts, starts[1:]), strict=True))

    def rows_of_feature(self, key: str) -> Int64s | None:
        first = bisect_left(self.keys, key, key=pa.StringScalar.as_py)
        last = bisect_right(self.keys, key, first, key=pa.StringScalar.as_py)
        if first == last:
            return None
        starts, rows = self.feature_starts.to_numpy(), self.feature_rows.to_numpy()
        features = self.key_features[first:last].to_pylist()
        return np.concatenate([rows[starts[f] : starts[f + 1]] for f in features], dtype=np.int64)

    def to_table(self) -> pa.Table:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return pa.table(
            {name: pa.LargeListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()}
        )

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        return cls(**{field.name: table[field.name].chunk(0).values for field in fields(cls)})
