"""The path from files, or an AnnData, to a dataset."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from semitones_engine.readers.annotated.in_memory import read_anndata
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.archives import unpack
from semitones_engine.readers.orientation import right_way_round
from semitones_engine.readers.samples.part import Part
from semitones_engine.readers.samples.reading import read_upload
from semitones_engine.readers.samples.study import store_study
from semitones_engine.readers.source import Notices
from semitones_engine.readers.storing.dataset import store
from semitones_engine.readers.upload import Upload
from semitones_engine.runtime.progress import Progress
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.paths import files_under
from semitones_engine.spec.read_options import ReadLimits, ReadOptions
from semitones_engine.spec.summary import DatasetSummary, Notice
from semitones_engine.storage import open_dataset
from semitones_engine.storage.dataset import Dataset

AnyPath = str | os.PathLike[str]

DEFAULT_OPTIONS = ReadOptions()
DEFAULT_LIMITS = ReadLimits()


def ingest(
    paths: Mapping[str, Path],
    folder: Path,
    *,
    options: ReadOptions,
    limits: ReadLimits,
    progress: Progress | None = None,
    told: Sequence[Notice] = (),
) -> DatasetSummary:
    """Read untrusted files, given under the names that their owner knows, into an empty folder.

    `told` is what the caller has to say of the files; it leads the dataset's warnings.
    """
    folder.mkdir(parents=True, exist_ok=True)
    notices = Notices(told)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        budget = Budget(limits, scratch, sum(path.stat().st_size for path in paths.values()))
        budget.check("max_bytes", budget.upload_bytes, "bytes")
        upload = Upload(unpack(paths, budget, notices), options, budget, notices, stack)
        return read_upload(upload, folder, progress)


def ingest_datasets(
    samples: Sequence[tuple[str, Dataset]],
    folder: Path,
    *,
    options: ReadOptions,
    limits: ReadLimits,
    progress: Progress | None = None,
) -> DatasetSummary:
    """Store named datasets as the samples of one, in an empty folder."""
    if len(samples) < 2:
        raise OptionError("too_few_samples", "Give two or more samples to join.")
    folder.mkdir(parents=True, exist_ok=True)
    parts = [Part(name, dataset) for name, dataset in samples]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        budget = Budget(limits, Path(scratch), upload_bytes=0)
        return store_study(
            parts, folder, options=options, budget=budget, notices=Notices(), progress=progress
        )


def read(
    path: AnyPath | Sequence[AnyPath],
    *,
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: ReadLimits = DEFAULT_LIMITS,
) -> Dataset:
    """Read a file, an archive, a folder, or several of them.

    The matrices of several samples become one dataset with the cell column `sample`. The arrays
    are mapped from unnamed temporary files.

    >>> read(["ctrl/outs", "stim/outs", "samples.csv"]).cells["sample"]
    """
    paths = [Path(one) for one in ([path] if isinstance(path, str | os.PathLike) else path)]
    with tempfile.TemporaryDirectory() as folder:
        ingest(files_under(paths), Path(folder), options=options, limits=limits)
        return open_dataset(Path(folder))


def join(
    samples: Mapping[str, Dataset],
    *,
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: ReadLimits = DEFAULT_LIMITS,
) -> Dataset:
    """One dataset from several, each the sample that its key names. They are left as they are.

    >>> join({"ctrl": read("ctrl.h5"), "stim": from_anndata(stimulated)})
    """
    with tempfile.TemporaryDirectory() as folder:
        ingest_datasets(list(samples.items()), Path(folder), options=options, limits=limits)
        return open_dataset(Path(folder))


def from_anndata(
    adata: Any, *, options: ReadOptions = DEFAULT_OPTIONS, limits: ReadLimits = DEFAULT_LIMITS
) -> Dataset:
    """The dataset that the AnnData's h5ad file would give. The AnnData is left as it is."""
    notices = Notices()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        budget = Budget(limits, folder, upload_bytes=0)
        source = right_way_round(read_anndata(adata, notices), options, notices)
        store(source, folder, options=options, budget=budget, notices=notices, progress=None)
        return open_dataset(folder)
