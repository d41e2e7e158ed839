"""Opens untrusted HDF5 files, and tells which format's layout they have."""

from collections.abc import Iterator
from contextlib import contextmanager

import h5py
import hdf5plugin  # noqa: F401  (importing it registers zstd and other filters)

from semitones_engine.readers.array_file import ArrayFile
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.damage import reporting_damage
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.hdf5.guards import HeapCheckingFile, check_self_contained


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


@contextmanager
def open_hdf5(file: InputFile, budget: Budget) -> Iterator[ArrayFile]:
    with HeapCheckingFile(file.plain_path(budget)) as raw:
        with reporting_damage(file.name):
            root = h5py.File(raw)
        with root:
            with reporting_damage(file.name):
                check_self_contained(file.name, root, raw.size, budget)
            yield ArrayFile(file.name, root, raw.size, budget)
