"""Modules: seeded from the features' profiles, refined on the cells, and held against chance."""

import numpy as np

from semitones_engine.kinds.modules.evidence import confirmed
from semitones_engine.kinds.modules.modules import Modules, weighted_sums
from semitones_engine.kinds.modules.patterns import Patterns
from semitones_engine.kinds.modules.refining import refine
from semitones_engine.kinds.modules.seeding import seed_modules
from semitones_engine.kinds.modules.spec import ACTIVITIES, ModuleOptions
from semitones_engine.kinds.modules.tables import features_with_modules, modules_table
from semitones_engine.kinds.result import Output
from semitones_engine.runtime.progress import stage
from semitones_engine.spec.arrays import Float32s, Float64s
from semitones_engine.spec.planning import is_spatial
from semitones_engine.spec.resolved import COMPUTED
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.significance.correction import global_tail, p_values, q_values
from semitones_engine.tables.analysis import AnalysisTables

_NONE_FOUND = Notice(
    code="no_modules",
    detail="No group of features shares a pattern beyond what chance, depth and covariates give.",
)


def run(pipeline: Pipeline, own: ModuleOptions) -> Output:
    """The tables `modules` and `features`, beside the `cells` and `references` of the analysis."""
    with stage("testing"):
        p = p_values(global_tail(pipeline.tails.neg_log10_p))
    with stage("modules"):
        modules = _find(pipeline, own, p)
        activities = _activities(pipeline.columns, modules)
    with stage("tables"):
        result = AnalysisTables(pipeline, "testing")
        tables = result.tables()
        del tables["scores"]
        tables["modules"] = modules_table(pipeline, modules, activities, result.reference_names)
        tables["features"] = features_with_modules(tables["features"], pipeline.prepared, modules)
        warnings = result.warnings() + ([] if len(modules) else [_NONE_FOUND])
        arrays = {ACTIVITIES: activities}
        return Output(tables, result.resolved(), warnings, pipeline.similarities, arrays)


def _find(pipeline: Pipeline, own: ModuleOptions, p: Float64s) -> Modules:
    """`p` is each feature's of being enriched at any reference."""
    columns, options, alpha = pipeline.columns, pipeline.options, pipeline.options.testing.alpha
    spatial = is_spatial(options.embedding, pipeline.dataset.summary)
    coordinates = pipeline.embedder.space.coordinates
    patterns = Patterns.of(pipeline.similarities, coordinates, pipeline.design, smooth=spatial)
    seeds = seed_modules(
        columns, patterns, q_values(p, "bh") <= alpha,
        max_correlation=own.max_correlation, seed=options.seed,
    )  # fmt: skip
    # Features can vary together and yet ignore a space that was not computed from them.
    anchors = (q_values(p, "bonferroni") <= alpha) | (options.embedding.source == COMPUTED)
    modules = refine(columns, seeds, patterns, own)
    return confirmed(columns, modules, patterns, anchors, options.testing, fewest=own.min_features)


def _activities(columns: Columns, modules: Modules) -> Float32s:
    """Cells x modules: the weighted mean of the standardised members."""
    if not len(modules):
        return np.empty((columns.n_cells, 0), np.float32)
    used, weights = modules.weights()
    return weighted_sums(columns[used], weights / weights.sum(axis=0))
