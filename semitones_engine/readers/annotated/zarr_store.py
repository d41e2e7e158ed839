"""Opens an untrusted zarr store, version 2 or 3. The library sees only files that were checked."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import zarr
from zarr.abc.buffer import Buffer
from zarr.buffer import cpu
from zarr.storage import MemoryStore

from semitones_engine.readers.annotated.on_disk import read_stored_anndata
from semitones_engine.readers.array_file import ArrayFile
from semitones_engine.readers.budget import MEMORY_SHARE, Budget
from semitones_engine.readers.files.damage import damaged, reporting_damage
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.source import Source, listing
from semitones_engine.readers.upload import Upload
from semitones_engine.spec.errors import DataError

PLAIN_CODECS = frozenset(
    (
        *("blosc", "zstd", "gzip", "zlib", "lz4", "bz2", "bytes", "vlen-utf8", "vlen-bytes"),
        *("sharding_indexed", "transpose", "shuffle", "delta", "crc32c", "crc32", "fletcher32"),
    )
)
"""Others, such as pickle, may run code."""
METADATA = (".zarray", ".zgroup", ".zattrs", "zarr.json")
UNREAD = ("uns", "obsp", "varp", "varm")


def read_zarr(file: InputFile, upload: Upload) -> Source:
    parts = {key: path for key, path in file.parts.items() if key.split("/")[0] not in UNREAD}
    size = sum(path.stat().st_size for path in parts.values())
    with reporting_damage(file.name):
        store = MemoryStore(_CheckedFiles(file.name, parts, size, upload.budget), read_only=True)
        root = zarr.open_group(store, mode="r", use_consolidated=False)
        opened = ArrayFile(file.name, root, size, upload.budget)
        return read_stored_anndata(opened, _anndata_in(opened), upload.notices)


def _anndata_in(file: ArrayFile) -> Any:
    if "obs" in file.root:
        return file.root
    tables = sorted(file.root.get("tables", ()))  # Where SpatialData keeps them.
    if len(tables) == 1:
        return file.root["tables"][tables[0]]
    raise DataError(
        "unsupported_format",
        f"{file.name!r} is a zarr store that holds {listing(tables or sorted(file.root))}, and not "
        "one AnnData. Send the folder that holds `obs`, `var` and `X`, or a zip of it.",
    )


class _CheckedFiles(MutableMapping[str, Buffer]):
    """A store's files by key, so that no key can become a path. Chunks are mapped on demand."""

    def __init__(self, name: str, parts: Mapping[str, Path], size: int, budget: Budget) -> None:
        self._name, self._parts, self._size, self._budget = name, parts, size, budget
        self._metadata: dict[str, bytes] = {}
        chunks = [PurePosixPath(key) for key in parts if PurePosixPath(key).name not in METADATA]
        self._n_chunks = Counter(folder for chunk in chunks for folder in chunk.parents)
        for key, path in parts.items():
            if PurePosixPath(key).name in METADATA:
                budget.hold(name, path.stat().st_size)
                document = json.loads(path.read_bytes())
                # A copy of other nodes' metadata, which need not agree with what is checked here.
                document.pop("consolidated_metadata", None)
                if key.endswith(".zarray") or document.get("node_type") == "array":
                    self._check_array(PurePosixPath(key).parent, document)
                self._metadata[key] = json.dumps(document).encode()

    def _check_array(self, place: PurePosixPath, array: dict[str, Any]) -> None:
        if unknown := sorted(set(_codec_names(array)) - PLAIN_CODECS):
            raise DataError(
                "unsafe_codec",
                f"In {self._name!r}, {str(place)!r} is encoded with {listing(unknown)}, which is "
                "never run here. Save the data again with `write_zarr` or `write_h5ad`.",
            )
        chunk = array.get("chunks") or array.get("chunk_grid", {}).get("configuration", {})
        sides = chunk if isinstance(chunk, list) else chunk.get("chunk_shape", [])
        if not all(isinstance(side, int) for side in (*sides, *array["shape"])):
            raise ValueError(f"the shape of {place} is not whole numbers")
        n_bytes = math.prod(sides) * _item_size(array.get("dtype", array.get("data_type")))
        self._budget.check_expansion(self._name, n_bytes, self._size, share=MEMORY_SHARE)
        if place == PurePosixPath("obs/_index"):
            self._budget.check_shape(array["shape"][0], 0)
        if place.name == "_index" or (
            place.name == "data" and self._n_chunks[place.parent / "indptr"]
        ):
            # A missing chunk stands for zeros, which names and a sparse matrix's values never are.
            n_chunks = -(-array["shape"][0] // max(1, sides[0]))
            if self._n_chunks[place] < n_chunks:
                found = self._n_chunks[place]
                raise damaged(self._name, f"{place} has {found:,} of its {n_chunks:,} chunks")

    def __getitem__(self, key: str) -> Buffer:
        if key in self._metadata:
            return cpu.Buffer.from_bytes(self._metadata[key])
        mapped: Any = np.memmap(self._parts[key], np.uint8, "r")
        return cpu.Buffer.from_array_like(mapped)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __setitem__(self, key: str, value: Buffer) -> None:
        raise TypeError("an upload is only read")

    def __delitem__(self, key: str) -> None:
        raise TypeError("an upload is only read")


def _codec_names(holder: dict[str, Any]) -> Iterator[str]:
    """Version 2 has a compressor and filters; version 3 has codecs, which may hold codecs."""
    lists = ("filters", "codecs", "index_codecs", "storage_transformers")
    codecs = [holder.get("compressor"), *(c for name in lists for c in holder.get(name) or ())]
    for codec in filter(None, codecs):
        if isinstance(codec, str):
            yield codec
            continue
        yield from (
            str(codec[key]).removeprefix("numcodecs.") for key in ("id", "name") if key in codec
        )
        yield from _codec_names(codec.get("configuration", {}))


def _item_size(dtype: Any) -> int:
    if isinstance(dtype, dict):
        return int(dtype.get("configuration", {}).get("length_bytes", 8))
    return np.dtype(dtype).itemsize if isinstance(dtype, str) and dtype[0] in "<>|" else 8
