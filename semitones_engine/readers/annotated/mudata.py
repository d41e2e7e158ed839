"""MuData: an AnnData for each modality. They become the feature types of one matrix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.annotated.frames import Frame, read_columns
from semitones_engine.readers.annotated.on_disk import read_embeddings, read_stored_anndata
from semitones_engine.readers.array_file import ArrayFile, attribute
from semitones_engine.readers.features import feature_names, feature_types
from semitones_engine.readers.names import unique
from semitones_engine.readers.source import Entries, Features, Source, SourceMatrix, listing
from semitones_engine.readers.upload import Upload
from semitones_engine.spec.arrays import Int32s
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.matrices import best_matrix
from semitones_engine.spec.summary import ANTIBODIES, GENES, PEAKS, MatrixSummary, ValueKind

TYPES = {
    GENES: r"rna|gex|gene|transcript",
    ANTIBODIES: r"prot|adt|cite|antibod",
    PEAKS: r"atac|peak|chrom",
}
NOT_EXPRESSION = r"activit|score|guide|grna"


@dataclass(frozen=True)
class _Modality:
    name: str
    source: Source
    matrix: SourceMatrix
    rows: Int32s
    """Each of its cells' place among all cells."""


def read_h5mu(file: ArrayFile, upload: Upload) -> Source:
    root, notices = file.root, upload.notices
    if attribute(root, "axis") == 1:
        raise DataError(
            "unsupported_format",
            f"The parts of {file.name!r} are samples, not modalities. Save each as an h5ad, and "
            "send them together.",
        )
    obs = Frame(file, root["obs"])
    file.budget.check_shape(len(obs), 0)
    cells = obs.index()
    modalities, taken = [], []
    for name in sorted(root["mod"], key=lambda name: _type_of(name) != GENES):
        source = read_stored_anndata(file, root["mod"][name], notices)
        rows = pc.index_in(unique(source.cells), unique(cells))
        if rows.null_count:
            raise ValueError(f"the modality {name!r} has cells that the whole does not list")
        if source.matrices:
            chosen, matrix = _choose(source.matrices)
            modalities.append(_Modality(name, source, matrix, rows.to_numpy()))
            taken.append(f"{name}/{chosen}")
    if not modalities:
        return Source(cells, {})
    notices.add("modalities_joined", f"{listing(taken)} make the matrix 'X'.")

    columns = read_columns(obs, obs.column_names, notices)
    embeddings = dict(read_embeddings(file, root, len(cells), notices, skip=list(root["mod"])))
    for modality in modalities:
        back = pc.index_in(np.arange(len(cells), dtype=np.int32), pa.array(modality.rows))
        # The first modality's names stand as they are, so that `spatial` is still that.
        prefix = "" if modality is modalities[0] else f"{modality.name}:"
        for name, column in modality.source.columns.items():
            columns.setdefault(prefix + name, column.take(back))
        for name, own in modality.source.embeddings.items():
            placed: Any = np.full((len(cells), own.shape[1]), np.nan)
            placed[modality.rows] = own
            embeddings.setdefault(prefix + name, placed)
    matrix = SourceMatrix(_features(modalities), _entries(modalities))
    return Source(cells, {"X": matrix}, columns, embeddings)


def _type_of(modality: str) -> str:
    known = (name for name, pattern in TYPES.items() if re.search(pattern, modality, re.I))
    return modality if re.search(NOT_EXPRESSION, modality, re.I) else next(known, modality)


def _choose(matrices: dict[str, SourceMatrix]) -> tuple[str, SourceMatrix]:
    """As a job would, judging each matrix by its first entries."""
    summaries, rewound = [], {}
    for name, matrix in matrices.items():
        first = next((part for part in matrix.entries if len(part.values)), None)
        values = np.empty(0) if first is None else first.values[np.isfinite(first.values)]
        whole = (values == np.rint(values)).all()
        kind: ValueKind = "scaled" if (values < 0).any() else "counts" if whole else "logged"
        size = len(matrix.features.ids)
        summaries.append(
            MatrixSummary(
                name=name, values=kind, n_features=size, n_entries=len(values), feature_types={}
            )
        )
        entries = chain([] if first is None else [first], matrix.entries)
        rewound[name] = SourceMatrix(matrix.features, entries)
    chosen = best_matrix(summaries).name
    return chosen, rewound[chosen]


def _features(modalities: list[_Modality]) -> Features:
    features = [modality.matrix.features for modality in modalities]
    types = []
    for modality, own in zip(modalities, features, strict=True):
        found, its_type = feature_types(own), _type_of(modality.name)
        if its_type == GENES and modality is not modalities[0]:
            its_type = modality.name
        elif its_type == modality.name and len(modalities) == 1:
            its_type = GENES
        types.append(pc.if_else(pc.equal(found, GENES), its_type, found))
    return Features(
        pa.concat_arrays([own.ids for own in features]),
        {"feature_name": pa.concat_arrays([feature_names(own) for own in features])},
        types=pa.concat_arrays(types),
    )


def _entries(modalities: list[_Modality]) -> Iterator[Entries]:
    offset = 0
    for number, modality in enumerate(modalities):
        for cells, features, values, done in modality.matrix.entries:
            share = (number + done) / len(modalities)
            yield Entries(modality.rows[cells], features + np.int32(offset), values, share)
        offset += len(modality.matrix.features.ids)
