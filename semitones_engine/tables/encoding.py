"""Arrow columns from arrays."""

import numpy as np
import pyarrow as pa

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


def spread(table: pa.Table, rows: Int64s, n_rows: int) -> dict[str, pa.ChunkedArray]:
    """The columns of `table` placed at `rows` of `n_rows`, with nulls elsewhere."""
    source = np.full(n_rows, -1)
    source[rows] = np.arange(len(rows))
    wide = table.take(pa.array(source, mask=source < 0))
    return dict(zip(wide.column_names, wide.columns, strict=True))
