"""Finding a result's cells and features in an AnnData, by name."""

import numpy as np
import pandas as pd
import pyarrow as pa

from semitones_engine.readers.names import ID_COLUMNS, plain, unique
from semitones_engine.spec.arrays import Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.tables.annotated.frames import positions


def match_cells(names: pd.Index, cells: pa.ChunkedArray) -> Int64s:
    """For each of the AnnData's cells, its row in the result, or -1."""
    rows = _rows(names, cells)
    if not names.is_unique and not np.array_equal(rows, np.arange(len(cells))):
        raise DataError(
            "repeated_cells",
            "Cells of the AnnData share a name, so they can be matched only if it has the very "
            "cells that were analysed, in their order. Write to that AnnData, then take a part.",
        )
    if not (rows >= 0).any():
        raise DataError(
            "no_cells_in_common",
            f"The AnnData has none of the result's cells, whose names are like "
            f"{cells[0].as_py()!r}. Give it the `obs_names` of the data that was analysed.",
        )
    return rows


def match_features(var: pd.DataFrame, features: pa.ChunkedArray) -> Int64s:
    """Likewise for features, by `var_names` or a column of ids, whichever matches the most."""
    keys = [var.index, *(var[name] for name in var if plain(str(name)) in ID_COLUMNS)]
    return max((_rows(key, features) for key in keys), key=lambda rows: (rows >= 0).sum())


def _rows(names: "pd.Index | pd.Series", among: pa.ChunkedArray) -> Int64s:
    # Repeats get the suffixes that the reader gave them.
    ids = unique(pa.array(map(str, names), pa.string()))
    return positions(pa.chunked_array([ids]), among)
