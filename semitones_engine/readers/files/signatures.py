"""Tells what a file is from its first bytes, since names lie and raw uploads have none."""

import re
from typing import Literal

from semitones_engine.spec.errors import DataError

HEAD = 4096

Content = Literal[
    "mtx", "hdf5", "zarr", "tar", "zip", "parquet", "text", "empty",
    "r", "html", "excel", "compressed", "pointer",
]  # fmt: skip

BINARY_SIGNATURES: dict[Content, bytes] = {
    "tar": rb".{257}ustar[\0 ]",
    "hdf5": rb"(.{512}|.{1024}|.{2048})?\x89HDF\r\n\x1a\n",
    "excel": rb"PK\x03\x04.{26}(\[Content_Types\]\.xml|_rels/|docProps/|xl/)|\xd0\xcf\x11\xe0",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1[\0-\x1f]",
    "r": rb"RD[XAB][23]\n|X\n\0\0\0[\2\3]|A\n[23]\n\d{6}\n",
    "compressed": rb"7z\xbc\xaf|Rar!\x1a",
}
TEXT_SIGNATURES: dict[Content, str] = {
    "empty": r"\Z",
    "mtx": r"(?i)%+ ?MatrixMarket",
    "html": r"(?i)<(!doctype|html|head|body|\?xml|!--)",
    "pointer": r"version https://git-lfs",
}

FROM_R = (
    "In R, write the counts with `DropletUtils::write10xCounts()`, or an h5ad with "
    "`anndataR::write_h5ad()` or `zellkonverter::writeH5AD()`"
)
ACCEPTED = (
    "Send an h5ad, h5mu, loom or 10x .h5 file, a zarr store, a table of counts, or a Matrix Market "
    "file with its label files"
)
REMEDIES = {
    "r": ("an R data file (.rds or .RData)", FROM_R),
    "h5seurat": (
        "an h5Seurat file",
        'In R, convert it with `SeuratDisk::Convert(file, dest = "h5ad")`',
    ),
    "hdf5": ("an HDF5 file in none of the layouts that are read", ACCEPTED),
    "html": (
        "an HTML or XML page, probably from a download that failed",
        "Download the data again from a direct link",
    ),
    "pointer": ("a Git LFS pointer, not the data", "Fetch the file with `git lfs pull`"),
    "compressed": (
        "a 7z or rar archive",
        "Unpack it, or pack it with gzip, zip or tar",
    ),
    "excel": ("an Excel workbook", "Save the sheet of counts as CSV, and send that"),
    "parquet": ("a Parquet table, not a matrix", ACCEPTED),
    "no_banner": (
        "like a Matrix Market file, but its first line, `%%MatrixMarket`, is missing",
        "Put `%%MatrixMarket matrix coordinate real general` above the line that gives its size",
    ),
    "empty": ("empty", ACCEPTED),
    "tar": ("an archive nested too deeply in archives", "Unpack it first"),
    "zip": ("an archive nested too deeply in archives", "Unpack it first"),
}


def recognise(head: bytes) -> Content:
    """A file without a signature is taken for text, and its reader tells if it is not."""
    for content, signature in BINARY_SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return content
    text = head.decode("utf-8-sig", errors="replace").lstrip()
    return next((name for name, start in TEXT_SIGNATURES.items() if re.match(start, text)), "text")


def unsupported(name: str, content: str) -> DataError:
    what, remedy = REMEDIES[content]
    return DataError("unsupported_format", f"{name!r} is {what}. {remedy}.")
