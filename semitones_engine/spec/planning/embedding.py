"""The space in which neighbourhoods are formed."""

from semitones_engine.spec.options import AnalysisOptions, EmbeddingOptions, SimilarityOptions
from semitones_engine.spec.planning.checks import find, require_grouping, unfit
from semitones_engine.spec.planning.shape import Shape
from semitones_engine.spec.resolved import (
    COMPUTED,
    ComputedEmbedding,
    ResolvedEmbedding,
    ResolvedMatrix,
    StoredEmbedding,
)
from semitones_engine.spec.samples import sample_column
from semitones_engine.spec.summary import PEAKS, DatasetSummary

_COMPONENTS = 30
_FEWEST_NICHE_FEATURES = 12


def plan_source(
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
        raise unfit("`niche` needs positions in a tissue as the `embedding.source`.")
    if batch == "auto":
        batch = sample_column(summary, spatial=spatial)
    for column in filter(None, (batch, options.split_by)):
        require_grouping(column, summary)
    if source != COMPUTED:
        return StoredEmbedding(source=source, batch=batch)
    scaled = (
        find(matrix.source, summary.matrices, "matrix").values_of(matrix.feature_type) == "scaled"
    )
    if method == "auto" or method == "niche" or method is None:
        method = "lsi" if matrix.feature_type == PEAKS and not scaled else "pca"
    if scaled and method != "pca":
        raise unfit(f"`{method}` needs values that are not negative; use the method `pca`.")
    if not isinstance(components, int):
        components = default_components(shape)
    return ComputedEmbedding(
        method=method, components=components, umap=options.umap, batch=batch,
        split_by=options.split_by,
    )  # fmt: skip


def follows_niches(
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
        and selection.method in ("auto", "cover")
        and not (selection.grid or selection.start or selection.cells or selection.coordinates)
    )


def default_components(shape: Shape) -> int:
    return max(min(_COMPONENTS, shape.n_cells // 2, shape.n_features // 2), 2)


def is_spatial(embedding: EmbeddingOptions, summary: DatasetSummary) -> bool:
    return any(e.spatial and e.name == embedding.source for e in summary.embeddings)
