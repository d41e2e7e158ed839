"""An open HDF5 file or zarr store, whose arrays are read within the budget."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semitones_engine.readers.array_entries import compressed_entries, dense_entries
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.damage import reporting_damage
from semitones_engine.readers.source import Entries

ENTRY_BYTES = 8
DENSE_SLACK = 50
"""A real dense matrix is mostly zeros, and may expand this many times more than other data."""
STRINGS_AT_ONCE = 8192


@dataclass(frozen=True)
class ArrayFile:
    name: str
    root: Any
    size: int
    budget: Budget

    def numbers(self, array: Any, field: str | None = None) -> NDArray[Any]:
        """A whole array, or one field of an array of records."""
        values = np.asarray(self._held(array, field)[...])
        return values.astype(values.dtype.newbyteorder("="), copy=False)

    def column(self, array: Any, field: str | None = None) -> pa.Array:
        """A one-dimensional array of numbers, booleans or text."""
        dtype = array.dtype if field is None else array.dtype[field]
        if array.ndim != 1 or dtype.shape:
            raise ValueError(f"{array.name} is not a list")
        if dtype.kind not in "OT":
            column = pa.array(self.numbers(array, field))
            return column.cast("str") if dtype.kind == "S" else column
        # Text of variable length has no declared size, so it is counted as it comes.
        view = self._held(array, field)
        (chunk,) = array.chunks or (1,)
        step, parts = max(chunk, STRINGS_AT_ONCE), []
        for start in range(0, array.shape[0], step):
            parts.append(pa.array(view[start : start + step].astype(object), pa.string()))
            self.budget.hold(self.name, parts[-1].nbytes)
        return pa.chunked_array(parts, pa.string()).combine_chunks()

    def dense_entries(self, array: Any) -> Iterator[Entries]:
        self.budget.count_declared(array.nbytes)
        self.budget.check_expansion(self.name, array.nbytes, DENSE_SLACK * self.size)
        return self._watch(dense_entries(array), array.nbytes)

    def compressed_entries(
        self, group: Any, shape: tuple[int, int], *, by_cell: bool
    ) -> Iterator[Entries]:
        indptr, indices, data = group["indptr"], group["indices"], group["data"]
        self.budget.count_declared(indices.nbytes + data.nbytes)
        self.budget.check_expansion(self.name, indices.nbytes + data.nbytes, self.size)
        name = group.name.lstrip("/")
        return self._watch(
            compressed_entries(name, indptr, indices, data, shape=shape, by_cell=by_cell), 0
        )

    def _held(self, array: Any, field: str | None) -> Any:
        dtype = array.dtype if field is None else array.dtype[field]
        check_plain_type(dtype)
        self.budget.hold(self.name, array.size * dtype.itemsize)
        return array if field is None else array.fields(field)

    def _watch(self, entries: Iterator[Entries], dense_bytes: int) -> Iterator[Entries]:
        """Stop a matrix that is too full for its file's size, or a vast one that is empty."""
        kept = 0
        with reporting_damage(self.name):
            for part in entries:
                kept += ENTRY_BYTES * len(part.values)
                scanned = int(part.done * dense_bytes)
                self.budget.check_expansion(self.name, kept, self.size)
                self.budget.check_expansion(self.name, scanned, DENSE_SLACK * kept)
                yield part


def check_plain_type(dtype: np.dtype[Any]) -> None:
    """Refuse references and ragged lists: a broken string type passes for one and crashes h5py."""
    if dtype.base.kind not in "biufUT" and h5py.check_string_dtype(dtype.base) is None:
        raise ValueError("an array holds neither numbers nor text")


def attribute(node: Any, *names: str) -> Any:
    """The first of these attributes that the node has, or None."""
    for name in names:
        if name in node.attrs:
            if isinstance(node, h5py.HLObject):
                check_plain_type(node.attrs.get_id(name).dtype)
            return node.attrs[name]
    return None


def is_array(node: Any) -> bool:
    """Whether a node is an array, and not a group of nodes."""
    return hasattr(node, "dtype")


def as_text(value: Any) -> str:
    """Writers in R store a text attribute as an array of one, or as bytes."""
    if isinstance(value, np.ndarray):
        value = value.item()
    return value.decode() if isinstance(value, bytes) else str(value)
