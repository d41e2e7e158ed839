"""The whole job: from a dataset and options to tables."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from semitones_engine.report import Report
from semitones_engine.runtime.cache import StageCache
from semitones_engine.runtime.parallel import Progress, runtime
from semitones_engine.runtime.progress import Tracker
from semitones_engine.spec.options import STAGES, AnalysisOptions, Stage
from semitones_engine.spec.planning import plan
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.storage.dataset import Dataset
from semitones_engine.storage.lookup import check_names

_PRODUCTS = {
    "matrix": "prepared",
    "embedding": "space",
    "selection": "references",
    "scoring": "scores",
    "testing": "tails",
}
"""The attribute of `Pipeline` that each stage computes."""
_PASSES = {
    "matrix": 3,
    "embedding": 14,
    "selection": 76,
    "scoring": 66,
    "testing": 169,
    "tables": 5,
}
"""Each stage's threaded passes under default options."""


@dataclass(frozen=True)
class Analysis:
    tables: dict[str, pa.Table]
    """`cells`, then `references`, then `scores` and `features`, then `markers`, stage by stage."""
    resolved: AnalysisOptions
    """The options with each `auto` replaced by what was used. They repeat this result."""
    warnings: list[Notice]
    timings: dict[str, float]
    """Seconds per stage."""
    reused: list[str]
    """The stages that came from the cache."""
    pipeline: Pipeline
    """The arrays behind the tables, such as `similarities`."""


def analyse(
    dataset: Dataset,
    options: AnalysisOptions | None = None,
    *,
    until: Stage = "testing",
    cache: Path | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Run the stages up to `until`. The result is the same for any number of `threads`.

    `cache` is a folder for this dataset alone, in which stages are kept for later calls.
    """
    planned = plan(options or AnalysisOptions(), dataset.summary, until=until)
    check_names(planned, dataset)
    pipeline = Pipeline(dataset, planned, StageCache(cache))
    stages = ["matrix", *STAGES[: STAGES.index(until) + 1]]
    tracker = Tracker({stage: _PASSES[stage] for stage in (*stages, "tables")}, progress)
    with runtime(threads=threads, scratch=cache):
        for stage in stages:
            with tracker.stage(stage):
                getattr(pipeline, _PRODUCTS[stage])
        with tracker.stage("tables"):
            report = Report(pipeline, until)
            tables, resolved, warnings = report.tables(), report.resolved(), report.warnings()
    reused = [stage for stage in stages if stage in pipeline.cache.reused]
    return Analysis(tables, resolved, warnings, tracker.timings, reused, pipeline)
