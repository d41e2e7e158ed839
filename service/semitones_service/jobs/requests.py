"""What every job request has, and the requests for the stages of an analysis."""

from abc import abstractmethod
from dataclasses import dataclass
from math import prod
from typing import Self

from pydantic import Field, model_validator
from pydantic_core import PydanticSerializationError

from semitones_engine.spec.options import AnalysisOptions, Options, Stage
from semitones_engine.spec.planning import find, inherit, plan
from semitones_engine.storage.dataset import Dataset
from semitones_engine.storage.lookup import check_names
from semitones_service.labels import Tracked
from semitones_store.records import Document

_MOST_AUTO_REFERENCES = 100
_QUICK_ENTRIES = 20_000_000
_QUICK_PAIRS = 5_000_000


@dataclass(frozen=True)
class Prepared:
    """A request that fits its dataset."""

    inputs: Document
    """For the runner."""
    quick: bool
    """Whether it should take no more than seconds."""
    n_rows: int
    """An upper estimate of the rows in its result tables."""


class JobRequest(Options, Tracked):
    kind: str
    dataset: str | None = None
    """The dataset's id. It may be left out beside `from`."""
    from_: str | None = Field(default=None, alias="from")
    """A job that succeeded. Its settings hold unless given here, and its stages are reused."""

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if self.dataset is None and self.from_ is None:
            raise ValueError("give `dataset`, or `from` with the id of an earlier job")
        return self

    @model_validator(mode="after")
    def _is_text(self) -> Self:
        """JSON can spell half of a surrogate pair, which nothing downstream can encode."""
        try:
            self.model_dump_json(exclude_unset=True)
        except PydanticSerializationError:
            raise ValueError("a string is not valid Unicode") from None
        return self

    @abstractmethod
    def prepare(self, dataset: Dataset, earlier: Document | None) -> Prepared:
        """Check the request, or raise. `earlier` is the `resolved` of the job in `from`."""


class AnalysisRequest(AnalysisOptions, JobRequest):
    """Runs the analysis up to the stage named by `kind`."""

    kind: Stage

    def prepare(self, dataset: Dataset, earlier: Document | None) -> Prepared:
        return prepare_analysis(self, dataset, earlier, until=self.kind)


def prepare_analysis(
    request: AnalysisOptions, dataset: Dataset, earlier: Document | None, *, until: Stage
) -> Prepared:
    """For any request that holds the analysis's options. They are `inputs["options"]`."""
    options = inherited_options(request, earlier)
    planned = plan(options, dataset.summary, until=until)
    check_names(planned, dataset)
    n_rows = dataset.summary.n_cells
    if until in ("scoring", "testing"):
        n_features = find(planned.matrix.source, dataset.summary.matrices, "matrix").n_features
        n_rows += (most_references(planned, dataset) + 1) * n_features
    given = options.model_dump(mode="json", exclude_unset=True)
    return Prepared({"options": given}, quick=is_quick(planned, dataset), n_rows=n_rows)


def inherited_options(
    request: AnalysisOptions, earlier: Document | None, *, annotating: bool = False
) -> AnalysisOptions:
    """The request's options of the analysis, over those of the job in `from`."""
    options = _analysis_options(request.model_dump(exclude_unset=True))
    if not earlier:
        return options
    if annotating != (earlier["kind"] == "annotation"):
        # A width that suits every cell's own neighbourhood does not suit a reference's.
        earlier = earlier | {"similarity": {}}
    return inherit(_analysis_options(earlier), options)


def most_references(planned: AnalysisOptions, dataset: Dataset) -> int:
    selection, similarity = planned.selection, planned.similarity
    if similarity.source is not None:
        return find(similarity.source, dataset.summary.embeddings, "embedding").dimensions
    n = len(similarity.columns) or len(selection.cells) + len(selection.coordinates)
    if selection.grid:
        n = prod(side + 1 for side in selection.grid)
    asked = _MOST_AUTO_REFERENCES if selection.n_references == "auto" else selection.n_references
    return (n or asked) + len(selection.add)


def is_quick(planned: AnalysisOptions, dataset: Dataset) -> bool:
    matrix = find(planned.matrix.source, dataset.summary.matrices, "matrix")
    widest = max(matrix.n_features, dataset.summary.n_cells)
    return (
        planned.embedding.umap is None
        and matrix.n_entries <= _QUICK_ENTRIES
        and most_references(planned, dataset) * widest <= _QUICK_PAIRS
    )


def _analysis_options(fields: Document) -> AnalysisOptions:
    own = {name: value for name, value in fields.items() if name in AnalysisOptions.model_fields}
    return AnalysisOptions.model_validate(own)
