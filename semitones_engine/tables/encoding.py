"""Arrow columns from arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Int32s, Int64s


def named(codes: Int32s | Int64s, names: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    """`names[codes]`, with each name stored once. Names may repeat, as gene symbols do."""
    if isinstance(names, pa.ChunkedArray):
        names = names.combine_chunks()
    distinct = names.dictionary_encode()
    codes = np.asarray(codes, np.int32)
    if len(distinct.dictionary) < len(names):
        return distinct.take(codes)
    return pa.DictionaryArray.from_arrays(codes, distinct.dictionary, safe=False)


def named_or_null(codes: Int64s, names: pa.Array) -> pa.DictionaryArray:
    """As `named`, for names that all differ, and with null for a negative code."""
    return pa.DictionaryArray.from_arrays(pa.array(codes.astype(np.int32), mask=codes < 0), names)


def spread(table: pa.Table, rows: Int64s, n_rows: int) -> dict[str, pa.ChunkedArray]:
    """The columns of `table` placed at `rows` of `n_rows`, with nulls elsewhere."""
    source = np.full(n_rows, -1)
    source[rows] = np.arange(len(rows))
    wide = table.take(pa.array(source, mask=source < 0))
    return dict(zip(wide.column_names, wide.columns, strict=True))


def looked_up(names: pa.ChunkedArray, keys: pa.ChunkedArray, values: pa.Array) -> pa.Array:
    """For each name, the value at its place among `keys`, or null. A name is searched for once."""
    encoded = pc.dictionary_encode(names).combine_chunks()
    places = pc.index_in(encoded.dictionary, value_set=keys.cast(encoded.dictionary.type))
    return values.take(places).take(encoded.indices)
