"""Opens untrusted HDF5 files, and reads their arrays within the budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (importing it registers zstd and other filters)
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semitones_engine.readers.array_entries import compressed_entries, dense_entries
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.damage import reporting_damage
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.hdf5.guards import (
    HeapCheckingFile,
    check_plain_type,
    check_self_contained,
)
from semitones_engine.readers.source import Entries

ENTRY_BYTES = 8
DENSE_SLACK = 50
"""A real dense matrix is mostly zeros, and may expand this many times more than other data."""
STRINGS_AT_ONCE = 8192


def layout_of(root: h5py.File) -> str:
    """`h5ad`, `10x`, or what else the file is."""
    top = set(root)
    if "mod" in top:
        return "h5mu"
    if {"obs", "var"} <= top:
        return "h5ad"
    if {"row_attrs", "col_attrs"} & top:
        return "loom"
    if {"assays", "cell.names"} & top:
        return "h5seurat"
    return "10x" if tenx_groups(root) else "hdf5"


def tenx_groups(root: h5py.File) -> list[str]:
    return [
        name
        for name in root
        if isinstance(root[name], h5py.Group) and {"barcodes", "indptr"} <= set(root[name])
    ]


@dataclass(frozen=True)
class Hdf5:
    name: str
    root: h5py.File
    size: int
    budget: Budget

    def numbers(self, array: h5py.Dataset, field: str | None = None) -> NDArray[Any]:
        """A whole array, or one field of an array of records."""
        values = np.asarray(self._held(array, field)[()])
        return values.astype(values.dtype.newbyteorder("="), copy=False)

    def column(self, array: h5py.Dataset, field: str | None = None) -> pa.Array:
        """A one-dimensional array of numbers, booleans or text."""
        dtype = array.dtype if field is None else array.dtype[field]
        if array.ndim != 1 or dtype.shape:
            raise ValueError(f"{array.name} is not a list")
        if dtype.kind != "O":
            column = pa.array(self.numbers(array, field))
            return column.cast("str") if dtype.kind == "S" else column
        # Text of variable length has no declared size, so it is counted as it comes.
        view = self._held(array, field)
        parts = []
        for start in range(0, len(array), STRINGS_AT_ONCE):
            parts.append(pa.array(view[start : start + STRINGS_AT_ONCE], pa.string()))
            self.budget.hold(self.name, parts[-1].nbytes)
        return pa.chunked_array(parts, pa.string()).combine_chunks()

    def dense_entries(self, array: h5py.Dataset) -> Iterator[Entries]:
        self.budget.count_declared(array.nbytes)
        self.budget.check_expansion(self.name, array.nbytes, DENSE_SLACK * self.size)
        return self._watch(dense_entries(array), array.nbytes)

    def compressed_entries(
        self, group: h5py.Group, shape: tuple[int, int], *, by_cell: bool
    ) -> Iterator[Entries]:
        indptr, indices, data = group["indptr"], group["indices"], group["data"]
        self.budget.count_declared(indices.nbytes + data.nbytes)
        self.budget.check_expansion(self.name, indices.nbytes + data.nbytes, self.size)
        name = group.name.lstrip("/")
        return self._watch(
            compressed_entries(name, indptr, indices, data, shape=shape, by_cell=by_cell), 0
        )

    def _held(self, array: h5py.Dataset, field: str | None) -> Any:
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


@contextmanager
def open_hdf5(file: InputFile, budget: Budget) -> Iterator[Hdf5]:
    with HeapCheckingFile(file.plain_path(budget)) as raw:
        with reporting_damage(file.name):
            root = h5py.File(raw)
        with root:
            with reporting_damage(file.name):
                check_self_contained(file.name, root, raw.size, budget)
            yield Hdf5(file.name, root, raw.size, budget)
