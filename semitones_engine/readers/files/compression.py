"""The ways in which a single file may be compressed."""

import bz2
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, cast

import pyarrow as pa
from isal import igzip, isal_zlib

COMPRESSED = r"(\.(gz|bz2|xz|zst))?"
"""What compression may add to a file's name."""
BROKEN_STREAM: tuple[type[Exception], ...] = (
    *(EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    cast("type[Exception]", isal_zlib.error),
)


@dataclass(frozen=True)
class Compression:
    signature: bytes
    open: Callable[[IO[bytes]], Any]


COMPRESSIONS = (
    Compression(rb"\x1f\x8b", lambda file: igzip.IGzipFile(fileobj=file)),  # type: ignore[no-untyped-call]
    Compression(rb"BZh[1-9]1AY", bz2.BZ2File),
    Compression(rb"\xfd7zXZ\0", lzma.LZMAFile),
    Compression(rb"\x28\xb5\x2f\xfd", lambda file: pa.CompressedInputStream(file, "zstd")),
)


def compression_of(head: bytes) -> Compression | None:
    return next((way for way in COMPRESSIONS if re.match(way.signature, head)), None)
