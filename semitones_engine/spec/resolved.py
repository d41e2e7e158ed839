"""Options once they are planned: the same fields, and no `auto` among their values."""

from typing import Literal

from semitones_engine.spec.options import (
    AnalysisOptions,
    EmbeddingMethod,
    EmbeddingOptions,
    Kernel,
    MatrixOptions,
    SelectionMethod,
    SelectionOptions,
    SimilarityOptions,
    SubsetOptions,
    Transform,
    Where,
)

COMPUTED = "computed"


class ResolvedMatrix(MatrixOptions):
    transform: Transform


class ResolvedSubset(SubsetOptions):
    where: Where


class ComputedEmbedding(EmbeddingOptions):
    source: Literal["computed"] = "computed"
    method: EmbeddingMethod
    components: int
    batch: str | None


class StoredEmbedding(EmbeddingOptions):
    method: None = None
    components: None = None
    umap: None = None
    batch: str | None


class NicheEmbedding(EmbeddingOptions):
    method: Literal["niche"] = "niche"
    components: int
    umap: None = None
    batch: str | None


ResolvedEmbedding = ComputedEmbedding | StoredEmbedding | NicheEmbedding


class ResolvedSelection(SelectionOptions):
    method: SelectionMethod
    n_references: int
    rare: int


class ResolvedSimilarity(SimilarityOptions):
    kernel: Kernel
    size: Literal["adaptive"] | int | None


class ResolvedOptions(AnalysisOptions):
    preset: None = None
    matrix: ResolvedMatrix
    subset: ResolvedSubset
    embedding: ResolvedEmbedding
    selection: ResolvedSelection
    similarity: ResolvedSimilarity
