"""Checks options against a dataset's summary, and settles every `auto`."""

from functools import partial

from semitones_engine.spec.options import AnalysisOptions, SelectionOptions, SimilarityOptions
from semitones_engine.spec.overlay import overlay
from semitones_engine.spec.planning.checks import (
    MAX_LEVELS,
    find,
    require_calibrated,
    require_cells,
    require_grouping,
    require_groups,
    require_references,
    unknown,
)
from semitones_engine.spec.planning.embedding import (
    default_components,
    follows_niches,
    is_spatial,
    plan_source,
)
from semitones_engine.spec.planning.selection import plan_selection
from semitones_engine.spec.planning.shape import Shape
from semitones_engine.spec.planning.similarity import check_supplied, default_size, plan_similarity
from semitones_engine.spec.planning.testing import plan_testing
from semitones_engine.spec.planning.values import plan_matrix, plan_subset
from semitones_engine.spec.presets import PAPER, DataKind
from semitones_engine.spec.resolved import NicheEmbedding, ResolvedOptions
from semitones_engine.spec.summary import PEAKS, DatasetSummary

__all__ = [
    "MAX_LEVELS",
    "Shape",
    "default_components",
    "default_size",
    "find",
    "is_spatial",
    "plan",
    "plan_embedding",
    "plan_matrix",
    "require_calibrated",
    "require_cells",
    "require_groups",
    "require_references",
    "unknown",
]


def plan(options: AnalysisOptions, summary: DatasetSummary, shape: Shape) -> ResolvedOptions:
    """The options that will be used, or an error that says why these do not fit the dataset."""
    require_cells(summary.n_cells)
    if options.preset:
        return plan(with_preset(options, summary), summary, shape)
    matrix = plan_matrix(options.matrix, summary)
    embedding = plan_source(options.embedding, matrix, summary, shape)
    if follows_niches(options, embedding, summary, shape):
        asked = options.embedding.components
        components = asked if isinstance(asked, int) else default_components(shape)
        embedding = NicheEmbedding(
            source=embedding.source, components=components, batch=embedding.batch
        )
    similarity = plan_similarity(options.similarity, embedding, summary, shape)
    selection = plan_selection(options.selection, embedding, similarity, summary, shape)
    check_supplied(similarity, selection, summary)
    for column in options.scoring.composition:
        require_grouping(column, summary)
    return ResolvedOptions(
        seed=options.seed,
        matrix=matrix,
        subset=plan_subset(options.subset, summary),
        embedding=embedding,
        selection=selection,
        similarity=similarity,
        scoring=options.scoring,
        testing=plan_testing(options.testing, embedding.batch, summary),
    )


def plan_embedding(
    options: AnalysisOptions, summary: DatasetSummary, shape: Shape
) -> ResolvedOptions:
    """As `plan`, for a job that chooses no references: what was asked about them is not used."""
    unused = {"selection": SelectionOptions(), "similarity": SimilarityOptions(kernel="rbf")}
    return plan(with_preset(options, summary).model_copy(update=unused), summary, shape)


def with_preset(options: AnalysisOptions, summary: DatasetSummary) -> AnalysisOptions:
    """The options with their preset's fields written out."""
    if not options.preset:
        return options
    preset = PAPER[_data_kind(options, summary)]
    check = partial(plan, summary=summary, shape=Shape.of(summary))
    return overlay(preset, options.model_copy(update={"preset": None}), check)


def _data_kind(options: AnalysisOptions, summary: DatasetSummary) -> DataKind:
    matrix = plan_matrix(options.matrix, summary)
    if is_spatial(plan_source(options.embedding, matrix, summary, Shape.of(summary)), summary):
        return "spatial"
    return "atac" if matrix.feature_type == PEAKS else "rna"
