"""The files of an upload, with archives opened. No name from outside ever becomes a path."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, cast
from uuid import uuid4

from isal import igzip, isal_zlib

from semitones_engine.readers.budget import MEMORY_SHARE, Budget
from semitones_engine.readers.signatures import HEAD, Content, recognise
from semitones_engine.readers.source import Notices, listing
from semitones_engine.spec.errors import DataError

BLOCK = 1 << 22
MAX_NESTING = 2
"""GEO's tar of one archive per sample needs two levels."""
CLUTTER = re.compile(r"(^|/)(__MACOSX/|\._|\.DS_Store$|Thumbs\.db$|\.ipynb_checkpoints/)")
NEVER_READ = re.compile(
    r"(\.(png|jpe?g|tiff?|btf|pdf|bam|bai|cloupe|f(ast)?q|bus|tbi)|fragments\.tsv|"
    r"molecule_info\.h5)(\.gz)?$",
    re.I,
)
BROKEN_STREAM: tuple[type[Exception], ...] = (
    *(EOFError, zlib.error, igzip.BadGzipFile, zipfile.BadZipFile),
    cast("type[Exception]", isal_zlib.error),
)
BROKEN_TAR = (tarfile.TarError, ValueError, RecursionError)
BROKEN_ZIP = (zipfile.BadZipFile, ValueError, NotImplementedError)


def damaged(name: str, cause: object) -> DataError:
    return DataError(
        "damaged_file",
        f"{name!r} is damaged or cut short ({str(cause)[:300]}). Download or write it again.",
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
class Member:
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
            return _save(stream.blocks(), budget)


def member_of(name: str, path: Path, budget: Budget) -> Member:
    with path.open("rb") as file:
        gzipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        return Member(name, path, gzipped, Stream(name, file, gzipped, budget).read(HEAD))


def unpack(files: Mapping[str, Path], budget: Budget, notices: Notices) -> list[Member]:
    members: list[Member] = []
    links: list[str] = []

    def add(name: str, path: Path, depth: int) -> None:
        member = member_of(name, path, budget)
        if member.gzipped and member.head.startswith(b"\x1f\x8b"):  # A download gzipped again.
            member = member_of(name.removesuffix(".gz"), member.plain_path(budget), budget)
        if member.content not in ("tar", "zip") or depth == MAX_NESTING:
            members.append(member)
            return
        # The name of the only upload says nothing about what is in it.
        folder = "" if depth == 0 and len(files) == 1 else f"{name}/"
        extract = _tar_files if member.content == "tar" else _zip_files
        for inner_name, inner_path in extract(member, budget):
            if inner_path is None:
                links.append(folder + inner_name)
            else:
                add(folder + inner_name, inner_path, depth + 1)

    for name, path in files.items():
        budget.count_member()
        if len(files) == 1 or is_wanted(_tidy(name)):
            add(_tidy(name), path, 0)
    if links and not members:
        raise DataError(
            "only_links",
            f"The archive holds only links ({listing(links)}), which are never followed. Pack "
            "the files themselves, as `tar -h` does.",
        )
    if links:
        notices.add("links_ignored", f"Links in archives are never followed: {listing(links)}.")
    return members


def is_wanted(name: str) -> bool:
    return not (CLUTTER.search(name) or NEVER_READ.search(name))


def _tidy(name: str) -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in name[-500:])
    return str(PurePosixPath(printable.replace("\\", "/")))


def _tar_files(archive: Member, budget: Budget) -> Iterator[tuple[str, Path | None]]:
    with archive.open(budget) as stream:
        try:
            with tarfile.open(fileobj=cast("IO[bytes]", stream), mode="r:") as tar:
                for entry in tar:
                    budget.count_member()
                    budget.check("max_bytes", entry.size, "bytes in one file")
                    name = _tidy(entry.name)
                    if entry.isdir() or not is_wanted(name):
                        continue
                    if entry.issparse():
                        raise damaged(archive.name, f"{name!r} has holes; pack without --sparse")
                    yield name, _save(stream.blocks(entry.size), budget) if entry.isreg() else None
        except BROKEN_TAR as error:
            raise damaged(archive.name, error) from error
        # tarfile takes a broken header for the end. Reading on also checks the gzip checksum.
        if any(block.strip(b"\0") for block in stream.blocks()):
            raise damaged(archive.name, "a member's header is broken")


def _zip_files(archive: Member, budget: Budget) -> Iterator[tuple[str, Path | None]]:
    try:
        with zipfile.ZipFile(archive.plain_path(budget)) as packed:
            for _ in packed.infolist():
                budget.count_member()
            entries = [e for e in packed.infolist() if e.file_size and is_wanted(_tidy(e.filename))]
            # zipfile never yields more than an entry declares, so all is counted beforehand.
            for entry in entries:
                _check_zip_entry(archive.name, entry)
                budget.check_expansion(_tidy(entry.filename), entry.file_size, entry.compress_size)
                budget.count_expanded(archive.name, entry.file_size)
            for entry in entries:
                is_link = (entry.external_attr >> 16) & 0o170000 == 0o120000
                with packed.open(entry) as file:
                    blocks = Stream(archive.name, file, False, budget).blocks()
                    path = None if is_link else _save(blocks, budget)
                yield _tidy(entry.filename), path
    except BROKEN_ZIP as error:
        raise damaged(archive.name, error) from error


def _check_zip_entry(archive: str, entry: zipfile.ZipInfo) -> None:
    if entry.header_offset < 0:
        raise damaged(archive, "a member lies outside the file")
    # zipfile inflates the other methods without a bound on memory.
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DataError(
            "unsupported_format",
            f"{archive!r} is encrypted, or compressed by a method other than Deflate. Pack the "
            "files as a plain zip or a tar.gz.",
        )


def _save(blocks: Iterator[bytes], budget: Budget) -> Path:
    path = budget.scratch / uuid4().hex
    with path.open("wb") as file:
        for block in blocks:
            budget.check_disk(len(block))
            file.write(block)
    return path
