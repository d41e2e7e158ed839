"""The formats that hold a matrix, and the reader of each."""

import re
from collections.abc import Callable
from typing import NoReturn

from semitones_engine.readers.annotated.mudata import read_h5mu
from semitones_engine.readers.annotated.on_disk import read_stored_anndata
from semitones_engine.readers.array_file import ArrayFile
from semitones_engine.readers.count_tables.reading import count_tables, read_count_table
from semitones_engine.readers.files.compression import COMPRESSED
from semitones_engine.readers.files.damage import reporting_damage
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.files.signatures import ACCEPTED, unsupported
from semitones_engine.readers.hdf5.file import layout_of, open_hdf5
from semitones_engine.readers.hdf5.loom import read_loom
from semitones_engine.readers.hdf5.tenx import read_tenx_h5
from semitones_engine.readers.mtx.layouts import read_mtx
from semitones_engine.readers.orientation import right_way_round
from semitones_engine.readers.source import Source, listing
from semitones_engine.readers.upload import Upload
from semitones_engine.spec.errors import DataError

BY_PRODUCTS = re.compile(
    r"_(tf|probe)_bc_matrix|(^|/)UniqueAndMult-|(Reads|DBEC_Mols)PerCell|Unfiltered\.csv"
)
"""Matrices that Cell Ranger, STARsolo and BD Rhapsody write beside the main one."""
TRIPLETS = re.compile(rb"\s*(%[^\n]*\n)*(\d+[ \t]+\d+[ \t]+[\d.]+ *\r?\n){2}")


def _read_h5ad(file: ArrayFile, upload: Upload) -> Source:
    source = read_stored_anndata(file, file.root, upload.notices)
    return right_way_round(source, upload.options, upload.notices)


def _read_zarr(file: InputFile, upload: Upload) -> Source:
    from semitones_engine.readers.annotated.zarr_store import read_zarr  # zarr is slow to import

    return right_way_round(read_zarr(file, upload), upload.options, upload.notices)


def _read_hdf5(file: InputFile, upload: Upload) -> Source:
    opened = upload.stack.enter_context(open_hdf5(file, upload.budget))
    with reporting_damage(file.name):
        layout = layout_of(opened.root)
        if layout not in HDF5_READERS:
            raise unsupported(file.name, layout)
        return HDF5_READERS[layout](opened, upload)


HDF5_READERS: dict[str, Callable[[ArrayFile, Upload], Source]] = {
    "h5ad": _read_h5ad,
    "10x": read_tenx_h5,
    "h5mu": read_h5mu,
    "loom": read_loom,
}
READERS: dict[str, Callable[[InputFile, Upload], Source]] = {
    "mtx": read_mtx,
    "hdf5": _read_hdf5,
    "zarr": _read_zarr,
    "text": read_count_table,
}


def read_source(matrix: InputFile, upload: Upload) -> Source:
    """What one of the `matrix_candidates` holds, with the files that its format names it by."""
    return READERS[matrix.content](matrix, upload)


def matrix_candidates(upload: Upload) -> list[InputFile]:
    """The files that hold a matrix; there is at least one. Text is the last resort."""
    files, wanted = upload.files, upload.options.matrix
    marked = [file for file in files if file.content in READERS and file.content != "text"]
    candidates = [file for file in marked if len(files) == 1 or _is_readable(file, upload)]
    if not candidates:
        if headless := next(filter(_lacks_banner, files), None):
            raise unsupported(headless.name, "no_banner")
        candidates = count_tables(upload) or marked[:1]
    if wanted is not None:
        named = [f for f in files if f.name == wanted and f.content == "text"]
        return [*candidates, *(f for f in named if f not in candidates)] or _refuse(files)
    return [f for f in candidates if not BY_PRODUCTS.search(f.name)] or candidates or _refuse(files)


def _refuse(files: list[InputFile]) -> NoReturn:
    telling = [file for file in files if file.content in ("r", "html", "pointer")]
    if culprits := files if len(files) == 1 else telling:
        raise unsupported(culprits[0].name, culprits[0].content)
    names = listing(file.name for file in files) or "no data files"
    raise DataError(
        "no_matrix", f"There is no matrix in the upload, which holds {names}. {ACCEPTED}."
    )


def _is_readable(file: InputFile, upload: Upload) -> bool:
    if file.content != "hdf5" or file.compression:
        return True
    with open_hdf5(file, upload.budget) as opened, reporting_damage(file.name):
        return layout_of(opened.root) in HDF5_READERS


def _lacks_banner(file: InputFile) -> bool:
    called_so = re.search(rf"\.mtx{COMPRESSED}$", file.name)
    return file.content == "text" and bool(called_so or TRIPLETS.match(file.head))
