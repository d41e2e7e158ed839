"""AnnData files from version 0.5 on. Only what a dataset keeps is read, and never all of `uns`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from semitones_engine.readers.annotations import fits_embedding, leave_out
from semitones_engine.readers.hdf5.file import Hdf5
from semitones_engine.readers.hdf5.guards import attribute
from semitones_engine.readers.names import FEATURE_COLUMNS, numbered, plain
from semitones_engine.readers.source import Entries, Features, Notices, Source, SourceMatrix
from semitones_engine.spec.errors import DataError

UNUSABLE = (ValueError, KeyError, TypeError, pa.ArrowException)
"""What a column in an unknown encoding raises. It is left out, and the rest is read."""


@dataclass(frozen=True)
class _Frame:
    """A data frame: a group of columns or, before anndata 0.7, an array of records."""

    file: Hdf5
    node: Any

    @property
    def index_name(self) -> str:
        if isinstance(self.node, h5py.Dataset):
            return str(self.node.dtype.names[0])
        return _text(attribute(self.node, "_index") or "_index")

    @property
    def column_names(self) -> list[str]:
        if isinstance(self.node, h5py.Dataset):
            return list(self.node.dtype.names[1:])
        order = attribute(self.node, "column-order")
        ordered = [] if order is None else [_text(name) for name in np.ravel(order)]
        others = [_text(name) for name in self.node if name != "__categories"]
        # A name with a slash is stored inside a group named for its first part.
        nested = {name.split("/")[0] for name in ordered}
        names = dict.fromkeys([*ordered, *(name for name in others if name not in nested)])
        return [name for name in names if name != self.index_name]

    def __len__(self) -> int:
        node = self.node if isinstance(self.node, h5py.Dataset) else self.node[self.index_name]
        if isinstance(node, h5py.Group):
            node = node["codes" if "codes" in node else "values"]
        return len(node)

    def index(self) -> pa.Array:
        return self.column(self.index_name).cast("str")

    def column(self, name: str) -> pa.Array:
        file, node = self.file, self.node
        if isinstance(node, h5py.Dataset):
            column, levels = file.column(node, name), file.root.get(f"uns/{name}_categories")
        else:
            column, levels = self._element(node[name]), node.get(f"__categories/{name}")
        if len(column) != len(self):
            raise ValueError(f"{name} has {len(column):,} values for {len(self):,} rows")
        if levels is None or not pa.types.is_integer(column.type):
            return column
        return _categorical(column, file.column(levels))

    def _element(self, node: Any) -> pa.Array:
        if isinstance(node, h5py.Dataset):
            return self.file.column(node)
        if "codes" in node:
            return _categorical(self.file.column(node["codes"]), self._values(node["categories"]))
        return self._values(node)

    def _values(self, node: Any) -> pa.Array:
        if isinstance(node, h5py.Dataset):
            return self.file.column(node)
        missing = self.file.column(node["mask"]).cast(pa.bool_())
        return pc.if_else(missing, None, self.file.column(node["values"]))


def read_h5ad(file: Hdf5, notices: Notices) -> Source:
    root = file.root
    obs = _Frame(file, root["obs"])
    n_cells = len(obs)

    places = {"X": ("X", "var")}
    places["raw"] = ("raw.X", "raw.var") if "raw.X" in root else ("raw/X", "raw/var")
    if isinstance(root.get("layers"), h5py.Group):
        places |= {f"layers/{name}": (f"layers/{name}", "var") for name in root["layers"]}
    matrices: dict[str, SourceMatrix] = {}
    features: dict[str, Features] = {}
    for name, (place, var_place) in places.items():
        node = root.get(place)
        if node is None or _text(attribute(node, "encoding-type")) == "null":
            continue
        if isinstance(node, h5py.Dataset) and node.dtype.kind not in "biuf":
            leave_out(name, "its values are not real numbers", notices)
            continue
        var = _Frame(file, root[var_place])
        file.budget.check_shape(n_cells, len(var))
        entries = _entries(file, name, node, (n_cells, len(var)))
        if var_place not in features:
            features[var_place] = _features(var, notices)
        matrices[name] = SourceMatrix(features[var_place], entries)

    file.budget.check_shape(n_cells, 0)
    columns = _columns(obs, obs.column_names, notices)
    return Source(obs.index(), matrices, columns, dict(_embeddings(file, n_cells, notices)))


def named_features(index: pa.Array, columns: dict[str, pa.Array]) -> Features:
    """SeuratDisk leaves row numbers as the index, and the names in a column called `_index`."""
    text = {name: column.cast("str") for name, column in columns.items()}
    if "_index" in text and index[1:].equals(numbered("", max(0, len(index) - 1))):
        index = text["_index"]
    return Features(index, text)


def _features(var: _Frame, notices: Notices) -> Features:
    wanted = [name for name in var.column_names if plain(name) in FEATURE_COLUMNS]
    return named_features(var.index(), _columns(var, wanted, notices))


def _columns(frame: _Frame, names: list[str], notices: Notices) -> dict[str, pa.Array]:
    columns = {}
    for name in names:
        try:
            columns[name] = frame.column(name)
        except UNUSABLE:
            leave_out(name, "it is not one number or one UTF-8 text per row", notices)
    return columns


def _entries(file: Hdf5, name: str, node: Any, shape: tuple[int, int]) -> Iterator[Entries]:
    dense = isinstance(node, h5py.Dataset)
    stated = node.shape if dense else attribute(node, "shape", "h5sparse_shape")
    if dense:
        entries = file.dense_entries(node)
    else:
        form = _text(attribute(node, "encoding-type", "h5sparse_format"))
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


def _embeddings(file: Hdf5, n_cells: int, notices: Notices) -> Iterator[tuple[str, NDArray[Any]]]:
    obsm = file.root.get("obsm", {})
    if isinstance(obsm, h5py.Dataset):
        for name in obsm.dtype.names or ():
            if fits_embedding(name, array := file.numbers(obsm, name), n_cells, notices):
                yield name, array
        return
    for key, node in obsm.items():
        name = _text(key)
        if isinstance(node, h5py.Dataset):
            if not file.budget.has_room(node.nbytes):
                leave_out(name, "it is past the limit `max_annotation_bytes`", notices)
            elif fits_embedding(name, node, n_cells, notices):
                yield name, file.numbers(node)
        elif (table := _numeric_frame(_Frame(file, node))) is None:
            leave_out(name, "it is not a dense table of numbers", notices)
        elif fits_embedding(name, table, n_cells, notices):
            yield name, table


def _numeric_frame(frame: _Frame) -> NDArray[Any] | None:
    try:
        columns = [frame.column(name) for name in frame.column_names]
    except UNUSABLE:
        return None
    if columns and all(
        pa.types.is_integer(c.type) or pa.types.is_floating(c.type) for c in columns
    ):
        return np.column_stack([column.to_numpy(zero_copy_only=False) for column in columns])
    return None


def _categorical(codes: pa.Array, levels: pa.Array) -> pa.Array:
    codes = codes.cast(pa.int32())
    return pa.DictionaryArray.from_arrays(pc.if_else(pc.less(codes, 0), None, codes), levels)


def _text(value: Any) -> str:
    """Writers in R store a text attribute as an array of one, or as bytes."""
    if isinstance(value, np.ndarray):
        value = value.item()
    return value.decode() if isinstance(value, bytes) else str(value)
