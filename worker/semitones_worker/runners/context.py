"""What a runner is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import pyarrow as pa

from semitones_engine.runtime.progress import Progress
from semitones_engine.spec.summary import Notice
from semitones_engine.storage import open_dataset
from semitones_engine.storage.dataset import Dataset
from semitones_store.files import Files
from semitones_store.jobs import Outcome
from semitones_store.records import DatasetRecord, Document, JobRecord
from semitones_store.results.writing import write_results
from semitones_store.settings import Settings


@dataclass(frozen=True)
class Context:
    job: JobRecord
    dataset: DatasetRecord
    files: Files
    settings: Settings
    progress: Progress

    @property
    def output(self) -> Path:
        """This attempt's own folder, empty at the start."""
        return self.files.output(self.job)

    @property
    def cache(self) -> Path:
        return self.files.cache(self.dataset.id)

    def open_dataset(self) -> Dataset:
        return open_dataset(self.files.arrays(self.dataset))

    def save(
        self,
        tables: Mapping[str, pa.Table],
        *,
        resolved: Document,
        warnings: Sequence[Notice],
        timings: Mapping[str, float],
    ) -> Outcome:
        """Write the tables. `resolved` is the request's fields other than `kind` and `dataset`."""
        started = perf_counter()
        write_results(self.output, tables)
        return Outcome(
            resolved={"kind": self.job.kind, "dataset": self.dataset.id, **resolved},
            warnings=list(warnings),
            timings={**timings, "writing": perf_counter() - started},
        )
