"""How references are chosen, and how many."""

from semitones_engine.spec.options import EmbeddingOptions, SelectionMethod, SelectionOptions
from semitones_engine.spec.planning.checks import find, require_references, unfit
from semitones_engine.spec.planning.shape import Shape
from semitones_engine.spec.resolved import COMPUTED, ResolvedSelection, ResolvedSimilarity
from semitones_engine.spec.summary import DatasetSummary

MAX_COVER = 500
_MOST_RARE = 12
_FEWEST_FOR_RARE = 200
"""Cells, and features."""


def plan_selection(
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
        raise unfit(f"`cover` chooses at most {MAX_COVER} references; use `kmeans` for more.")
    if listed != (method == "manual"):
        raise unfit("`manual` selection, and no other, takes `cells` or `coordinates`.")
    if options.grid and method != "grid":
        raise unfit(f"`selection.grid` does not apply to `{method}`.")
    if options.start is not None and method not in ("dissimilar", "farthest"):
        raise unfit(f"`selection.start` does not apply to `{method}`.")
    rare = _rare(options, method, embedding, similarity, shape)
    if options.n_references == "auto":
        n += rare
    elif rare >= n:
        raise unfit("`selection.rare` must be below `selection.n_references`, which includes it.")
    if method not in ("manual", "grid"):
        require_references(n, shape.n_cells)

    if embedding.source != COMPUTED:
        dimensions = find(embedding.source, summary.embeddings, "embedding").dimensions
    else:
        dimensions = embedding.umap.dimensions if embedding.umap else 0
    if method == "grid" and dimensions != 2:
        raise unfit("`grid` needs a 2-D embedding; name one in `embedding.source`.")
    if any(len(point) != dimensions or not point for point in options.coordinates):
        raise unfit(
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
        raise unfit("`selection.rare` needs `cover`, a computed embedding and an `adaptive` size.")
    return options.rare
