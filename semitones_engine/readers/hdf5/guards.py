"""Keeps the HDF5 library from reading other files, and from hanging or crashing on a broken one."""

import io
import math
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from semitones_engine.readers.budget import MEMORY_SHARE, Budget
from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Int64s
from semitones_engine.spec.errors import DataError

HEAP_SIGNATURE = b"GCOL\1"


class HeapCheckingFile(io.BufferedReader):
    """Looks at each heap of strings before HDF5 does, which loops for ever on a wrong size."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.size = path.stat().st_size
        self._checked: set[int] = set()

    def readinto(self, buffer: Any) -> int:
        start = self.tell()
        count = super().readinto(buffer)
        if (
            memoryview(buffer)[: len(HEAP_SIGNATURE)] == HEAP_SIGNATURE
            and start not in self._checked
        ):
            self._check_heap(start)
            self._checked.add(start)
        return count

    def _check_heap(self, start: int) -> None:
        size = int.from_bytes(os.pread(self.fileno(), 8, start + 8), "little")
        if start + size > self.size:
            raise ValueError("a heap of strings runs past the end")
        if not sizes_add_up(np.frombuffer(os.pread(self.fileno(), size, start), "<i8", size // 8)):
            raise ValueError("a string has an impossible size")


@kernel
def sizes_add_up(heap: Int64s) -> bool:
    """A heap, and each string in it, begins with two words: a number in 16 bits, and a size."""
    at = 2
    while at + 2 <= len(heap):
        number, size = heap[at] & 0xFFFF, heap[at + 1]
        # Number 0 is the free space, whose size includes its header.
        words = 2 + (size + 7) // 8 if number else size // 8
        if size < 0 or (size % 8 and not number) or not 0 < words <= len(heap) - at:
            return False
        at += words
    return True


def check_self_contained(name: str, root: h5py.File, size: int, budget: Budget) -> None:
    """HDF5 has three ways to read another file: links, external storage and virtual datasets."""
    links: list[tuple[bytes, int]] = []

    def collect(place: bytes, info: h5py.h5l.LinkInfo) -> bool | None:
        links.append((place, info.type))
        return len(links) > budget.limits.max_hdf5_objects or None

    root.id.links.visit(collect, info=True)
    budget.check("max_hdf5_objects", len(links), "or more groups and arrays")
    for place, kind in links:
        if kind != h5py.h5l.TYPE_HARD:
            raise _reaches_out(name, place, "a link")
        item = h5py.h5o.open(root.id, place)
        if not isinstance(item, h5py.h5d.DatasetID):
            continue
        creation = item.get_create_plist()
        if creation.get_layout() == h5py.h5d.VIRTUAL:
            raise _reaches_out(name, place, "a virtual dataset")
        if creation.get_external_count():
            raise _reaches_out(name, place, "stored in another file")
        if creation.get_layout() == h5py.h5d.CHUNKED:  # A chunk is inflated whole, in memory.
            chunk = math.prod(creation.get_chunk()) * item.get_type().get_size()
            budget.check_expansion(name, chunk, size, share=MEMORY_SHARE)


def _reaches_out(name: str, place: bytes, how: str) -> DataError:
    return DataError(
        "external_reference",
        f"In {name!r}, {place[:200].decode(errors='replace')!r} is {how}. Only files that hold "
        "all their data themselves are read: load it and save it again.",
    )
