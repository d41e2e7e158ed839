"""Checks options against a dataset's summary, and settles each `auto` that the summary can."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from semitones_engine.spec.errors import DataError, OptionError
from semitones_engine.spec.matrices import default_matrix
from semitones_engine.spec.options import (
    MAX_REFERENCES,
    AnalysisOptions,
    EmbeddingOptions,
    Kernel,
    MatrixOptions,
    SelectionMethod,
    SelectionOptions,
    SimilarityOptions,
    Stage,
    SubsetOptions,
    Transform,
)
from semitones_engine.spec.overlay import inherit, overlay
from semitones_engine.spec.presets import PAPER, DataKind
from semitones_engine.spec.summary import (
    GENES,
    IN_TISSUE,
    PEAKS,
    ColumnSummary,
    DatasetSummary,
    EmbeddingSummary,
    MatrixSummary,
)

__all__ = ["find", "inherit", "plan"]

COMPUTED = "computed"
MIN_CELLS = 10
MAX_LEVELS = 2000
MAX_COVER = 500
MAX_JACCARD_SIZE = 500

Named = TypeVar("Named", MatrixSummary, EmbeddingSummary, ColumnSummary)


def plan(options: AnalysisOptions, summary: DatasetSummary, *, until: Stage) -> AnalysisOptions:
    """Options with the preset applied and only the choices that need the numbers left open."""
    require_cells(summary.n_cells)
    matrix = _matrix(options.matrix, summary)
    if options.preset:
        kind = _data_kind(options.embedding, matrix, summary)
        options = AnalysisOptions.model_validate(overlay(PAPER[kind], options))
    embedding = _embedding(options.embedding, matrix, summary)
    planned: dict[str, object] = {
        "preset": None,
        "matrix": matrix,
        "subset": _subset(options.subset, summary),
        "embedding": embedding,
    }
    if until != "embedding":
        similarity = _similarity(options.similarity, embedding, summary)
        selection = _selection(options.selection, embedding, similarity, summary)
        _check_supplied(similarity, selection, summary)
        planned |= {"similarity": similarity, "selection": selection}
    for column in options.scoring.composition:
        _grouping(column, summary)
    covariates = list(dict.fromkeys(options.testing.covariates))
    if covariates and options.testing.null == "pooled":
        raise _unfit("The pooled test takes no covariates; use the calibrated one.")
    for column in covariates:
        if find(column, summary.cell_columns, "cell column").type != "numeric":
            _grouping(column, summary)
    if embedding.batch and embedding.batch not in covariates and options.testing.null != "pooled":
        # A neighbourhood lies within one batch, so that batch's own features would pass as markers.
        covariates.append(embedding.batch)
    planned["testing"] = options.testing.model_copy(update={"covariates": covariates})
    return options.model_copy(update=planned)


def find(name: str, among: Sequence[Named], what: str) -> Named:
    """The summary with this name, or an error that lists the names there are."""
    for item in among:
        if item.name == name:
            return item
    raise unknown(what, name, (item.name for item in among))


def unknown(what: str, name: object, known: Iterable[object]) -> OptionError:
    names = [repr(name) for name in known]
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return OptionError(
        f"unknown_{what.replace(' ', '_')}",
        f"The dataset has no {what} {name!r}. It has: {listed or 'none'}.",
    )


def require_cells(n_cells: int, *causes: str) -> None:
    if n_cells < MIN_CELLS:
        detail = f"An analysis needs at least {MIN_CELLS} cells; there are {n_cells}."
        raise DataError("too_few_cells", " ".join([detail, *causes]))


def require_references(n_references: int, n_cells: int) -> None:
    if n_references > n_cells:
        raise _unfit(f"{n_references} references cannot be chosen from {n_cells} cells.")
    if n_references > MAX_REFERENCES:
        raise _unfit(f"That makes {n_references} references; the limit is {MAX_REFERENCES}.")


def require_groups(n_groups: int, what: str) -> None:
    if n_groups > MAX_LEVELS:
        raise _unfit(f"{what} splits the cells into {n_groups} groups; the limit is {MAX_LEVELS}.")


def is_spatial(embedding: EmbeddingOptions, summary: DatasetSummary) -> bool:
    return any(e.spatial and e.name == embedding.source for e in summary.embeddings)


def _unfit(detail: str) -> OptionError:
    return OptionError("invalid_option", detail)


def _data_kind(
    embedding: EmbeddingOptions, matrix: MatrixOptions, summary: DatasetSummary
) -> DataKind:
    if is_spatial(_embedding(embedding, matrix, summary), summary):
        return "spatial"
    return "atac" if matrix.feature_type == PEAKS else "rna"


def _matrix(options: MatrixOptions, summary: DatasetSummary) -> MatrixOptions:
    feature_type = options.feature_type
    if options.source == "auto":
        holding = [m for m in summary.matrices if feature_type in m.feature_types]
        matrix = default_matrix(holding or summary.matrices)
    else:
        matrix = find(options.source, summary.matrices, "matrix")
    types = matrix.feature_types
    if feature_type == "auto":
        feature_type = GENES if GENES in types else max(types, key=types.__getitem__)
    elif feature_type not in types:
        raise unknown("feature type", feature_type, types)

    finished = matrix.values in ("logged", "scaled")
    transform: Transform
    if options.transform != "auto":
        transform = options.transform
    elif feature_type == PEAKS and matrix.values != "scaled":
        transform = "binarize"
    else:
        transform = "none" if finished or matrix.values == "binary" else "lognorm"
    if (finished and transform == "lognorm") or (matrix.values == "scaled" and transform != "none"):
        raise _unfit(
            f"Matrix {matrix.name!r} holds {matrix.values} values, to which `{transform}` does not "
            "apply. Use the transform `none`, or a `matrix.source` with counts."
        )
    update = {"source": matrix.name, "feature_type": feature_type, "transform": transform}
    return options.model_copy(update=update)


def _subset(options: SubsetOptions, summary: DatasetSummary) -> SubsetOptions:
    if options.where == "auto":
        on_slide = any(c.name == IN_TISSUE and c.type == "boolean" for c in summary.cell_columns)
        return options.model_copy(update={"where": {IN_TISSUE: [True]} if on_slide else {}})
    for column in options.where:
        find(column, summary.cell_columns, "cell column")
    return options


def _embedding(
    options: EmbeddingOptions, matrix: MatrixOptions, summary: DatasetSummary
) -> EmbeddingOptions:
    if options.batch is not None:
        _grouping(options.batch, summary)
    source = options.source
    if source == "auto":
        recipe = options.umap or {options.method, options.components} - {"auto", None}
        positions = [e.name for e in summary.embeddings if e.spatial and not recipe]
        source = min(positions, key=lambda name: name != "spatial", default=COMPUTED)
    if source != COMPUTED:
        find(source, summary.embeddings, "embedding")
        return EmbeddingOptions(source=source, method=None, components=None, batch=options.batch)
    scaled = find(matrix.source, summary.matrices, "matrix").values == "scaled"
    method = options.method
    if method in ("auto", None):
        method = "lsi" if matrix.feature_type == PEAKS and not scaled else "pca"
    if scaled and method != "pca":
        raise _unfit(f"`{method}` needs values that are not negative; use the method `pca`.")
    return options.model_copy(update={"source": source, "method": method})


def _selection(
    options: SelectionOptions,
    embedding: EmbeddingOptions,
    similarity: SimilarityOptions,
    summary: DatasetSummary,
) -> SelectionOptions:
    few = options.n_references == "auto" or options.n_references <= MAX_COVER
    listed = bool(options.cells or options.coordinates)
    method: SelectionMethod
    if options.method != "auto":
        method = options.method
    elif listed or options.grid:
        method = "manual" if listed else "grid"
    elif options.start is not None:
        method = "dissimilar"
    else:
        components = embedding.source == COMPUTED and not embedding.umap and not embedding.batch
        method = "cover" if components and few and similarity.size == "adaptive" else "kmeans"
    if method == "cover" and not few:
        raise _unfit(f"`cover` chooses at most {MAX_COVER} references; use `kmeans` for more.")
    if listed != (method == "manual"):
        raise _unfit("`manual` selection, and no other, takes `cells` or `coordinates`.")
    if options.grid and method != "grid":
        raise _unfit(f"`selection.grid` does not apply to `{method}`.")
    if options.start is not None and method not in ("dissimilar", "farthest"):
        raise _unfit(f"`selection.start` does not apply to `{method}`.")
    if options.n_references != "auto":
        require_references(options.n_references, summary.n_cells)

    if embedding.source != COMPUTED:
        dimensions = find(embedding.source, summary.embeddings, "embedding").dimensions
    else:
        dimensions = embedding.umap.dimensions if embedding.umap else 0
    if method == "grid" and dimensions != 2:
        raise _unfit("`grid` needs a 2-D embedding; name one in `embedding.source`.")
    if any(len(point) != dimensions or not point for point in options.coordinates):
        raise _unfit(
            "Each of `selection.coordinates` needs one number per dimension of the embedding "
            "named in `embedding.source`."
        )
    grid = options.grid or [6, 6] if method == "grid" else None
    return options.model_copy(update={"method": method, "grid": grid})


def _similarity(
    options: SimilarityOptions, embedding: EmbeddingOptions, summary: DatasetSummary
) -> SimilarityOptions:
    supplied = options.source is not None or bool(options.columns)
    kernel: Kernel
    if options.kernel != "auto":
        kernel = options.kernel
    elif supplied:
        kernel = "supplied"
    else:
        flat = is_spatial(embedding, summary) and options.size != "adaptive"
        kernel = "rbf" if flat or options.gamma is not None else "graph"
    if supplied != (kernel == "supplied") or (options.source is not None and options.columns):
        raise _unfit("The `supplied` kernel, and no other, takes one of `source` and `columns`.")
    if options.gamma is not None and kernel not in ("rbf", "laplacian"):
        raise _unfit(f"The `{kernel}` kernel has no `gamma`.")
    size = options.size
    if size in ("auto", None):
        size = "adaptive" if kernel == "graph" else None
    if size == "adaptive" and kernel != "graph":
        raise _unfit("Only the `graph` kernel has an `adaptive` size.")
    if isinstance(size, int):
        if kernel in ("cosine", "inverse_distance", "supplied"):
            raise _unfit(f"The `{kernel}` kernel has no `size`.")
        if size >= summary.n_cells:
            raise _unfit(f"`similarity.size` must be below the {summary.n_cells} cells there are.")
        if kernel == "knn_jaccard" and size > MAX_JACCARD_SIZE:
            raise _unfit(f"`knn_jaccard` takes a `size` of at most {MAX_JACCARD_SIZE}.")
    return options.model_copy(update={"kernel": kernel, "size": size})


def _check_supplied(
    similarity: SimilarityOptions, selection: SelectionOptions, summary: DatasetSummary
) -> None:
    if similarity.kernel != "supplied":
        return
    width = len(similarity.columns)
    if similarity.source is not None:
        width = find(similarity.source, summary.embeddings, "embedding").dimensions
    for column in similarity.columns:
        if find(column, summary.cell_columns, "cell column").type == "categorical":
            raise _unfit(f"Similarities must be numbers, and column {column!r} holds text.")
    if selection.add or selection.coordinates or len(set(selection.cells)) not in (0, width):
        raise _unfit(
            f"{width} columns of similarities need {width} `selection.cells`, or none: then each "
            "column's most similar cell stands for it."
        )


def _grouping(name: str, summary: DatasetSummary) -> None:
    require_groups(
        find(name, summary.cell_columns, "cell column").n_levels or 0, f"Column {name!r}"
    )
