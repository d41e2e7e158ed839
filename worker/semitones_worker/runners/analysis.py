"""Jobs whose kind is the last stage of the analysis to run."""

from typing import cast

from semitones_engine.analysis import Analysis, analyse
from semitones_engine.runtime.parallel import Progress
from semitones_engine.spec.options import AnalysisOptions, Stage
from semitones_store.jobs import Outcome
from semitones_store.records import Document
from semitones_store.results.neighbourhoods import write_neighbourhoods
from semitones_worker.runners.context import Context

_UNUSED_SECTIONS: dict[Stage, set[str]] = {
    "embedding": {"selection", "similarity", "scoring", "testing"},
    "selection": {"similarity", "scoring", "testing"},
    "scoring": {"testing"},
    "testing": set(),
}


def run(context: Context) -> Outcome:
    until = cast("Stage", context.job.kind)
    analysis = analyse_job(context, until, context.progress)
    if "scores" in analysis.tables:
        write_neighbourhoods(context.output, analysis.pipeline.similarities)
    return context.save(
        analysis.tables,
        resolved=resolved_fields(analysis.resolved, until),
        warnings=analysis.warnings,
        timings=analysis.timings,
    )


def analyse_job(context: Context, until: Stage, progress: Progress) -> Analysis:
    options = AnalysisOptions.model_validate(context.job.inputs["options"])
    dataset = context.open_dataset()
    return analyse(dataset, options, until=until, cache=context.cache, progress=progress)


def resolved_fields(resolved: AnalysisOptions, until: Stage) -> Document:
    """Of stages that did not run, only what was chosen: a job made `from` this one needs that."""
    unused = _UNUSED_SECTIONS[until]
    chosen = resolved.model_dump(mode="json", include=unused, exclude_defaults=True)
    return resolved.model_dump(mode="json", exclude=unused) | chosen
