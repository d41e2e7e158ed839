"""AnnData's data frames, as any of its versions stored them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.annotations import leave_out
from semitones_engine.readers.array_file import ArrayFile, as_text, attribute, is_array
from semitones_engine.readers.source import Notices

UNUSABLE = (ValueError, KeyError, TypeError, pa.ArrowException)
"""What a column in an unknown encoding raises. It is left out, and the rest is read."""


@dataclass(frozen=True)
class Frame:
    """A data frame: a group of columns or, before anndata 0.7, an array of records."""

    file: ArrayFile
    node: Any

    @property
    def index_name(self) -> str:
        if is_array(self.node):
            return str(self.node.dtype.names[0])
        return as_text(attribute(self.node, "_index") or "_index")

    @property
    def column_names(self) -> list[str]:
        if is_array(self.node):
            return list(self.node.dtype.names[1:])
        order = attribute(self.node, "column-order")
        ordered = [] if order is None else [as_text(name) for name in np.ravel(order)]
        others = [as_text(name) for name in self.node.keys() if name != "__categories"]  # noqa: SIM118
        # A name with a slash is stored inside a group named for its first part.
        nested = {name.split("/")[0] for name in ordered}
        names = dict.fromkeys([*ordered, *(name for name in others if name not in nested)])
        return [name for name in names if name != self.index_name]

    def __len__(self) -> int:
        node = self.node if is_array(self.node) else self.node[self.index_name]
        if not is_array(node):
            node = node["codes" if "codes" in node else "values"]
        return int(node.shape[0])

    def index(self) -> pa.Array:
        return self.column(self.index_name).cast("str")

    def column(self, name: str) -> pa.Array:
        file, node = self.file, self.node
        if is_array(node):
            column, levels = file.column(node, name), file.root.get(f"uns/{name}_categories")
        else:
            column, levels = self._element(node[name]), node.get(f"__categories/{name}")
        if len(column) != len(self):
            raise ValueError(f"{name} has {len(column):,} values for {len(self):,} rows")
        if levels is None or not pa.types.is_integer(column.type):
            return column
        return _categorical(column, file.column(levels))

    def _element(self, node: Any) -> pa.Array:
        if is_array(node):
            return self.file.column(node)
        if "codes" in node:
            return _categorical(self.file.column(node["codes"]), self._values(node["categories"]))
        return self._values(node)

    def _values(self, node: Any) -> pa.Array:
        if is_array(node):
            return self.file.column(node)
        missing = self.file.column(node["mask"]).cast(pa.bool_())
        return pc.if_else(missing, None, self.file.column(node["values"]))


def read_columns(frame: Frame, names: list[str], notices: Notices) -> dict[str, pa.Array]:
    columns = {}
    for name in names:
        try:
            columns[name] = frame.column(name)
        except UNUSABLE:
            leave_out(name, "it is not one number or one UTF-8 text per row", notices)
    return columns


def _categorical(codes: pa.Array, levels: pa.Array) -> pa.Array:
    codes = codes.cast(pa.int32())
    return pa.DictionaryArray.from_arrays(pc.if_else(pc.less(codes, 0), None, codes), levels)
