"""The kernel, and the size of a neighbourhood."""

from typing import Literal

from semitones_engine.spec.options import (
    EmbeddingOptions,
    Kernel,
    SelectionOptions,
    SimilarityOptions,
)
from semitones_engine.spec.planning.checks import find, unfit
from semitones_engine.spec.planning.embedding import is_spatial
from semitones_engine.spec.planning.shape import Shape
from semitones_engine.spec.resolved import ResolvedSimilarity
from semitones_engine.spec.summary import DatasetSummary

MAX_JACCARD_SIZE = 500


def plan_similarity(
    options: SimilarityOptions, embedding: EmbeddingOptions, summary: DatasetSummary, shape: Shape
) -> ResolvedSimilarity:
    supplied = options.source is not None or bool(options.columns)
    kernel: Kernel
    if options.kernel != "auto":
        kernel = options.kernel
    elif supplied:
        kernel = "supplied"
    else:
        flat = (
            is_spatial(embedding, summary) and not embedding.method and options.size != "adaptive"
        )
        kernel = "rbf" if flat or options.gamma is not None else "graph"
    if supplied != (kernel == "supplied") or (options.source is not None and options.columns):
        raise unfit("The `supplied` kernel, and no other, takes one of `source` and `columns`.")
    if options.gamma is not None and kernel not in ("rbf", "laplacian"):
        raise unfit(f"The `{kernel}` kernel has no `gamma`.")
    size = options.size
    if size in ("auto", None):
        size = _usual_size(kernel, shape.n_cells) if options.gamma is None else None
    if size == "adaptive" and kernel != "graph":
        raise unfit("Only the `graph` kernel has an `adaptive` size.")
    if isinstance(size, int):
        if kernel in ("cosine", "inverse_distance", "supplied"):
            raise unfit(f"The `{kernel}` kernel has no `size`.")
        if size >= summary.n_cells:
            raise unfit(f"`similarity.size` must be below the {summary.n_cells} cells there are.")
        if kernel == "knn_jaccard" and size > MAX_JACCARD_SIZE:
            raise unfit(f"`knn_jaccard` takes a `size` of at most {MAX_JACCARD_SIZE}.")
    return ResolvedSimilarity.model_validate(
        options.model_dump() | {"kernel": kernel, "size": size}
    )


def check_supplied(
    similarity: SimilarityOptions, selection: SelectionOptions, summary: DatasetSummary
) -> None:
    if similarity.kernel != "supplied":
        return
    width = len(similarity.columns)
    if similarity.source is not None:
        width = find(similarity.source, summary.embeddings, "embedding").dimensions
    for column in similarity.columns:
        if find(column, summary.cell_columns, "cell column").type == "categorical":
            raise unfit(f"Similarities must be numbers, and column {column!r} holds text.")
    if selection.add or selection.coordinates or len(set(selection.cells)) not in (0, width):
        raise unfit(
            f"{width} columns of similarities need {width} `selection.cells`, or none: then each "
            "column's most similar cell stands for it."
        )


def default_size(n_cells: int) -> int:
    """Of a neighbourhood: large enough for the default references to cover the cells."""
    return min(max(n_cells // 25, min(25, n_cells // 4)), 20_000)


def _usual_size(kernel: Kernel, n_cells: int) -> Literal["adaptive"] | int | None:
    match kernel:
        case "graph":
            return "adaptive"
        case "rbf" | "laplacian":
            return default_size(n_cells)
        case "knn_jaccard":
            return min(default_size(n_cells), MAX_JACCARD_SIZE)
    return None
