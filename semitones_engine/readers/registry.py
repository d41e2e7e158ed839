"""The formats that hold a matrix, and the reader of each."""

from collections.abc import Callable

from semitones_engine.readers.annotated.stored import read_h5ad
from semitones_engine.readers.files.damage import reporting_damage
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.files.signatures import ACCEPTED, unsupported
from semitones_engine.readers.hdf5.file import Hdf5, layout_of, open_hdf5
from semitones_engine.readers.hdf5.tenx import read_tenx_h5
from semitones_engine.readers.mtx.layouts import read_mtx
from semitones_engine.readers.source import Source, listing
from semitones_engine.readers.upload import Upload
from semitones_engine.spec.errors import DataError

HDF5_READERS: dict[str, Callable[[Hdf5, Upload], Source]] = {
    "h5ad": lambda file, upload: read_h5ad(file, upload.notices),
    "10x": lambda file, upload: read_tenx_h5(file, upload.options.genome),
}


def _read_hdf5(file: InputFile, upload: Upload) -> Source:
    opened = upload.stack.enter_context(open_hdf5(file, upload.budget))
    with reporting_damage(file.name):
        layout = layout_of(opened.root)
        if layout not in HDF5_READERS:
            raise unsupported(file.name, layout)
        return HDF5_READERS[layout](opened, upload)


READERS: dict[str, Callable[[InputFile, Upload], Source]] = {"mtx": read_mtx, "hdf5": _read_hdf5}


def read_source(matrix: InputFile, upload: Upload) -> Source:
    """What one of the `matrix_candidates` holds, with the files that its format names it by."""
    return READERS[matrix.content](matrix, upload)


def matrix_candidates(upload: Upload) -> list[InputFile]:
    """The files that hold a matrix; there is at least one."""
    files = upload.files
    candidates = [file for file in files if file.content in READERS]
    if len(candidates) > 1:
        candidates = [file for file in candidates if _is_readable(file, upload)] or candidates[:1]
    if candidates:
        return candidates
    telling = [file for file in files if file.content in ("r", "html", "pointer")]
    if culprits := files if len(files) == 1 else telling:
        raise unsupported(culprits[0].name, culprits[0].content)
    names = listing(file.name for file in files) or "no data files"
    raise DataError(
        "no_matrix", f"There is no matrix in the upload, which holds {names}. {ACCEPTED}."
    )


def _is_readable(file: InputFile, upload: Upload) -> bool:
    if file.content != "hdf5" or file.gzipped:
        return True
    with open_hdf5(file, upload.budget) as opened, reporting_damage(file.name):
        return layout_of(opened.root) in HDF5_READERS
