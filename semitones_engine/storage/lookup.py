"""Finding cells by name and by column value. Light to import: the API checks requests with it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Bools, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.planning import find, unknown
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.storage.dataset import Dataset


def check_names(options: ResolvedOptions, dataset: Dataset) -> None:
    """Refuse options that name a cell, or a value of a cell column, that the dataset lacks."""
    selection = options.selection
    start = [] if selection.start is None else [selection.start]
    find_cells([*selection.cells, *selection.add, *start], dataset.cells)
    cells_where(options.subset.where, dataset)


def find_cells(names: Sequence[str], cells: pa.Table) -> Int64s:
    """The row of each named cell."""
    if not names:
        return np.empty(0, np.int64)
    # Hashing the few names is far quicker than hashing a million cells.
    wanted = pa.array(names, cells["cell"].type)
    rows = pc.indices_nonzero(pc.is_in(cells["cell"], value_set=wanted))
    row_of = dict(zip(cells["cell"].take(rows).to_pylist(), rows.to_pylist(), strict=True))
    for name in names:
        if name not in row_of:
            example = cells["cell"][0].as_py()
            raise OptionError(
                "unknown_cell", f"The dataset has no cell {name!r}; its names are like {example!r}."
            )
    return np.array([row_of[name] for name in names], np.int64)


def cells_where(where: Mapping[str, Sequence[object]], dataset: Dataset) -> Bools:
    """Which cells have, in every column of `where`, one of the values listed for it."""
    kept = np.ones(dataset.cells.num_rows, np.bool_)
    for name, values in where.items():
        categorical = find(name, dataset.summary.cell_columns, "cell column").type == "categorical"
        column = dataset.cells[name]
        if categorical:
            # Cluster 3 is stored as text, but people write 3.
            column, values = column.cast(pa.string()), [str(value) for value in values]
        present = {value: value for value in pc.unique(column).drop_null().to_pylist()}
        for value in values:
            if value not in present:
                raise unknown("column value", value, present)
        wanted = pa.array([present[value] for value in values], column.type)
        kept &= np.asarray(pc.is_in(column, value_set=wanted))
    return kept
