"""The format of a job's results: Arrow IPC files that are mapped, never parsed.

    results.json    the format's version, and each table's rows and columns
    TABLE.arrow     one uncompressed batch; the rows of a reference are together, best first
    TABLE.index     a `TableIndex`, as one row of lists

Reading a few rows therefore costs the same whatever the size of the table.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from semitones_engine.spec.arrays import Int64s
from semitones_store.errors import ConflictError, NotFoundError

FORMAT_VERSION = 1
MANIFEST = "results.json"
EXPORT = "export"
"""The kind of job that writes another's tables to `H5AD_FILE`."""
H5AD_FILE = "results.h5ad"


class TableSummary(BaseModel):
    name: str
    n_rows: int
    columns: list[str]


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    tables: list[TableSummary]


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


class Results:
    """The tables of a job that succeeded."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        if manifest.format_version > FORMAT_VERSION:
            raise ConflictError(
                "newer_format",
                "A newer release of SEMITONES wrote these results. Upgrade this one.",
            )
        self.tables = {table.name: table for table in manifest.tables}
        self._mapped: dict[str, pa.Table] = {}
        self._indexes: dict[str, TableIndex] = {}

    def table(self, name: str) -> pa.Table:
        if name not in self.tables:
            raise NotFoundError(
                "table_not_found",
                f"The job has no table {name[:60]!r}. It has: {', '.join(self.tables) or 'none'}.",
            )
        return self._map(f"{name}.arrow")

    def index(self, name: str) -> TableIndex:
        if name not in self._indexes:
            self._indexes[name] = TableIndex.from_table(self._map(f"{name}.index"))
        return self._indexes[name]

    def _map(self, file_name: str) -> pa.Table:
        if file_name not in self._mapped:
            with pa.memory_map(str(self._folder / file_name)) as file:
                self._mapped[file_name] = pa.ipc.open_file(file).read_all()
        return self._mapped[file_name]


@lru_cache(maxsize=64)
def open_results(folder: Path) -> Results:
    """Results never change, so a burst of queries shares one mapping and its page faults."""
    return Results(folder)
