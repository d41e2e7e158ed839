"""Arrow tables in the forms that an AnnData holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from semitones_engine.spec.arrays import Int64s
from semitones_engine.tables.encoding import looked_up


def frame(table: pa.Table) -> pd.DataFrame:
    """In types that every reader of h5ad knows: a missing number is NaN, a missing flag false."""
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in ("cell", "feature"):
            columns[name] = pd.Series(column.cast(pa.string()).to_pylist(), dtype=object)
        elif pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
            encoded = pc.dictionary_encode(column).combine_chunks()
            columns[name] = categorical(
                encoded.indices.fill_null(-1), encoded.dictionary.to_pylist()
            )
        else:
            is_flag = pa.types.is_boolean(column.type)
            columns[name] = (column.fill_null(False) if is_flag else column).to_numpy()
    return pd.DataFrame(columns)


def categorical(codes: Any, categories: list[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))


def positions(names: pa.ChunkedArray, among: pa.ChunkedArray) -> Int64s:
    """Each name's position, or -1."""
    return np.asarray(looked_up(names, among, pa.array(np.arange(len(among)))).fill_null(-1))


def feature_ids(tables: Mapping[str, pa.Table]) -> pa.ChunkedArray:
    """Those of `features`, or for a job without that table those of `scores`."""
    if "features" in tables:
        return tables["features"]["feature"]
    return pa.chunked_array([pc.unique(tables["scores"]["feature"]).cast(pa.string())])


class PairArrays:
    """Columns of a table of pairs, as arrays of features x references."""

    def __init__(self, tables: Mapping[str, pa.Table], name: str) -> None:
        self._pairs = tables[name]
        features, references = feature_ids(tables), tables["references"]["reference"]
        self._shape = (len(features), len(references))
        self._places = (
            positions(self._pairs["feature"], features),
            positions(self._pairs["reference"], references),
        )

    def __getitem__(self, column: str) -> NDArray[Any]:
        """A pair that the table lacks has NaN, or 0 where the type has no NaN."""
        values = self._pairs[column].to_numpy()
        array = np.full(self._shape, np.nan if values.dtype.kind == "f" else 0, values.dtype)
        array[self._places] = values
        return array
