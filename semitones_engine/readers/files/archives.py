"""The files of an upload, with archives opened. No name from outside ever becomes a path."""

import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, cast

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.compression import compression_of
from semitones_engine.readers.files.damage import damaged
from semitones_engine.readers.files.input_file import InputFile, Stream, input_file, save
from semitones_engine.readers.source import Notices, listing
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.skipped_files import is_wanted

MAX_NESTING = 2
"""GEO's tar of one archive per sample needs two levels."""
STORE_MARK = re.compile(r"(.*/|)(\.zgroup|zarr\.json)")
BROKEN_TAR = (tarfile.TarError, ValueError, RecursionError)
BROKEN_ZIP = (zipfile.BadZipFile, ValueError, NotImplementedError)


def unpack(paths: Mapping[str, Path], budget: Budget, notices: Notices) -> list[InputFile]:
    files: list[InputFile] = []
    links: list[str] = []

    def add_all(named: Mapping[str, Path], folder: str, depth: int) -> None:
        stores = _store_folders(named)
        for store in stores:
            parts = {n.removeprefix(store): p for n, p in named.items() if n.startswith(store)}
            name = (folder + store).rstrip("/") or "zarr store"
            files.append(
                InputFile(name, parts.get("zarr.json") or parts[".zgroup"], None, b"", parts)
            )
        for name, path in named.items():
            if not name.startswith(stores):
                budget.count_file(0 if depth else 1)
                add(folder + name, path, depth)

    def add(name: str, path: Path, depth: int) -> None:
        file = input_file(name, path, budget)
        if file.compression and compression_of(file.head):  # A download gzipped again.
            file = input_file(name.removesuffix(".gz"), file.plain_path(budget), budget)
        if file.content not in ("tar", "zip") or depth == MAX_NESTING:
            files.append(file)
            return
        # The name of the only upload says nothing about what is in it.
        folder = "" if depth == 0 and len(paths) == 1 else f"{name}/"
        inside = dict((_tar_files if file.content == "tar" else _zip_files)(file, budget))
        links.extend(folder + inner for inner, saved in inside.items() if saved is None)
        add_all({inner: saved for inner, saved in inside.items() if saved}, folder, depth + 1)

    add_all(
        {_tidy(n): p for n, p in paths.items() if len(paths) == 1 or is_wanted(_tidy(n))}, "", 0
    )
    if links and not files:
        raise DataError(
            "only_links",
            f"The archive holds only links ({listing(links)}), which are never followed. Pack "
            "the files themselves, as `tar -h` does.",
        )
    if links:
        notices.add("links_ignored", f"Links in archives are never followed: {listing(links)}.")
    return files


def _store_folders(names: Iterable[str]) -> tuple[str, ...]:
    """The outermost folders that are zarr groups, each ending in a slash unless it is the top."""
    outermost: list[str] = []
    for folder in sorted({mark[1] for name in names if (mark := STORE_MARK.fullmatch(name))}):
        if not (outermost and folder.startswith(outermost[-1])):
            outermost.append(folder)
    return tuple(outermost)


def _tidy(name: str) -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in name[-500:])
    return str(PurePosixPath(printable.replace("\\", "/")))


def _tar_files(archive: InputFile, budget: Budget) -> Iterator[tuple[str, Path | None]]:
    with archive.open(budget) as stream:
        try:
            with tarfile.open(fileobj=cast("IO[bytes]", stream), mode="r:") as tar:
                for entry in tar:
                    budget.count_file()
                    budget.check("max_bytes", entry.size, "bytes in one file")
                    name = _tidy(entry.name)
                    if entry.isdir() or not is_wanted(name):
                        continue
                    if entry.issparse():
                        raise damaged(archive.name, f"{name!r} has holes; pack without --sparse")
                    yield name, save(stream.blocks(entry.size), budget) if entry.isreg() else None
        except BROKEN_TAR as error:
            raise damaged(archive.name, error) from error
        # tarfile takes a broken header for the end. Reading on also checks the gzip checksum.
        if any(block.strip(b"\0") for block in stream.blocks()):
            raise damaged(archive.name, "a file's header is broken")


def _zip_files(archive: InputFile, budget: Budget) -> Iterator[tuple[str, Path | None]]:
    try:
        with zipfile.ZipFile(archive.plain_path(budget)) as packed:
            stores = _store_folders(packed.namelist())
            in_stores = sum(name.startswith(stores) for name in packed.namelist())
            budget.check("max_hdf5_objects", in_stores, "files in zarr stores")
            budget.count_file(len(packed.namelist()) - in_stores)
            entries = [e for e in packed.infolist() if e.file_size and is_wanted(_tidy(e.filename))]
            # zipfile never yields more than an entry declares, so all is counted beforehand.
            for entry in entries:
                _check_zip_entry(archive.name, entry)
                budget.check_expansion(_tidy(entry.filename), entry.file_size, entry.compress_size)
                budget.count_expanded(archive.name, entry.file_size)
            for entry in entries:
                is_link = (entry.external_attr >> 16) & 0o170000 == 0o120000
                with packed.open(entry) as raw:
                    blocks = Stream(archive.name, raw, None, budget).blocks()
                    path = None if is_link else save(blocks, budget)
                yield _tidy(entry.filename), path
    except BROKEN_ZIP as error:
        raise damaged(archive.name, error) from error


def _check_zip_entry(archive: str, entry: zipfile.ZipInfo) -> None:
    if entry.header_offset < 0:
        raise damaged(archive, "a file lies outside the file")
    # zipfile inflates the other methods without a bound on memory.
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DataError(
            "unsupported_format",
            f"{archive!r} is encrypted, or compressed by a method other than Deflate. Pack the "
            "files as a plain zip or a tar.gz.",
        )
