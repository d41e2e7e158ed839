"""The path from files, or an AnnData, to a dataset."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from semitones_engine.readers import choosing
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.h5ad import read_h5ad
from semitones_engine.readers.hdf5 import Hdf5, layout_of, open_hdf5, reporting_damage
from semitones_engine.readers.in_memory import read_anndata
from semitones_engine.readers.members import unpack
from semitones_engine.readers.mtx_layouts import read_mtx
from semitones_engine.readers.side_tables import join_side_tables
from semitones_engine.readers.signatures import unsupported
from semitones_engine.readers.source import Notices, Source
from semitones_engine.readers.storing import store
from semitones_engine.readers.tenx_h5 import read_tenx_h5
from semitones_engine.runtime.parallel import Progress
from semitones_engine.spec.read_options import ReadLimits, ReadOptions
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage import open_dataset
from semitones_engine.storage.dataset import Dataset

DEFAULT_OPTIONS = ReadOptions()
DEFAULT_LIMITS = ReadLimits()


def ingest(
    files: Mapping[str, Path],
    folder: Path,
    *,
    options: ReadOptions,
    limits: ReadLimits,
    progress: Progress | None = None,
) -> DatasetSummary:
    """Read untrusted files, given under the names that their owner knows, into an empty folder."""
    folder.mkdir(parents=True, exist_ok=True)
    notices = Notices()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        budget = Budget(limits, scratch, sum(path.stat().st_size for path in files.values()))
        budget.check("max_bytes", budget.upload_bytes, "bytes")
        members = unpack(files, budget, notices)
        candidates = choosing.matrix_candidates(members, budget)
        matrix = choosing.choose_matrix(candidates, options.matrix, notices)
        if matrix.content == "mtx":
            source = read_mtx(matrix, members, options, budget, notices)
        else:
            source = _read_hdf5(stack.enter_context(open_hdf5(matrix, budget)), options, notices)
        join_side_tables(source, matrix, candidates, members, budget, notices)
        return store(
            source, folder, options=options, budget=budget, notices=notices, progress=progress
        )


def read(
    path: str | os.PathLike[str],
    *,
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: ReadLimits = DEFAULT_LIMITS,
) -> Dataset:
    """Read a file, an archive or a folder. The arrays are mapped from unnamed temporary files."""
    path = Path(path)
    inside = {p.relative_to(path).as_posix(): p for p in sorted(path.rglob("*")) if p.is_file()}
    with tempfile.TemporaryDirectory() as folder:
        files = inside if path.is_dir() else {path.name: path}
        ingest(files, Path(folder), options=options, limits=limits)
        return open_dataset(Path(folder))


def from_anndata(
    adata: Any, *, options: ReadOptions = DEFAULT_OPTIONS, limits: ReadLimits = DEFAULT_LIMITS
) -> Dataset:
    """The dataset that the AnnData's h5ad file would give. The AnnData is left as it is."""
    notices = Notices()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        budget = Budget(limits, folder, upload_bytes=0)
        source = read_anndata(adata, notices)
        store(source, folder, options=options, budget=budget, notices=notices, progress=None)
        return open_dataset(folder)


def _read_hdf5(file: Hdf5, options: ReadOptions, notices: Notices) -> Source:
    with reporting_damage(file.name):
        layout = layout_of(file.root)
        if layout == "h5ad":
            return read_h5ad(file, notices)
        if layout == "10x":
            return read_tenx_h5(file, options.genome)
    raise unsupported(file.name, layout)
