"""Stage results kept under a hash of their options, so that a later job starts where one ended."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import pydantic_core

from semitones_engine.spec.arrays import Float32s

Arrays = TypeVar("Arrays")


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
        key = hashlib.sha256(_code_digest() + pydantic_core.to_json(inputs)).hexdigest()[:32]
        path = self.folder / f"{name}-{key}.npz"
        try:
            with path.open("rb") as file, np.load(file) as stored:
                result = kind(**stored)
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
            # Files are not synced; after a power cut their checksums tell.
            result = build()
            self._store(result, path)
        else:
            self.reused.add(name)
        return result

    def array(self, name: str, inputs: object, build: Callable[[], Float32s]) -> Float32s:
        """As `remember`, for a result that is one array."""
        return self.remember(name, inputs, _Array, lambda: _Array(build())).values

    def _store(self, result: object, path: Path) -> None:
        descriptor, partial = tempfile.mkstemp(suffix=".partial", dir=self.folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                np.savez(file, **vars(result))
            Path(partial).replace(path)
        finally:
            Path(partial).unlink(missing_ok=True)


@cache
def _code_digest() -> bytes:
    """Changes with the engine's code, so that no release reads another's stages."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()
