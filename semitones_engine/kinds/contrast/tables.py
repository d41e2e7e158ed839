"""The tables of a contrast."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.kinds.contrast.sides import NAMES, Sides
from semitones_engine.kinds.contrast.splits import Split, between
from semitones_engine.stages.matrix.preparation import Prepared
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.scoring import Covariances, Membership, slopes
from semitones_engine.stages.significance.tails import Tails
from semitones_engine.stages.similarity.size import effective_cells
from semitones_engine.tables import pairs
from semitones_engine.tables.cells import cells_table
from semitones_engine.tables.encoding import named
from semitones_engine.tables.samples import with_evidence

PAIR_TABLES = ("scores", "markers")


def split_tables(
    pipeline: Pipeline,
    prepared: Prepared,
    split: Split,
    covariance: Covariances,
    tails: Tails,
    names: pa.Array,
) -> dict[str, pa.Table]:
    """`scores` and `markers` among the split's cells, which `prepared` is narrowed to."""
    columns, options, membership = prepared.columns, pipeline.options, Membership.of(split.shares)
    scores = slopes(covariance.of_values, columns, standardize=options.scoring.standardize)
    order, features = pairs.ranking(scores), prepared.features.take(columns.index)
    table = pairs.scores_table(features, names, scores, order, (tails, options.testing))
    markers = pairs.markers_table(table, order, columns, prepared.values, membership, covariance)
    tables = {"scores": table, "markers": markers, "references": pa.table({"reference": names})}
    return with_evidence(tables, pipeline, prepared, split.shares, membership)


def pair_tables(
    sources: Sequence[Mapping[str, pa.Table]], names: pa.Array, against: pa.Array
) -> dict[str, pa.Table]:
    """Each reference's rows from its own source, in the references' order, with `against`."""
    tables = {}
    for name in PAIR_TABLES:
        rows = [
            _rows_of(source[name], reference)
            for source, reference in zip(sources, names.to_pylist(), strict=True)
        ]
        owner = np.repeat(np.arange(len(rows)), [len(own) for own in rows])
        table = pa.concat_tables(rows, promote_options="default").combine_chunks()
        place = table.column_names.index("reference")
        table = table.set_column(place, "reference", named(owner, names))
        tables[name] = table.add_column(
            place + 1, "against", against.dictionary_encode().take(owner)
        )
    return tables


def _rows_of(table: pa.Table, reference: str) -> pa.Table:
    """A reference's rows are together, so they are a slice."""
    column = table["reference"].combine_chunks()
    code = column.dictionary.index(reference)
    rows = pc.indices_nonzero(pc.equal(column.indices, code))
    return table.slice(rows[0].as_py() if len(rows) else 0, len(rows))


def side_tables(prepared: Prepared, sides: Sides, name: str) -> dict[str, pa.Table]:
    """`cells` with each one's `side`, and `references` with side `a` as its one row."""
    split = between(sides.inner, sides.members)
    side = np.zeros(len(split.cells), np.int32)
    side[split.cells] = split.shares[:, 0] < 0.5
    columns = {
        "depth": prepared.depth,
        "side": pa.DictionaryArray.from_arrays(side, NAMES, mask=~split.cells),
    }
    first = sides.members[:, :1]
    references = {
        "reference": NAMES[:1],
        "name": [name],
        "against": NAMES[1:],
        "cell_index": prepared.cell_index[first.argmax(axis=0)],
        "effective_cells": effective_cells(first).astype(np.float32),
    }
    return {
        "cells": cells_table(prepared.cells, prepared.cell_index, columns),
        "references": pa.table({column: pa.array(values) for column, values in references.items()}),
    }
