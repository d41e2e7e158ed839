"""A set's or a module's value in each analysed cell.

A set's is made when it is asked for: 20,000 sets in a million cells are too many to keep.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc

from semitones_engine.kinds.modules.spec import ACTIVITIES
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.storage.dataset import Dataset, SparseMatrix
from semitones_service.views.scales import DETECTED, on_scale
from semitones_store.records import Document
from semitones_store.results import Results

_VALUES_AT_ONCE = 2**23
_WAYS: dict[str, Callable[..., Any]] = {
    "min": np.min,
    "max": np.max,
    "median": np.median,
    "product": np.prod,
    "mean": np.mean,
    "any": np.any,
}


def module_activity(results: Results, key: str) -> tuple[Float32s, str] | None:
    """The values and their unit, or None if the job has no module with this id or name."""
    modules = results.table("modules").to_pylist() if ACTIVITIES in results.arrays else []
    for position, module in enumerate(modules):
        if key in (module["module"], module["name"]):
            return results.array(ACTIVITIES)[:, position], "activity, in standard deviations"
    return None


def set_activity(
    results: Results, key: str, resolved: Document, dataset: Dataset, cells: Int64s, depth: Float32s
) -> tuple[Float32s, str] | None:
    """The set's features in `cells`, combined as in the job, or None if it has no such set."""
    if key not in resolved.get("sets", ()):
        return None
    options, way = resolved["matrix"], resolved["combine"]
    matrix, members = dataset.matrices[options["source"]], results.table("members")
    used = members["matched"].filter(pc.and_(pc.equal(members["set"], key), members["used"]))
    rows = np.flatnonzero(pc.is_in(matrix.features["feature"], value_set=used))
    if not len(rows):
        return np.zeros(len(cells), np.float32), "value"
    combined, step = np.empty(len(cells), np.float32), _VALUES_AT_ONCE // len(rows)
    for first in range(0, len(cells), step):
        block = slice(first, first + step)
        dense = np.zeros((len(rows), len(cells[block])), np.float32)
        for member, (places, stored) in enumerate(_stored(matrix.entries, rows, cells[block])):
            dense[member, places], unit = on_scale(
                stored, depth[block][places], dataset.summary, options
            )
        combined[block] = _WAYS[way](dense, axis=0)
    return combined, DETECTED if way == "any" else f"{way} of {unit}"


def _stored(
    entries: SparseMatrix, rows: Int64s, cells: Int64s
) -> Iterator[tuple[Int64s, Float32s]]:
    """Each feature's stored values in the ascending `cells`, after their positions there."""
    span = np.array([cells[0], cells[-1] + 1], entries.indices.dtype)
    position = np.full(span[1] - span[0], -1)
    position[cells - span[0]] = np.arange(len(cells))
    for row in rows:
        begin, end = entries.indptr[row : row + 2]
        own = slice(*begin + np.searchsorted(entries.indices[begin:end], span))
        places = position[entries.indices[own] - span[0]]
        yield places[places >= 0], entries.values[own][places >= 0]
