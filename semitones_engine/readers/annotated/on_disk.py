"""AnnData from version 0.5 on, in HDF5 or zarr. Only what a dataset keeps is read."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semitones_engine.readers.annotated.frames import UNUSABLE, Frame, read_columns
from semitones_engine.readers.annotations import (
    TEXT_KINDS,
    fits_embedding,
    leave_out,
    numbers_from_text,
)
from semitones_engine.readers.array_file import ArrayFile, as_text, attribute, is_array
from semitones_engine.readers.features import are_numbers, feature_names
from semitones_engine.readers.names import FEATURE_COLUMNS, numbered, plain
from semitones_engine.readers.source import Entries, Features, Notices, Source, SourceMatrix
from semitones_engine.spec.errors import DataError


def read_stored_anndata(file: ArrayFile, root: Any, notices: Notices) -> Source:
    """`root` is the file's own, or the group of one of several AnnData in it."""
    obs = Frame(file, root["obs"])
    n_cells = len(obs)

    places = {"X": ("X", "var")}
    places["raw"] = ("raw.X", "raw.var") if "raw.X" in root else ("raw/X", "raw/var")
    if "layers" in root and not is_array(root["layers"]):
        places |= {f"layers/{name}": (f"layers/{name}", "var") for name in sorted(root["layers"])}
    matrices: dict[str, SourceMatrix] = {}
    features: dict[str, Features] = {}
    for name, (place, var_place) in places.items():
        node = root.get(place)
        if node is None or as_text(attribute(node, "encoding-type")) == "null":
            continue
        if is_array(node) and node.dtype.kind not in "biuf":
            leave_out(name, "its values are not real numbers", notices)
            continue
        var = Frame(file, root[var_place])
        file.budget.check_shape(n_cells, len(var))
        entries = _entries(file, name, node, (n_cells, len(var)))
        if var_place not in features:
            features[var_place] = _features(var, notices)
        matrices[name] = SourceMatrix(features[var_place], entries)

    file.budget.check_shape(n_cells, 0)
    columns = read_columns(obs, obs.column_names, notices)
    return Source(
        obs.index(), matrices, columns, dict(read_embeddings(file, root, n_cells, notices))
    )


def naming_columns(index: pa.Array, names: list[str]) -> list[str]:
    """The columns of `var` that are worth reading. If the index is numbers, any may hold names."""
    return names if are_numbers(index) else [n for n in names if plain(n) in FEATURE_COLUMNS]


def named_features(index: pa.Array, columns: dict[str, pa.Array]) -> Features:
    """SeuratDisk leaves row numbers as the index, and the names in a column such as `_index`."""
    text = {name: column.cast("str") for name, column in columns.items()}
    features = Features(index, text)
    if index[1:].equals(numbered("", max(0, len(index) - 1))):
        return Features(text.get("_index") or feature_names(features), text)
    return features


def _features(var: Frame, notices: Notices) -> Features:
    index = var.index()
    wanted = naming_columns(index, var.column_names)
    return named_features(index, read_columns(var, wanted, notices))


def _entries(file: ArrayFile, name: str, node: Any, shape: tuple[int, int]) -> Iterator[Entries]:
    dense = is_array(node)
    stated = node.shape if dense else attribute(node, "shape", "h5sparse_shape")
    if dense:
        entries = file.dense_entries(node)
    else:
        form = as_text(attribute(node, "encoding-type", "h5sparse_format"))
        if form[:3] not in ("csr", "csc"):
            raise ValueError(f"{name} is neither dense, CSR nor CSC")
        entries = file.compressed_entries(node, shape, by_cell=form.startswith("csr"))
    if (stated := tuple(np.ravel(stated).tolist())) != shape:
        raise DataError(
            "label_mismatch",
            f"In {file.name!r}, {name!r} has the shape {stated[:3]}, but {shape[0]:,} cells and "
            f"{shape[1]:,} features are named. Write the file again.",
        )
    return entries


def read_embeddings(
    file: ArrayFile, root: Any, n_cells: int, notices: Notices, *, skip: Collection[str] = ()
) -> Iterator[tuple[str, NDArray[Any]]]:
    obsm = root.get("obsm", {})
    if is_array(obsm):
        for name in obsm.dtype.names or ():
            if fits_embedding(name, array := file.numbers(obsm, name), n_cells, notices):
                yield name, array
        return
    for key in sorted(set(obsm) - set(skip)):
        name, node = as_text(key), obsm[key]
        if is_array(node):
            if not file.budget.has_room(node.nbytes):
                leave_out(name, "it is past the limit `max_annotation_bytes`", notices)
            elif node.dtype.kind in TEXT_KINDS and node.ndim == 2 and node.shape[1] <= 3:
                array = numbers_from_text(file.numbers(node))
                if fits_embedding(name, array, n_cells, notices):
                    yield name, array
            elif fits_embedding(name, node, n_cells, notices):
                yield name, file.numbers(node)
        elif (table := _numeric_frame(Frame(file, node))) is None:
            leave_out(name, "it is not a dense table of numbers", notices)
        elif fits_embedding(name, table, n_cells, notices):
            yield name, table


def _numeric_frame(frame: Frame) -> NDArray[Any] | None:
    try:
        columns = [frame.column(name) for name in frame.column_names]
    except UNUSABLE:
        return None
    arrays = [numbers_from_text(column.to_numpy(zero_copy_only=False)) for column in columns]
    return (
        np.column_stack(arrays) if arrays and all(a.dtype.kind in "iuf" for a in arrays) else None
    )
