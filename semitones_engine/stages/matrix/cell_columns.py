"""A dataset's cell columns as arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Float64s, Int64s
from semitones_engine.spec.planning import require_groups


def groups_of(column: pa.ChunkedArray) -> tuple[Int64s, pa.Array]:
    """Each cell's group, and the groups' names as text. Cells with no value form a group."""
    encoded = pc.dictionary_encode(column.cast(pa.string()).combine_chunks(), "encode")
    require_groups(len(encoded.dictionary), "A cell column of this request")
    return np.asarray(encoded.indices).astype(np.int64), encoded.dictionary


def is_grouping(column: pa.ChunkedArray) -> bool:
    """Whether a column names groups. Batches are often numbered, and their order means nothing."""
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        return True
    return bool(pc.count_distinct(column).as_py() <= min(len(column) // 20, 200))


def numbers_of(column: pa.ChunkedArray) -> Float64s:
    """Each cell's value, NaN where it has none."""
    return np.array(column.cast(pa.float64(), safe=False), np.float64)
