"""The stages in turn, and then their tables."""

from collections.abc import Callable
from functools import partial

from semitones_engine.kinds.analysis.spec import StageOptions
from semitones_engine.kinds.result import Output
from semitones_engine.runtime.progress import stage
from semitones_engine.spec.options import STAGES, Stage
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.tables.analysis import AnalysisTables

_PRODUCTS: dict[Stage, Callable[[Pipeline], object]] = {
    "embedding": lambda pipeline: pipeline.embedder.space,
    "selection": lambda pipeline: pipeline.neighbourhoods.references,
    "scoring": lambda pipeline: pipeline.scores,
    "testing": lambda pipeline: pipeline.tails,
}


def _run(pipeline: Pipeline, _: StageOptions, *, until: Stage) -> Output:
    for name in STAGES[: STAGES.index(until) + 1]:
        with stage(name):
            _PRODUCTS[name](pipeline)
    with stage("tables"):
        result = AnalysisTables(pipeline, until)
        tables = result.tables()
        similarities = pipeline.similarities if "scores" in tables else None
        return Output(tables, result.resolved(), result.warnings(), similarities)


embedding, selection, scoring, testing = (partial(_run, until=name) for name in STAGES)
