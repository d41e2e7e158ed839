"""The columns of `references` and `markers` that count samples."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.planning import is_spatial
from semitones_engine.spec.samples import sample_column
from semitones_engine.stages.matrix.preparation import Prepared
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.samples import Evidence, samples_in
from semitones_engine.stages.scoring import Membership


def with_evidence(
    tables: dict[str, pa.Table],
    pipeline: Pipeline,
    prepared: Prepared,
    similarities: Float32s,
    membership: Membership,
) -> dict[str, pa.Table]:
    """The tables with those columns, if there are several samples, integrated or not.

    `prepared` and `similarities` are the pipeline's own, or those of some of its cells.
    """
    embedding, summary = pipeline.options.embedding, pipeline.dataset.summary
    name = embedding.batch or sample_column(summary, spatial=is_spatial(embedding, summary))
    if name is None or (sample := samples_in(prepared, name)) is None:
        return tables
    evidence = Evidence.of(sample, similarities, membership)
    added = {"references": evidence.of_references()}
    if (markers := tables.get("markers")) is not None:
        features = prepared.features["feature"].take(prepared.columns.index)
        added["markers"] = evidence.of_markers(
            prepared.columns,
            _positions(markers["reference"], tables["references"]["reference"]),
            _positions(markers["feature"], features),
            np.asarray(pc.equal(markers["direction"], "positive")),
        )
    extended = dict(tables)
    for table, columns in added.items():
        for column, values in columns.items():
            extended[table] = extended[table].append_column(column, pa.array(values))
    return extended


def _positions(named: pa.ChunkedArray, names: pa.ChunkedArray) -> Int64s:
    """Where each value of a dictionary-encoded column is in `names`."""
    encoded = named.combine_chunks()
    return np.asarray(pc.index_in(encoded.dictionary, names).take(encoded.indices), np.int64)
