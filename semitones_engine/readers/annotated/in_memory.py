"""An AnnData object, as a notebook has it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from semitones_engine.readers.annotated.on_disk import named_features, naming_columns
from semitones_engine.readers.annotations import fits_embedding, leave_out, numbers_from_text
from semitones_engine.readers.array_entries import compressed_entries, dense_entries
from semitones_engine.readers.source import Entries, Features, Notices, Source, SourceMatrix


def read_anndata(adata: Any, notices: Notices) -> Source:
    features = _features(adata.var)
    arrays = {"X": (adata.X, features)}
    if adata.raw is not None:
        arrays["raw"] = (adata.raw.X, _features(adata.raw.var))
    arrays |= {f"layers/{name}": (layer, features) for name, layer in adata.layers.items() if name}
    matrices = {
        name: SourceMatrix(own_features, _entries(name, array))
        for name, (array, own_features) in arrays.items()
        if array is not None
    }
    embeddings = {}
    for name, entry in adata.obsm.items():
        if sparse.issparse(entry):
            leave_out(name, "it is not a dense table of numbers", notices)
        elif fits_embedding(
            name, array := numbers_from_text(np.asarray(entry)), adata.n_obs, notices
        ):
            embeddings[name] = array
    columns = {str(name): _column(series) for name, series in adata.obs.items()}
    return Source(_column(adata.obs_names).cast("str"), matrices, columns, embeddings)


def _features(var: Any) -> Features:
    index = _column(var.index).cast("str")
    columns = {str(name): series for name, series in var.items()}
    return named_features(
        index, {n: _column(columns[n]) for n in naming_columns(index, [*columns])}
    )


def _column(series: Any) -> pa.Array:
    # A column of objects may mix types, which Arrow refuses.
    column = pa.array(series.astype("string") if series.dtype == object else series)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _entries(name: str, array: Any) -> Iterator[Entries]:
    if hasattr(array, "to_memory"):  # The sparse matrix of a backed AnnData.
        array = array.to_memory()
    if not sparse.issparse(array):
        return dense_entries(array)
    if array.format != "csc":
        array = array.tocsr()
    parts = (array.indptr, array.indices[: array.nnz], array.data[: array.nnz])
    return compressed_entries(name, *parts, shape=array.shape, by_cell=array.format == "csr")
