"""The requests for what is built on the score."""

from math import comb
from typing import Literal, TypeVar

from semitones_engine.applications.options import (
    AnnotationOptions,
    CoenrichmentOptions,
    FeatureSetOptions,
)
from semitones_engine.applications.planning import find_members, plan_annotation, plan_sets
from semitones_engine.spec.options import AnalysisOptions, Options
from semitones_engine.storage.dataset import Dataset
from semitones_engine.storage.lookup import check_names
from semitones_service.jobs.requests import (
    JobRequest,
    Prepared,
    inherited_options,
    is_quick,
    most_references,
)
from semitones_store.records import Document

_QUICK_SETS = 100
_QUICK_PAIRS = 20_000

Own = TypeVar("Own", bound=Options)


class AnnotationRequest(AnnotationOptions, AnalysisOptions, JobRequest):
    """Gives each cell a label and a strength, from known markers."""

    kind: Literal["annotation"]

    def prepare(self, dataset: Dataset, earlier: Document | None) -> Prepared:
        own = _own_options(AnnotationOptions, self, earlier)
        options = inherited_options(self, earlier, annotating=True)
        planned = plan_annotation(options, dataset.summary)
        check_names(planned, dataset)
        find_members(own.markers, "markers", dataset, planned.matrix)
        return Prepared(
            _inputs(own, options),
            quick=is_quick(planned, dataset) and len(own.markers) <= _QUICK_SETS,
            n_rows=dataset.summary.n_cells + sum(map(len, own.markers.values())),
        )


class FeatureSetRequest(FeatureSetOptions, AnalysisOptions, JobRequest):
    """Combines each set's features per cell, and scores and tests the result like a feature."""

    kind: Literal["feature_sets"]

    def prepare(self, dataset: Dataset, earlier: Document | None) -> Prepared:
        own = _own_options(FeatureSetOptions, self, earlier)
        options = inherited_options(self, earlier)
        planned = plan_sets(options, dataset.summary, len(own.sets), own.combine)
        check_names(planned, dataset)
        find_members(own.sets, "sets", dataset, planned.matrix)
        n_pairs = most_references(planned, dataset) * len(own.sets)
        return Prepared(
            _inputs(own, options),
            quick=is_quick(planned, dataset) and len(own.sets) <= _QUICK_SETS,
            n_rows=dataset.summary.n_cells + n_pairs + sum(map(len, own.sets.values())),
        )


class CoenrichmentRequest(CoenrichmentOptions, AnalysisOptions, JobRequest):
    """For each reference, finds the tree of its markers that are enriched together."""

    kind: Literal["coenrichment"]

    def prepare(self, dataset: Dataset, earlier: Document | None) -> Prepared:
        own = _own_options(CoenrichmentOptions, self, earlier)
        options = inherited_options(self, earlier)
        planned = plan_sets(options, dataset.summary, comb(own.top, 2), own.combine)
        check_names(planned, dataset)
        n_references = most_references(planned, dataset)
        return Prepared(
            _inputs(own, options),
            quick=is_quick(planned, dataset) and n_references * comb(own.top, 2) <= _QUICK_PAIRS,
            n_rows=dataset.summary.n_cells + 2 * n_references * own.top,
        )


def _own_options(model: type[Own], request: JobRequest, earlier: Document | None) -> Own:
    """The kind's own fields, over those of an earlier job of the same kind."""
    fields = request.model_dump(exclude_unset=True)
    if earlier and earlier["kind"] == request.kind:
        fields = earlier | fields
    return model.model_validate({name: fields[name] for name in model.model_fields.keys() & fields})


def _inputs(own: Options, options: AnalysisOptions) -> Document:
    return {
        "own": own.model_dump(mode="json"),
        "options": options.model_dump(mode="json", exclude_unset=True),
    }
