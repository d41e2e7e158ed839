"""A job that succeeded, as values for each cell of its dataset."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import MatrixOptions
from semitones_engine.spec.planning import plan_matrix
from semitones_engine.storage.dataset import Dataset
from semitones_service.tables.source import TableSource
from semitones_service.views.activities import module_activity, set_activity
from semitones_service.views.columns import numbers_in
from semitones_service.views.findings import Findings
from semitones_service.views.scales import on_scale, type_totals
from semitones_store import datasets, jobs
from semitones_store.records import Document
from semitones_store.store import Store


@dataclass(frozen=True)
class FeatureValues:
    name: str
    values: Float32s
    unit: str


class JobView:
    """Arrays have a value for each cell of the dataset, and NaN for those the job left out."""

    def __init__(self, store: Store, owner: str, job_id: str) -> None:
        self.store = store
        self.job = jobs.get_succeeded(store, owner, job_id)
        self.record = datasets.find_ready(store, owner, self.job.dataset_id)
        self.results = store.results(self.job)

    @cached_property
    def dataset(self) -> Dataset:
        return self.store.dataset(self.record, as_of=self.job.created_at)

    @cached_property
    def cells(self) -> pa.Table:
        return self.results.table("cells")

    @cached_property
    def analysed(self) -> Int64s:
        return np.flatnonzero(self.cells["analysed"])

    @cached_property
    def references(self) -> list[str]:
        return list(self.results.table("references")["reference"].to_pylist())

    @cached_property
    def titles(self) -> list[str]:
        """Each reference as a person knows it: its number, and its name if it has one."""
        rows = self.results.table("references").to_pylist()
        return [f"{i} {row.get('name') or ''}".strip() for i, row in enumerate(rows, start=1)]

    @cached_property
    def resolved(self) -> Document:
        assert self.job.outcome
        return dict(self.job.outcome["resolved"])

    @cached_property
    def findings(self) -> Findings:
        results = self.results
        tables = {name: results.table(name) for name in results.tables}
        membership = None
        if results.has_neighbourhoods:
            membership = partial(results.neighbourhood, n_cells=len(self.analysed))
        return Findings(self.dataset, tables, self.resolved, membership)

    def sibling(self, job_id: str) -> "JobView":
        """Another job on the same cells."""
        other = JobView(self.store, self.job.owner, job_id)
        if other.record.id != self.record.id:
            raise OptionError("other_dataset", f"{job_id} is a job of another dataset.")
        return other

    def position_of(self, reference: str) -> int:
        """`reference` is a cell's name, or else a number from 1."""
        return self.references.index(self.results.find_reference(reference))

    def similarities(self, reference: str) -> Float32s:
        position = self.position_of(reference)
        return self._spread(self.results.neighbourhood(position, n_cells=len(self.analysed)))

    def feature(self, key: str) -> FeatureValues:
        depth = self._depth[self.analysed]
        if activity := module_activity(self.results, key) or set_activity(
            self.results, key, self.resolved, self.dataset, self.analysed, depth
        ):
            return FeatureValues(key, self._spread(activity[0]), activity[1])
        matrix = self.dataset.matrices[self.resolved["matrix"]["source"]]
        rows = TableSource("features", matrix.features).rows_of_feature(key)
        if rows is None:
            raise OptionError("unknown_feature", f"The dataset has no feature {key!r}.")
        ids = matrix.features["feature"].take(rows).to_pylist()
        row = int(rows[ids.index(key) if key in ids else 0])

        entries = slice(*matrix.entries.indptr[row : row + 2])
        values = np.zeros(matrix.entries.n_cells, np.float32)
        values[matrix.entries.indices[entries]] = matrix.entries.values[entries]
        options, depth = self._scaling(matrix.features["feature_type"][row].as_py())
        summary = self.dataset.summary
        values, unit = on_scale(values[self.analysed], depth[self.analysed], summary, options)
        name = matrix.features["feature_name"][row].as_py()
        return FeatureValues(name, self._spread(values), unit)

    @cached_property
    def _depth(self) -> Float32s:
        if "depth" in self.cells.column_names:
            return numbers_in(self.cells, "depth")
        own = self.resolved["matrix"]
        return type_totals(self.dataset.matrices[own["source"]], own["feature_type"])

    def _scaling(self, feature_type: str) -> tuple[Document, Float32s]:
        """The matrix options and depths of a type. Each is normalised within itself, as in jobs."""
        own = self.resolved["matrix"]
        if feature_type == own["feature_type"]:
            return own, self._depth
        asked = MatrixOptions(source=own["source"], feature_type=feature_type)
        options = plan_matrix(asked, self.dataset.summary).model_dump()
        return options, type_totals(self.dataset.matrices[own["source"]], feature_type)

    def _spread(self, values: Float32s) -> Float32s:
        everywhere = np.full(self.cells.num_rows, np.nan, np.float32)
        everywhere[self.analysed] = values
        return everywhere
