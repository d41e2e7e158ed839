"""The tables about cells: `cells`, `references` and `composition`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from semitones_engine.runtime.parallel import by_rows
from semitones_engine.spec.arrays import Bools, Float32s, Int32s, Int64s
from semitones_engine.stages.embedding.kmeans import group_sums
from semitones_engine.stages.embedding.neighbours import nearest
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.matrix.cell_columns import groups_of
from semitones_engine.stages.scoring import Membership
from semitones_engine.tables.encoding import spread

_COVERED = 0.1
"""The membership from which a cell counts as covered by a neighbourhood."""


def cells_table(cells: pa.Table, analysed: Int64s, columns: Mapping[str, Any]) -> pa.Table:
    """Every cell of the dataset. `columns` hold a value for each `analysed` one."""
    is_analysed = np.zeros(cells.num_rows, np.bool_)
    is_analysed[analysed] = True
    table = {"cell": cells["cell"], "analysed": is_analysed}
    return pa.table(table | spread(pa.table(columns), analysed, cells.num_rows))


def nearest_references(space: Space, references: Int64s) -> Int32s:
    """Each cell's nearest reference, in its own batch if that has one."""
    points = space.points
    found = nearest(points, points[references], 1)[:, 0]
    if space.batch is not None:
        for batch in np.unique(space.batch[references]):
            members, own = space.batch == batch, np.flatnonzero(space.batch[references] == batch)
            found[members] = own[nearest(points[members], points[references[own]], 1)[:, 0]]
    found[references] = np.arange(len(references))
    return found


def covered_cells(similarities: Float32s, membership: Membership) -> Bools:
    bar = (membership.low + _COVERED * membership.span).astype(np.float32)
    return by_rows(lambda rows: np.asarray((rows >= bar).any(axis=1)), similarities)


def composition_table(
    columns: Mapping[str, pa.ChunkedArray],
    references: pa.Array,
    similarities: Float32s,
    membership: Membership,
) -> pa.Table:
    """Each neighbourhood's share of membership by the values of cell columns, largest first."""
    parts = []
    for name, column in columns.items():
        group, values = groups_of(column)
        sums, sizes = group_sums(similarities, group, len(values))
        weights = np.maximum(sums - sizes[:, None] * membership.low, 0)
        shares = weights / np.maximum(weights.sum(axis=0), 1e-30)
        value, reference = np.nonzero(shares >= 1e-4)
        part = {
            "reference": reference,
            "column": pa.repeat(name, len(value)),
            "value": values.take(value),
            "share": shares[value, reference].astype(np.float32),
        }
        parts.append(pa.table(part))
    table = pa.concat_tables(parts).sort_by(
        [("reference", "ascending"), ("column", "ascending"), ("share", "descending")]
    )
    return table.set_column(0, "reference", references.take(table["reference"]))
