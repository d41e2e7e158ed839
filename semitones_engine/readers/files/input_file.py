"""One file of an upload, compressed or not, and its bytes as a stream."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO
from uuid import uuid4

from semitones_engine.readers.budget import MEMORY_SHARE, Budget
from semitones_engine.readers.files.compression import BROKEN_STREAM, Compression, compression_of
from semitones_engine.readers.files.damage import damaged
from semitones_engine.readers.files.signatures import ACCEPTED, HEAD, Content, recognise
from semitones_engine.spec.errors import DataError

BLOCK = 1 << 22


class Stream:
    """A file's bytes, read forwards only. What is inflated counts against the budget."""

    def __init__(
        self, name: str, file: IO[bytes], compression: Compression | None, budget: Budget
    ) -> None:
        self._name, self._file, self._budget = name, file, budget
        self._inflater = compression.open(file) if compression else None
        self._position = 0

    def read(self, size: int = BLOCK) -> bytes:
        if not 0 <= size <= BLOCK:  # tarfile reads a header whole, whatever size it declares.
            raise damaged(self._name, f"a header declares {size:,} bytes")
        try:
            data = (self._inflater or self._file).read(size)
        except BROKEN_STREAM as error:
            if isinstance(error, OSError) and error.errno:  # The disk's fault, not the file's.
                raise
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

    def whole_lines(self, longest: int) -> Iterator[memoryview]:
        """Blocks that end with a line end, which is what keeps a kernel within bounds."""
        rest = b""
        for block in self.blocks():
            text = rest + block
            # A final CR may be half of a line end.
            end = (text.rfind(b"\n") + 1) or (text.rfind(b"\r", 0, -1) + 1)
            rest = text[end:]
            if len(rest) > longest:
                raise DataError(
                    "unsupported_format",
                    f"{self._name!r} has a line of more than {longest:,} bytes, so it is no text "
                    f"that is read here. {ACCEPTED}.",
                )
            yield memoryview(text)[:end]
        yield memoryview(rest + b"\n")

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
    compression: Compression | None
    head: bytes
    """Its first bytes, inflated."""
    parts: Mapping[str, Path] = field(default_factory=dict, compare=False)
    """The files of a zarr store, which counts as one file, by their keys."""

    @cached_property
    def content(self) -> Content:
        return "zarr" if self.parts else recognise(self.head)

    @contextmanager
    def open(self, budget: Budget) -> Iterator[Stream]:
        with self.path.open("rb") as file:
            yield Stream(self.name, file, self.compression, budget)

    def plain_path(self, budget: Budget) -> Path:
        """For formats that are not read from start to end."""
        if not self.compression:
            return self.path
        with self.open(budget) as stream:
            return save(stream.blocks(), budget)


def input_file(name: str, path: Path, budget: Budget) -> InputFile:
    with path.open("rb") as file:
        compression = compression_of(file.read(HEAD))
        file.seek(0)
        return InputFile(
            name, path, compression, Stream(name, file, compression, budget).read(HEAD)
        )


def save(blocks: Iterator[bytes], budget: Budget) -> Path:
    path = budget.scratch / uuid4().hex
    with path.open("wb") as file:
        for block in blocks:
            budget.check_disk(len(block))
            file.write(block)
    return path
