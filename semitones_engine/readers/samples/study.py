"""Stores samples as one dataset."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.names import unique
from semitones_engine.readers.samples import cells, features
from semitones_engine.readers.samples.droplets import within_limit
from semitones_engine.readers.samples.matrices import joined_entries, matching_matrices
from semitones_engine.readers.samples.part import Part
from semitones_engine.readers.samples.repeats import check_distinct_cells
from semitones_engine.readers.source import Notices, Source, SourceMatrix, listing
from semitones_engine.readers.storing.dataset import store
from semitones_engine.runtime.progress import Progress
from semitones_engine.spec.read_options import ReadOptions
from semitones_engine.spec.summary import DatasetSummary, Notice
from semitones_engine.storage import folder as storage

EVERY_TIME = ("left_out", "renamed", "table_joined", "table_not_joined", "files_not_read")
"""Notices of these kinds are about something else in a sample than in the study."""


def store_study(
    parts: Sequence[Part],
    folder: Path,
    *,
    options: ReadOptions,
    budget: Budget,
    notices: Notices,
    progress: Progress | None,
    annotate: Callable[[Source], None] | None = None,
) -> DatasetSummary:
    """`annotate` may add columns and embeddings to the joined cells before they are stored."""
    parts = within_limit(_named_apart(parts, notices), budget, notices)
    samples = [part.name for part in parts]
    notices.add(
        "samples_joined",
        f"Joined {len(parts):,} samples, named in the cell column `sample`: {listing(samples)}.",
    )
    chosen = matching_matrices(parts, notices, values_given=options.values != "auto")
    matrices: dict[str, SourceMatrix] = {}
    for name, summaries in chosen.items():
        own = [p.dataset.matrices[m.name] for p, m in zip(parts, summaries, strict=True)]
        tables, entries = [m.features for m in own], [m.entries for m in own]
        aligned = features.align(tables)
        if not matrices:
            features.check_one_study(samples, tables, aligned)
            check_distinct_cells(parts, entries, [aligned.everywhere[p] for p in aligned.places])
        budget.check_shape(0, len(aligned.keys))
        joined = features.joined(tables, aligned, absent_is_zero=options.absent_features == "zero")
        if not matrices:
            features.tell_absent(samples, aligned, joined, notices)
        matrices[name] = SourceMatrix(joined, joined_entries(entries, aligned.places))
    ids, columns = cells.joined_cells(parts, notices)
    source = Source(ids, matrices, columns, dict(cells.joined_positions(parts, notices)))
    if annotate:
        annotate(source)
    if options.values == "auto":  # A sample may have been read with `values`.
        options = options.model_copy(update={"values": next(iter(chosen.values()))[0].values})
    options = options.model_copy(update={"log_base": None})  # The samples are converted already.
    summary = store(
        source, folder, options=options, budget=budget, notices=notices, progress=progress
    )
    warnings = [*summary.warnings, *_notices_of(parts, summary.warnings)]
    summary = summary.model_copy(update={"warnings": warnings})
    manifest = storage.read_manifest(folder).model_copy(update={"summary": summary})
    storage.write_manifest(folder, manifest)
    return summary


def _named_apart(parts: Sequence[Part], notices: Notices) -> list[Part]:
    given = [part.name for part in parts]
    names = unique(pa.array(given)).to_pylist()
    if changed := [name for name, old in zip(names, given, strict=True) if name != old]:
        notices.add(
            "repeated_samples",
            f"Samples have the same name, so the later ones are called {listing(changed)}.",
        )
    return [Part(name, part.dataset) for name, part in zip(names, parts, strict=True)]


def _notices_of(parts: Sequence[Part], told: Sequence[Notice]) -> list[Notice]:
    """What was said of the samples and not of the study: one notice of each kind."""
    settled = {notice.code for notice in told}.difference(EVERY_TIME)
    by_code: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        for notice in part.dataset.summary.warnings:
            if notice.code not in settled:
                by_code[notice.code][part.name].append(notice.detail)
    merged = []
    for code, by_sample in by_code.items():
        first, *others = by_sample
        likewise = f" Likewise {listing(others, 3)}." if others else ""
        detail = f"Sample {first!r}: {' '.join(by_sample[first])}{likewise}"
        merged.append(Notice(code=code, detail=detail))
    return merged
