"""The request for a 2-D layout."""

from typing import Literal

from pydantic import Field

from semitones_engine.spec.options import (
    AnalysisOptions,
    EmbeddingOptions,
    MatrixOptions,
    SubsetOptions,
)
from semitones_engine.spec.planning import COMPUTED
from semitones_engine.storage.dataset import Dataset
from semitones_service.jobs.requests import JobRequest, Prepared, prepare_analysis
from semitones_store.records import Document


class LayoutRequest(JobRequest):
    """Lays the cells out in two dimensions, for plots of a dataset that has no such embedding."""

    kind: Literal["layout"]
    seed: int = Field(default=0, ge=0, lt=2**32)
    matrix: MatrixOptions = MatrixOptions()
    subset: SubsetOptions = SubsetOptions()
    embedding: EmbeddingOptions = EmbeddingOptions()
    """Whose neighbours are drawn. `auto` computes one, also for spatial data."""

    def prepare(self, dataset: Dataset, earlier: Document | None) -> Prepared:
        given = self.model_dump(include=set(AnalysisOptions.model_fields), exclude_unset=True)
        if not earlier and self.embedding.source == "auto":
            given["embedding"] = given.get("embedding", {}) | {"source": COMPUTED}
        options = AnalysisOptions.model_validate(given)
        return prepare_analysis(options, dataset, earlier, until="embedding")
