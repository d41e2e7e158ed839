"""A result table, searched by its index."""

import numpy as np
import pyarrow as pa

from semitones_engine.spec.arrays import Int64s
from semitones_service.tables.source import TableSource
from semitones_store.records import Document, JobRecord
from semitones_store.results import Results, TableIndex


def metadata_of(job: JobRecord) -> Document:
    """How the results were made, for the formats that can carry it."""
    assert job.outcome
    return {key: job.outcome[key] for key in ("resolved", "versions")}


class ResultSource(TableSource):
    def __init__(self, job: JobRecord, results: Results, name: str) -> None:
        super().__init__(name, results.table(name), metadata_of(job))
        self.job = job
        self.results = results

    @property
    def _index(self) -> TableIndex:
        return self.results.index(self.name)

    def beside(self, name: str) -> pa.Table:
        return self.results.table(name)

    def runs(self) -> list[range]:
        return self._index.runs() or super().runs()

    def reference_names(self) -> dict[str, str]:
        references = self.results.tables.get("references")
        if references is None or "name" not in references.columns:
            return {}
        rows = self.beside("references").select(["reference", "name"]).to_pylist()
        return {row["reference"]: row["name"] for row in rows if row["name"]}

    def rows_of_reference(self, key: str) -> range:
        rows = self._index.rows_of_reference(key)
        # A reference without markers is no error.
        return rows or self._index.rows_of_reference(self.results.find_reference(key)) or range(0)

    def rows_of_feature(self, key: str) -> Int64s | None:
        rows = self._index.rows_of_feature(key)
        if rows is None and "features" in self.results.tables:
            # Nor is a feature that was not scored, or is no marker.
            known = self.results.index("features").rows_of_feature(key) is not None
            return np.empty(0, np.int64) if known else None
        return rows
