"""Jobs that build on the score: annotation, feature sets and co-enrichment."""

from collections.abc import Callable

from semitones_engine.analysis import Analysis
from semitones_engine.applications.annotation import analyse_annotation
from semitones_engine.applications.coenrichment import analyse_coenrichment
from semitones_engine.applications.feature_sets import analyse_sets
from semitones_engine.applications.options import (
    AnnotationOptions,
    CoenrichmentOptions,
    FeatureSetOptions,
)
from semitones_engine.spec.options import AnalysisOptions, Options
from semitones_store.jobs import Outcome
from semitones_worker.runners.context import Context


def annotation(context: Context) -> Outcome:
    return _run(context, AnnotationOptions, analyse_annotation)


def feature_sets(context: Context) -> Outcome:
    return _run(context, FeatureSetOptions, analyse_sets)


def coenrichment(context: Context) -> Outcome:
    return _run(context, CoenrichmentOptions, analyse_coenrichment)


def _run(context: Context, model: type[Options], application: Callable[..., Analysis]) -> Outcome:
    inputs = context.job.inputs
    analysis = application(
        context.open_dataset(),
        model.model_validate(inputs["own"]),
        AnalysisOptions.model_validate(inputs["options"]),
        cache=context.cache,
        progress=context.progress,
    )
    unused = {"selection", "scoring"} if model is AnnotationOptions else None
    return context.save(
        analysis.tables,
        resolved=inputs["own"] | analysis.resolved.model_dump(mode="json", exclude=unused),
        warnings=analysis.warnings,
        timings=analysis.timings,
    )
