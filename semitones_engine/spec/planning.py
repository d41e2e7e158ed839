"""Checks options against a dataset's summary, and settles every `auto`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar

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
    SubsetOptions,
    TestingOptions,
    Transform,
)
from semitones_engine.spec.overlay import overlay
from semitones_engine.spec.presets import PAPER, DataKind
from semitones_engine.spec.resolved import (
    COMPUTED,
    ComputedEmbedding,
    NicheEmbedding,
    ResolvedEmbedding,
    ResolvedMatrix,
    ResolvedOptions,
    ResolvedSelection,
    ResolvedSimilarity,
    ResolvedSubset,
    StoredEmbedding,
)
from semitones_engine.spec.samples import sample_column
from semitones_engine.spec.summary import (
    GENES,
    IN_TISSUE,
    KEPT_BY_DEFAULT,
    PEAKS,
    ColumnSummary,
    DatasetSummary,
    EmbeddingSummary,
    MatrixSummary,
)

MIN_CELLS = 10
MAX_LEVELS = 2000
MAX_COVER = 500
MAX_JACCARD_SIZE = 500
_COMPONENTS = 30
_FEWEST_NICHE_FEATURES = 12
_MOST_RARE = 12
_FEWEST_FOR_RARE = 200
"""Cells, and features."""

Named = TypeVar("Named", MatrixSummary, EmbeddingSummary, ColumnSummary)


@dataclass(frozen=True)
class Shape:
    """How much is analysed. Until the values are read, the dataset's own size stands in."""

    n_cells: int
    n_features: int

    @classmethod
    def of(cls, summary: DatasetSummary) -> "Shape":
        return cls(summary.n_cells, summary.n_features)


def plan(options: AnalysisOptions, summary: DatasetSummary, shape: Shape) -> ResolvedOptions:
    """The options that will be used, or an error that says why these do not fit the dataset."""
    require_cells(summary.n_cells)
    if options.preset:
        return plan(with_preset(options, summary), summary, shape)
    matrix = plan_matrix(options.matrix, summary)
    embedding = _embedding(options.embedding, matrix, summary, shape)
    if _follows_niches(options, embedding, summary, shape):
        asked = options.embedding.components
        components = asked if isinstance(asked, int) else default_components(shape)
        embedding = NicheEmbedding(
            source=embedding.source, components=components, batch=embedding.batch
        )
    similarity = _similarity(options.similarity, embedding, summary, shape)
    selection = _selection(options.selection, embedding, similarity, summary, shape)
    _check_supplied(similarity, selection, summary)
    for column in options.scoring.composition:
        _grouping(column, summary)
    return ResolvedOptions(
        seed=options.seed,
        matrix=matrix,
        subset=_subset(options.subset, summary),
        embedding=embedding,
        selection=selection,
        similarity=similarity,
        scoring=options.scoring,
        testing=_testing(options.testing, embedding.batch, summary),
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


def default_components(shape: Shape) -> int:
    return max(min(_COMPONENTS, shape.n_cells // 2, shape.n_features // 2), 2)


def default_size(n_cells: int) -> int:
    """Of a neighbourhood: large enough for the default references to cover the cells."""
    return min(max(n_cells // 25, min(25, n_cells // 4)), 20_000)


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


def require_calibrated(testing: TestingOptions, what: str) -> None:
    if testing.null != "calibrated":
        raise _unfit(f"{what} needs the calibrated test. Set `testing.null` to `calibrated`.")


def is_spatial(embedding: EmbeddingOptions, summary: DatasetSummary) -> bool:
    return any(e.spatial and e.name == embedding.source for e in summary.embeddings)


def _unfit(detail: str) -> OptionError:
    return OptionError("invalid_option", detail)


def _data_kind(options: AnalysisOptions, summary: DatasetSummary) -> DataKind:
    matrix = plan_matrix(options.matrix, summary)
    if is_spatial(_embedding(options.embedding, matrix, summary, Shape.of(summary)), summary):
        return "spatial"
    return "atac" if matrix.feature_type == PEAKS else "rna"


def plan_matrix(options: MatrixOptions, summary: DatasetSummary) -> ResolvedMatrix:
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

    values = matrix.values_of(feature_type)
    finished = values in ("logged", "scaled")
    transform: Transform
    if options.transform != "auto":
        transform = options.transform
    elif feature_type == PEAKS and values != "scaled":
        transform = "binarize"
    else:
        transform = "none" if finished or values == "binary" else "lognorm"
    if (finished and transform == "lognorm") or (values == "scaled" and transform != "none"):
        raise _unfit(
            f"Matrix {matrix.name!r} holds {values} values, to which `{transform}` does not "
            "apply. Use the transform `none`, or a `matrix.source` with counts."
        )
    return ResolvedMatrix(
        source=matrix.name,
        feature_type=feature_type,
        transform=transform,
        min_cells=options.min_cells,
    )


def _subset(options: SubsetOptions, summary: DatasetSummary) -> ResolvedSubset:
    flags = [c.name for c in summary.cell_columns if c.type == "boolean"]
    where: dict[str, list[bool | int | float | str]]
    where = {name: [True] for name in KEPT_BY_DEFAULT if name in flags}
    if options.where != "auto":
        # Choosing some cells must not bring droplets and copies back; `{}` asks for every row.
        where.pop(IN_TISSUE, None)
        where = where | options.where if options.where else {}
    for column in where:
        find(column, summary.cell_columns, "cell column")
    return ResolvedSubset(where=where, min_depth=options.min_depth)


def _embedding(
    options: EmbeddingOptions, matrix: ResolvedMatrix, summary: DatasetSummary, shape: Shape
) -> ResolvedEmbedding:
    source, batch = options.source, options.batch
    if source == "auto":
        asked = options.umap or {options.method, options.components} - {"auto", None}
        recipe = asked and options.method != "niche"
        positions = [e.name for e in summary.embeddings if e.spatial and not recipe]
        source = min(positions, key=lambda name: name != "spatial", default=COMPUTED)
    spatial = source != COMPUTED and find(source, summary.embeddings, "embedding").spatial
    method, components = options.method, options.components
    if method == "niche" and not spatial:
        raise _unfit("`niche` needs positions in a tissue as the `embedding.source`.")
    if batch == "auto":
        batch = sample_column(summary, spatial=spatial)
    for column in filter(None, (batch, options.split_by)):
        _grouping(column, summary)
    if source != COMPUTED:
        return StoredEmbedding(source=source, batch=batch)
    scaled = (
        find(matrix.source, summary.matrices, "matrix").values_of(matrix.feature_type) == "scaled"
    )
    if method == "auto" or method == "niche" or method is None:
        method = "lsi" if matrix.feature_type == PEAKS and not scaled else "pca"
    if scaled and method != "pca":
        raise _unfit(f"`{method}` needs values that are not negative; use the method `pca`.")
    if not isinstance(components, int):
        components = default_components(shape)
    return ComputedEmbedding(
        method=method, components=components, umap=options.umap, batch=batch,
        split_by=options.split_by,
    )  # fmt: skip


def _follows_niches(
    options: AnalysisOptions, embedding: EmbeddingOptions, summary: DatasetSummary, shape: Shape
) -> bool:
    """A tissue's neighbourhoods do, unless something was asked that speaks of its positions."""
    if options.embedding.method != "auto":
        return options.embedding.method == "niche"
    selection, similarity = options.selection, options.similarity
    return (
        is_spatial(embedding, summary)
        and shape.n_features >= _FEWEST_NICHE_FEATURES
        and similarity.model_dump() == SimilarityOptions().model_dump()
        and selection.method in ("auto", "cover", "manual")
        and not (selection.grid or selection.start)
    )


def _testing(options: TestingOptions, batch: str | None, summary: DatasetSummary) -> TestingOptions:
    if options.null == "pooled":
        if options.covariates:
            raise _unfit("The pooled test takes no covariates; use the calibrated one.")
        return options
    for column in options.covariates:
        if find(column, summary.cell_columns, "cell column").type != "numeric":
            _grouping(column, summary)
    # A batch's own features would pass as markers of the neighbourhoods that lean towards it.
    covariates = [*options.covariates, *([batch] if batch else [])]
    return options.model_copy(update={"covariates": list(dict.fromkeys(covariates))})


def _selection(
    options: SelectionOptions,
    embedding: EmbeddingOptions,
    similarity: ResolvedSimilarity,
    summary: DatasetSummary,
    shape: Shape,
) -> ResolvedSelection:
    n = options.n_references
    if n == "auto":
        # Ten cells a reference up to 50 references; twice that where there is room for more types.
        n = 100 if shape.n_cells > 100_000 else min(max(shape.n_cells // 10, 2), 50)
        if embedding.method == "niche":
            # Half are round, and must tile the tissue finely however few its spots are.
            n = max(n, min(shape.n_cells // 4, 64))
    few = n <= MAX_COVER
    listed = bool(options.cells or options.coordinates)
    method: SelectionMethod
    if options.method != "auto":
        method = options.method
    elif listed or options.grid:
        method = "manual" if listed else "grid"
    elif options.start is not None:
        method = "dissimilar"
    else:
        walks = similarity.size == "adaptive" and not embedding.umap
        method = "cover" if walks and few else "kmeans"
    if method == "cover" and not few:
        raise _unfit(f"`cover` chooses at most {MAX_COVER} references; use `kmeans` for more.")
    if listed != (method == "manual"):
        raise _unfit("`manual` selection, and no other, takes `cells` or `coordinates`.")
    if options.grid and method != "grid":
        raise _unfit(f"`selection.grid` does not apply to `{method}`.")
    if options.start is not None and method not in ("dissimilar", "farthest"):
        raise _unfit(f"`selection.start` does not apply to `{method}`.")
    rare = _rare(options, method, embedding, similarity, shape)
    if options.n_references == "auto":
        n += rare
    elif rare >= n:
        raise _unfit("`selection.rare` must be below `selection.n_references`, which includes it.")
    if method not in ("manual", "grid"):
        require_references(n, shape.n_cells)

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
    settled = {"method": method, "n_references": n, "rare": rare, "grid": grid}
    return ResolvedSelection.model_validate(options.model_dump() | settled)


def _rare(
    options: SelectionOptions,
    method: SelectionMethod,
    embedding: EmbeddingOptions,
    similarity: ResolvedSimilarity,
    shape: Shape,
) -> int:
    possible = method == "cover" and similarity.size == "adaptive" and embedding.source == COMPUTED
    if options.rare == "auto":
        enough = min(shape.n_cells, shape.n_features) >= _FEWEST_FOR_RARE
        return _MOST_RARE * (possible and enough and options.n_references == "auto")
    if options.rare and not possible:
        raise _unfit("`selection.rare` needs `cover`, a computed embedding and an `adaptive` size.")
    return options.rare


def _similarity(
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
        raise _unfit("The `supplied` kernel, and no other, takes one of `source` and `columns`.")
    if options.gamma is not None and kernel not in ("rbf", "laplacian"):
        raise _unfit(f"The `{kernel}` kernel has no `gamma`.")
    size = options.size
    if size in ("auto", None):
        size = _usual_size(kernel, shape.n_cells) if options.gamma is None else None
    if size == "adaptive" and kernel != "graph":
        raise _unfit("Only the `graph` kernel has an `adaptive` size.")
    if isinstance(size, int):
        if kernel in ("cosine", "inverse_distance", "supplied"):
            raise _unfit(f"The `{kernel}` kernel has no `size`.")
        if size >= summary.n_cells:
            raise _unfit(f"`similarity.size` must be below the {summary.n_cells} cells there are.")
        if kernel == "knn_jaccard" and size > MAX_JACCARD_SIZE:
            raise _unfit(f"`knn_jaccard` takes a `size` of at most {MAX_JACCARD_SIZE}.")
    return ResolvedSimilarity.model_validate(
        options.model_dump() | {"kernel": kernel, "size": size}
    )


def _usual_size(kernel: Kernel, n_cells: int) -> Literal["adaptive"] | int | None:
    match kernel:
        case "graph":
            return "adaptive"
        case "rbf" | "laplacian":
            return default_size(n_cells)
        case "knn_jaccard":
            return min(default_size(n_cells), MAX_JACCARD_SIZE)
    return None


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
