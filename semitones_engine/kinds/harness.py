"""What every job does around its own work."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from semitones_engine.kinds.auto_batch import review_batch, without_batch
from semitones_engine.kinds.kind import Job
from semitones_engine.kinds.result import Analysis, Output
from semitones_engine.runtime.cache import StageCache
from semitones_engine.runtime.parallel import runtime
from semitones_engine.runtime.progress import Progress, stage, tracking
from semitones_engine.stages.matrix.preparation import prepare
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.storage.dataset import Dataset
from semitones_engine.tables.numbers import with_numbers


def run(
    job: Job[Any],
    dataset: Dataset,
    *,
    cache: Path | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """The result is the same for any number of `threads`.

    `cache` is a folder for this dataset alone, in which stages are kept for later jobs.
    """
    job = job.settled(dataset)
    kind, stages = job.kind, StageCache(cache)
    names = ("matrix", *kind.stages)
    with runtime(threads=threads, scratch=cache), tracking(names, progress) as timings:
        with stage("matrix"):
            prepared = prepare(dataset, job.checked(dataset), stages)
        # Defaults follow the cells and features that are left.
        options = kind.plan(job.options, dataset.summary, prepared.shape)
        pipeline = Pipeline(dataset, prepared, options, stages)
        with stage(kind.stages[0]):
            stands, notices = review_batch(job.options, pipeline)
        if not stands:
            options = kind.plan(without_batch(job.options), dataset.summary, prepared.shape)
            pipeline = Pipeline(dataset, prepared, options, stages)
        output: Output = resolve_name(kind.run)(pipeline, job.own)
    return Analysis(
        tables=with_numbers(output.tables),
        resolved=output.resolved,
        own=output.own or job.own,
        warnings=prepared.warnings + notices + output.warnings,
        timings=timings,
        reused=[
            name
            for name in ("embedding", "selection", "scoring", "testing")
            if name in stages.reused
        ],
        similarities=output.similarities,
        arrays=output.arrays,
        pipeline=pipeline,
    )
