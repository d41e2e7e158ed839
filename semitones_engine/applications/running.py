"""What every application does around its own work."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from semitones_engine.analysis import Analysis
from semitones_engine.runtime.cache import StageCache
from semitones_engine.runtime.parallel import Progress, runtime
from semitones_engine.runtime.progress import Tracker
from semitones_engine.spec.options import AnalysisOptions
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.storage.dataset import Dataset
from semitones_engine.storage.lookup import check_names


@dataclass(frozen=True)
class Run:
    pipeline: Pipeline
    tracker: Tracker

    def result(
        self, tables: dict[str, pa.Table], resolved: AnalysisOptions, warnings: list[Notice]
    ) -> Analysis:
        reused = sorted(self.pipeline.cache.reused)
        return Analysis(tables, resolved, warnings, self.tracker.timings, reused, self.pipeline)


@contextmanager
def running(
    dataset: Dataset,
    planned: AnalysisOptions,
    passes: Mapping[str, int],
    cache: Path | None,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[Run]:
    """A run whose values are prepared. `passes` are those of its later stages, as for `Tracker`."""
    check_names(planned, dataset)
    pipeline = Pipeline(dataset, planned, StageCache(cache))
    tracker = Tracker({"matrix": 3, **passes}, progress)
    with runtime(threads=threads, scratch=cache):
        with tracker.stage("matrix"):
            _ = pipeline.prepared
        yield Run(pipeline, tracker)
