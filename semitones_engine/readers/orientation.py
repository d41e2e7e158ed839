"""Turns a matrix round if its cells are plainly genes, and its features cells."""

from semitones_engine.readers.features import feature_names
from semitones_engine.readers.inspection.labels import look_like_cells, look_like_features
from semitones_engine.readers.source import Features, Notices, Source, SourceMatrix, listing
from semitones_engine.spec.read_options import ReadOptions


def right_way_round(source: Source, options: ReadOptions, notices: Notices) -> Source:
    """For formats whose rows should be cells, as an h5ad made from a table of genes x cells."""
    if not source.matrices or options.orientation == "cells_as_rows":
        return source
    features = next(iter(source.matrices.values())).features
    names = feature_names(features)
    if options.orientation == "auto":
        turned = look_like_cells(names) and not look_like_cells(source.cells)
        turned = turned and look_like_features(source.cells)
    else:  # The option may be meant for a Matrix Market file; this one is plainly right.
        turned = look_like_cells(names) or not look_like_features(names)
    if not turned:
        return source
    columns = {name: column.cast("str") for name, column in source.columns.items()}
    genes = Features(source.cells, columns)
    matrices = {
        name: SourceMatrix(genes, (part.transposed() for part in matrix.entries))
        for name, matrix in source.matrices.items()
        if matrix.features.ids.equals(features.ids)
    }
    notices.add(
        "transposed",
        f"The rows, such as {listing(source.cells[:1].to_pylist())}, were taken as features, and "
        f"the columns, such as {listing(names[:1].to_pylist())}, as cells. If that is wrong, set "
        "`orientation` to `cells_as_rows`.",
    )
    return Source(features.ids, matrices)
