"""Memberships for each fold of the features, which that fold did not help build."""

from collections.abc import Iterator

import numpy as np

from semitones_engine.kinds.contrast.sides import Sides
from semitones_engine.kinds.contrast.splits import memberships
from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.options import AnalysisOptions, EmbeddingOptions
from semitones_engine.spec.planning import plan
from semitones_engine.spec.resolved import COMPUTED
from semitones_engine.stages.cross_fitting import Fold, neighbour_means
from semitones_engine.stages.pipeline import Pipeline


def of_references(pipeline: Pipeline, which: list[int] | slice) -> Iterator[tuple[Fold, Float32s]]:
    """A fold that built nothing is left out: the sides as they are serve for it."""
    cross_fit = pipeline.cross_fit
    for fold, similarities in cross_fit.similarities(cross_fit.feature_folds()):
        if similarities is not pipeline.similarities:
            yield fold, memberships(similarities[:, which])


def of_sides(pipeline: Pipeline, sides: Sides) -> Iterator[tuple[Fold, Float32s]]:
    """A cell column or a list of cells may have come from any feature, by clustering or a lasso.

    So a cell's side is replaced by that of its nearest cells in an embedding of the other folds.
    """
    references = [position for position in sides.references if position is not None]
    if len(references) == len(sides.references):
        yield from of_references(pipeline, references)
    elif pipeline.options.testing.cross_fit:
        cross_fit = _computed(pipeline).cross_fit
        for fold, space in cross_fit.spaces(cross_fit.feature_folds()):
            means = neighbour_means(space, sides.members)
            yield fold, means / np.maximum(means.max(axis=0), np.float32(1e-30))


def _computed(pipeline: Pipeline) -> Pipeline:
    options, dataset, prepared = pipeline.options, pipeline.dataset, pipeline.prepared
    if options.embedding.source == COMPUTED and options.similarity.kernel != "supplied":
        return pipeline
    embedding = EmbeddingOptions(source=COMPUTED, batch=options.embedding.batch)
    asked = AnalysisOptions(seed=options.seed, matrix=options.matrix, embedding=embedding)
    return Pipeline(dataset, prepared, plan(asked, dataset.summary, prepared.shape), pipeline.cache)
