"""One file of an upload, compressed or not, and its bytes as a stream."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, cast
from uuid import uuid4

from isal import igzip, isal_zlib

from semitones_engine.readers.budget import MEMORY_SHARE, Budget
from semitones_engine.readers.files.damage import damaged
from semitones_engine.readers.files.signatures import HEAD, Content, recognise

BLOCK = 1 << 22
BROKEN_STREAM: tuple[type[Exception], ...] = (
    *(EOFError, zlib.error, igzip.BadGzipFile, zipfile.BadZipFile),
    cast("type[Exception]", isal_zlib.error),
)


class Stream:
    """A file's bytes, read forwards only. What is inflated counts against the budget."""

    def __init__(self, name: str, file: IO[bytes], gzipped: bool, budget: Budget) -> None:
        self._name, self._file, self._budget = name, file, budget
        self._inflater = igzip.IGzipFile(fileobj=file) if gzipped else None  # type: ignore[no-untyped-call]
        self._position = 0

    def read(self, size: int = BLOCK) -> bytes:
        if not 0 <= size <= BLOCK:  # tarfile reads a header whole, whatever size it declares.
            raise damaged(self._name, f"a header declares {size:,} bytes")
        try:
            data = (self._inflater or self._file).read(size)
        except BROKEN_STREAM as error:
            raise damaged(self._name, error) from error
        self._position += len(data)
        if self._inflater:
            self._budget.check_expansion(self._name, self._position, self._file.tell())
            self._budget.count_expanded(self._name, len(data))
        return data

    def read_all(self) -> bytearray:
        data = bytearray()
        for block in self.blocks():
            stored = self._file.tell()
            self._budget.check_expansion(self._name, self._position, stored, share=MEMORY_SHARE)
            self._budget.hold(self._name, len(block))
            data += block
        return data

    def blocks(self, size: int = 1 << 62) -> Iterator[bytes]:
        """The next `size` bytes, or as many as there are."""
        stop = self._position + size
        while data := self.read(min(BLOCK, stop - self._position)):
            yield data

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        for _ in self.blocks(position - self._position):
            pass


@dataclass(frozen=True)
class InputFile:
    name: str
    """As the user knows it, with its folders."""
    path: Path
    gzipped: bool
    head: bytes
    """Its first bytes, inflated."""

    @cached_property
    def content(self) -> Content:
        return recognise(self.head)

    @contextmanager
    def open(self, budget: Budget) -> Iterator[Stream]:
        with self.path.open("rb") as file:
            yield Stream(self.name, file, self.gzipped, budget)

    def plain_path(self, budget: Budget) -> Path:
        """For formats that are not read from start to end."""
        if not self.gzipped:
            return self.path
        with self.open(budget) as stream:
            return save(stream.blocks(), budget)


def input_file(name: str, path: Path, budget: Budget) -> InputFile:
    with path.open("rb") as file:
        gzipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        return InputFile(name, path, gzipped, Stream(name, file, gzipped, budget).read(HEAD))


def save(blocks: Iterator[bytes], budget: Budget) -> Path:
    path = budget.scratch / uuid4().hex
    with path.open("wb") as file:
        for block in blocks:
            budget.check_disk(len(block))
            file.write(block)
    return path
