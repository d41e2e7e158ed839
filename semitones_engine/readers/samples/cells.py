"""The cells of a study: their ids, their sample, their columns and their positions."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.samples.part import Part
from semitones_engine.readers.source import Notices, listing
from semitones_engine.spec.arrays import Float64s
from semitones_engine.spec.summary import KEPT_BY_DEFAULT
from semitones_engine.storage.dataset import Dataset

SAMPLE = "sample"
CELL_NAME = "cell_name"
"""The column of names as they were written, where they had to be changed to make ids."""


def written_names(dataset: Dataset) -> pa.Array:
    cells = dataset.cells
    if CELL_NAME not in cells.column_names:
        return cells["cell"].combine_chunks()
    return pc.coalesce(cells[CELL_NAME].cast("str"), cells["cell"]).combine_chunks()


def joined_cells(parts: Sequence[Part], notices: Notices) -> tuple[pa.Array, dict[str, pa.Array]]:
    """The cells' ids, and their columns with `sample` first."""
    tables = [part.dataset.cells for part in parts]
    names = dict.fromkeys(name for table in tables for name in table.column_names[1:])
    columns = {name: _joined_column(name, tables) for name in names}
    samples = _samples(parts)
    stated = columns.pop(SAMPLE, None)
    if stated is not None and not stated.cast("str").equals(samples):
        columns["original_sample"] = stated
        notices.add("renamed", "The files' own cell column 'sample' is called 'original_sample'.")

    ids = _concatenated([table["cell"] for table in tables])
    if len(ids.unique()) < len(ids):
        columns[CELL_NAME] = pc.coalesce(columns.get(CELL_NAME, ids).cast("str"), ids)
        ids = _concatenated(
            [
                pc.binary_join_element_wise(part.name, table["cell"], "_")
                for part, table in zip(parts, tables, strict=True)
            ]
        )
        notices.add(
            "cells_prefixed",
            "Cell names repeat between samples, so each id begins with its sample, as in "
            f"{ids[0].as_py()!r}. `cell_name` has the names as written.",
        )
    return ids, {SAMPLE: samples.dictionary_encode(), **columns}


def _samples(parts: Sequence[Part]) -> pa.Array:
    """Each part's name; but a part that holds several samples keeps them apart."""
    labels = []
    for part in parts:
        cells = part.dataset.cells
        own = cells[SAMPLE].cast("str") if SAMPLE in cells.column_names else None
        several = own is not None and pc.count_distinct(own).as_py() > 1
        labels.append(pc.fill_null(own, part.name) if several else pa.repeat(part.name, len(cells)))
    joined = _concatenated(labels)
    if len(joined.unique()) == sum(len(own.unique()) for own in labels):
        return joined
    return _concatenated(
        [
            pc.binary_join_element_wise(part.name, own, "_") if len(own.unique()) > 1 else own
            for part, own in zip(parts, labels, strict=True)
        ]
    )


def _joined_column(name: str, tables: Sequence[pa.Table]) -> pa.Array:
    """Null where a sample lacks the column, and text where the samples' types differ."""
    types = {table[name].type for table in tables if name in table.column_names}
    if len(types) == 1:
        (kind,) = types
    elif types == {pa.int64(), pa.float64()}:
        kind = pa.float64()
    else:
        kind = pa.string()
    # A sample that marks no cell to be left out has none.
    absent = pa.scalar(True if name in KEPT_BY_DEFAULT else None, kind)
    return _concatenated(
        [
            table[name].cast(kind, safe=False)
            if name in table.column_names
            else pa.repeat(absent, len(table))
            for table in tables
        ]
    )


def _concatenated(columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Array:
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    return pa.chunked_array(chunks).combine_chunks()


def joined_positions(parts: Sequence[Part], notices: Notices) -> dict[str, Float64s]:
    """Each slide's own positions. No other embedding means the same in two samples."""
    summaries = [part.dataset.summary.embeddings for part in parts]
    slides = [next((e for e in own if e.spatial), None) for own in summaries]
    positions = [p.dataset.embeddings[e.name] for p, e in zip(parts, slides, strict=True) if e]
    lacking = [part.name for part, slide in zip(parts, slides, strict=True) if slide is None]
    if positions and lacking:
        notices.add(
            "positions_not_shared",
            f"Tissue positions were left out, since {listing(lacking, 3)} came without any.",
        )
    others = {
        embedding.name
        for own, slide in zip(summaries, slides, strict=True)
        for embedding in own
        if embedding is not slide
    }
    if others:
        notices.add(
            "embeddings_not_shared",
            f"Left out {listing(sorted(others))}: coordinates made for each sample on its own "
            "cannot be compared. Those made for the whole study can be added as a cell table.",
        )
    if lacking:
        return {}
    width = max(own.shape[1] for own in positions)
    flat = [np.pad(own, ((0, 0), (0, width - own.shape[1]))) for own in positions]
    return {"spatial": np.concatenate(flat)}
