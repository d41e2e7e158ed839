from typing import Annotated

from pydantic import Field

from semitones_engine.kinds.estimates import Estimate, estimate
from semitones_engine.kinds.feature_sets.sets import OR_GMT, Sets, find_members
from semitones_engine.kinds.feature_sets.spec import QUICK_SETS
from semitones_engine.kinds.kind import SECTIONS, JobKind
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import AnalysisOptions, Options, SimilarityOptions
from semitones_engine.spec.planning import (
    Shape,
    default_size,
    is_spatial,
    plan_embedding,
    with_preset,
)
from semitones_engine.spec.resolved import ResolvedOptions, ResolvedSimilarity
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage.dataset import Dataset

MAX_LABELS = 1000
MAX_NEIGHBOURS = 500

_SIZE = 100
_SPATIAL_SIZE = 25
"""Smaller, as a tissue's layers may be only a few cells thick."""
_PAPER_SDS = 8
_PAPER_SPATIAL_GAMMA = 0.01


class AnnotationOptions(Options):
    """Gives each cell a label and a strength, from known markers."""

    markers: Annotated[Sets, Field(max_length=MAX_LABELS), OR_GMT] = Field(default={})
    """Each label's known markers by id or name, or the text of a GMT file."""


def _plan(options: AnalysisOptions, summary: DatasetSummary, shape: Shape) -> ResolvedOptions:
    """Every cell is a reference, so its neighbourhood is held to its nearest cells."""
    planned = plan_embedding(options, summary, shape)
    similarity, testing = with_preset(options, summary).similarity, planned.testing
    spatial = is_spatial(planned.embedding, summary)
    if options.preset:
        if not options.testing.model_fields_set & {"n_sds", "alpha", "correction"}:
            testing = testing.model_copy(update={"n_sds": _PAPER_SDS})
        if spatial and not options.similarity.model_fields_set:
            similarity = similarity.model_copy(update={"gamma": _PAPER_SPATIAL_GAMMA})
    size = min(default_size(shape.n_cells), _SPATIAL_SIZE if spatial else _SIZE)
    return planned.model_copy(
        update={"similarity": _similarity(similarity, size), "testing": testing}
    )


def _similarity(options: SimilarityOptions, usual_size: int) -> ResolvedSimilarity:
    kernel = "rbf" if options.kernel == "auto" else options.kernel
    allowed = ("rbf", "graph") if options.gamma is None else ("rbf", "laplacian")
    if kernel not in allowed or options.source is not None or options.columns:
        raise OptionError(
            "invalid_option",
            "Annotation weighs each cell's nearest cells. In `similarity` it takes a `size`, or "
            "the kernel `rbf` or `laplacian` with a `gamma`.",
        )
    if isinstance(options.size, int) and options.size > MAX_NEIGHBOURS:
        raise OptionError(
            "invalid_option", f"Annotation takes a `similarity.size` of at most {MAX_NEIGHBOURS}."
        )
    if options.gamma is not None:
        return ResolvedSimilarity(kernel=kernel, gamma=options.gamma, size=None)
    size = options.size if isinstance(options.size, int) else usual_size
    return ResolvedSimilarity(kernel="rbf", size=size)


def _check(own: AnnotationOptions, options: ResolvedOptions, dataset: Dataset) -> None:
    find_members(own.markers, "markers", dataset, options.matrix)


def _estimate(
    own: AnnotationOptions, options: ResolvedOptions, summary: DatasetSummary
) -> Estimate:
    n_rows = sum(map(len, own.markers.values()))
    return estimate(options, summary, n_rows=n_rows, quick=len(own.markers) <= QUICK_SETS)


ANNOTATION = JobKind(
    name="annotation",
    title="Annotation",
    options=AnnotationOptions,
    run="semitones_engine.kinds.annotation.run:run",
    stages=("neighbourhoods", "testing", "tables"),
    estimate=_estimate,
    plan=_plan,
    check=_check,
    sections=SECTIONS - {"selection", "scoring"},
    # A width that suits every cell's own neighbourhood does not suit a reference's.
    private_sections=frozenset({"similarity"}),
    example={"markers": {"B": ["MS4A1", "CD79A"], "NK": ["GNLY", "GZMB"]}},
)
