"""Reads an upload that holds one sample, or several."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from semitones_engine.readers import registry
from semitones_engine.readers.cell_tables.side_tables import (
    join_side_tables,
    join_tables,
    unread_tables,
)
from semitones_engine.readers.files.choosing import choose_matrix
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.samples.droplets import count_cells
from semitones_engine.readers.samples.grouping import SampleFiles, group_samples
from semitones_engine.readers.samples.part import Part
from semitones_engine.readers.samples.study import store_study
from semitones_engine.readers.source import Notices
from semitones_engine.readers.storing.dataset import store
from semitones_engine.readers.upload import Upload
from semitones_engine.runtime.progress import Progress
from semitones_engine.spec.errors import SemitonesError
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage import open_dataset

READING_SAMPLES = 0.7
"""The share of a study's time that goes to reading its samples; the rest is joining them."""


def read_upload(upload: Upload, folder: Path, progress: Progress | None) -> DatasetSummary:
    candidates = registry.matrix_candidates(upload)
    samples, shared = group_samples(candidates, upload.files, upload.options.matrix)
    if not samples:
        return _store_sample(upload, candidates, upload.files, folder, progress)

    budget, notices = upload.budget, upload.notices
    parts: list[Part] = []
    n_cells = 0
    step = READING_SAMPLES / len(samples)
    for number, sample in enumerate(samples):
        own_progress = _within(progress, number * step, step)
        scratch = budget.scratch / f"sample-{number}"
        parts.append(_read_part(upload, sample, shared, scratch, own_progress))
        budget.check_shape(n_cells := n_cells + count_cells(parts[-1].dataset), 0)
    tables = unread_tables(shared, budget)
    return store_study(
        parts,
        folder,
        options=upload.options,
        budget=budget,
        notices=notices,
        progress=_within(progress, READING_SAMPLES, 1 - READING_SAMPLES),
        annotate=lambda source: join_tables(source, tables, [], budget, notices),
    )


def _read_part(
    upload: Upload,
    sample: SampleFiles,
    shared: Sequence[InputFile],
    folder: Path,
    progress: Progress | None,
) -> Part:
    """Label files may serve every sample, but the study's tables wait until all are joined."""
    folder.mkdir()
    try:
        with ExitStack() as stack:
            own = replace(upload, files=[*sample.files, *shared], notices=Notices(), stack=stack)
            _store_sample(own, sample.matrices, sample.files, folder, progress)
    except SemitonesError as error:
        raise type(error)(error.code, f"Sample {sample.name!r}: {error.detail}") from error
    return Part(sample.name, open_dataset(folder))


def _store_sample(
    upload: Upload,
    candidates: Sequence[InputFile],
    beside: Sequence[InputFile],
    folder: Path,
    progress: Progress | None,
) -> DatasetSummary:
    options, budget, notices = upload.options, upload.budget, upload.notices
    matrix = choose_matrix(candidates, options.matrix, notices)
    source = registry.read_source(matrix, upload)
    join_side_tables(source, matrix, candidates, beside, budget, notices)
    return store(source, folder, options=options, budget=budget, notices=notices, progress=progress)


def _within(progress: Progress | None, start: float, share: float) -> Progress | None:
    return progress and (lambda stage, done: progress(stage, start + share * done))
