"""Stage results kept under a hash of their options, so that a later job starts where one ended."""

import hashlib
import os
import platform
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np
import pydantic_core

from semitones_engine.runtime.parallel import large_array, mapped_array
from semitones_engine.spec.arrays import Float32s

Arrays = TypeVar("Arrays")
Fill = Callable[[Float32s], None]

_MANY_VALUES = 2**26


@dataclass(frozen=True)
class _Array:
    values: Float32s


class StageCache:
    """A folder for one dataset's stages. Any file in it may be deleted at any time."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.reused: set[str] = set()
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    def remember(
        self, name: str, inputs: object, kind: type[Arrays], build: Callable[[], Arrays]
    ) -> Arrays:
        """The stored result for `inputs`, or else `build()`: a dataclass of arrays."""
        if not self.folder:
            return build()
        path = self._path(name, inputs, ".npz")
        try:
            with path.open("rb") as file, np.load(file) as stored:
                result = kind(**stored)
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
            # Files are not synced; after a power cut their checksums tell.
            result = build()
            with _appearing_whole(path) as target:
                np.savez(target, **vars(result))
        else:
            self.reused.add(name)
        return result

    def array(self, name: str, inputs: object, build: Callable[[], Float32s]) -> Float32s:
        """As `remember`, for a result that is one array."""
        return self.remember(name, inputs, _Array, lambda: _Array(build())).values

    def mapped(self, name: str, inputs: object, n: int, fill: Fill) -> Float32s:
        """`n` values that `fill` sets. If they are many, later jobs map them where they lie."""
        if not self.folder or n < _MANY_VALUES:
            fill(values := large_array(n, np.float32))
            return values
        import psutil

        # Too large to sync or to checksum, they are trusted only until this machine restarts.
        path = self._path(name, (inputs, platform.node(), psutil.boot_time()), ".f32")
        with suppress(FileNotFoundError, ValueError):
            return np.asarray(np.memmap(path, np.float32, "r", shape=n))
        with _appearing_whole(path) as file:
            fill(values := mapped_array(file, n, np.float32))
        return values

    def _path(self, name: str, inputs: object, suffix: str) -> Path:
        assert self.folder
        key = hashlib.sha256(_code_digest() + pydantic_core.to_json(inputs)).hexdigest()[:32]
        return self.folder / f"{name}-{key}{suffix}"


@contextmanager
def _appearing_whole(path: Path) -> Iterator[BinaryIO]:
    descriptor, partial = tempfile.mkstemp(suffix=".partial", dir=path.parent)
    try:
        with os.fdopen(descriptor, "w+b") as file:
            yield file
        with suppress(FileNotFoundError):  # the cache was cleared meanwhile
            Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)


@cache
def _code_digest() -> bytes:
    """Changes with the engine's code, so that no release reads another's stages."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()
