"""The path from files, or an AnnData, to a dataset."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from semitones_engine.readers import registry
from semitones_engine.readers.annotated.in_memory import read_anndata
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.cell_tables.side_tables import join_side_tables
from semitones_engine.readers.files.archives import unpack
from semitones_engine.readers.files.choosing import choose_matrix
from semitones_engine.readers.source import Notices
from semitones_engine.readers.storing.dataset import store
from semitones_engine.readers.upload import Upload
from semitones_engine.runtime.progress import Progress
from semitones_engine.spec.read_options import ReadLimits, ReadOptions
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage import open_dataset
from semitones_engine.storage.dataset import Dataset

DEFAULT_OPTIONS = ReadOptions()
DEFAULT_LIMITS = ReadLimits()


def ingest(
    paths: Mapping[str, Path],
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
        budget = Budget(limits, scratch, sum(path.stat().st_size for path in paths.values()))
        budget.check("max_bytes", budget.upload_bytes, "bytes")
        upload = Upload(unpack(paths, budget, notices), options, budget, notices, stack)
        candidates = registry.matrix_candidates(upload)
        matrix = choose_matrix(candidates, options.matrix, notices)
        source = registry.read_source(matrix, upload)
        join_side_tables(source, matrix, candidates, upload.files, budget, notices)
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
        paths = inside if path.is_dir() else {path.name: path}
        ingest(paths, Path(folder), options=options, limits=limits)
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
