"""Named sets of features, as the data has them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from semitones_engine.kinds.feature_sets.sets import find_members
from semitones_engine.spec.arrays import Int64s
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.matrix.preparation import STATUSES
from semitones_engine.stages.pipeline import Pipeline

_LISTED = 30


@dataclass(frozen=True)
class Members:
    rows: list[Int64s]
    """For each set, its members' rows among the matrix's features. It may have none."""
    table: pa.Table
    """Each member as given, the feature that it stands for, and its status."""
    warnings: list[Notice]


def members_of(
    sets: Mapping[str, Sequence[str]], field: str, pipeline: Pipeline, *, usable: Sequence[str]
) -> Members:
    """Those whose status is `usable`. A name that features share means the most detected one."""
    prepared = pipeline.prepared
    found = find_members(sets, field, pipeline.dataset, pipeline.options.matrix)
    detected = np.diff(prepared.columns.entries.indptr)
    row_of = {name: rows[detected[rows].argmax()] for name, rows in found.items()}
    status_of = {name: STATUSES[prepared.status[row]] for name, row in row_of.items()}
    kept = {name for name, status in status_of.items() if status in usable}
    rows = [
        np.array(list(dict.fromkeys(row_of[name] for name in names if name in kept)), np.int64)
        for names in sets.values()
    ]
    given = [name for names in sets.values() for name in names]
    table = {
        "set": [name for name, names in sets.items() for _ in names],
        "member": given,
        "matched": prepared.features["feature"].take([row_of.get(name) for name in given]),
        "status": [status_of.get(name, "missing") for name in given],
        "used": [name in kept for name in given],
    }
    left_out = [name for name in dict.fromkeys(given) if name not in kept]
    warnings = []
    if left_out:
        listed = ", ".join(map(repr, left_out[:_LISTED])) + ", ..." * (len(left_out) > _LISTED)
        detail = (
            f"Left out {len(left_out):,} features of `{field}` that are missing from the data or "
            f"cannot be scored: {listed}. The table `members` has each one's status."
        )
        warnings.append(Notice(code="missing_features", detail=detail))
    if shared := [name for name, places in found.items() if len(places) > 1]:
        listed = ", ".join(map(repr, shared[:_LISTED])) + ", ..." * (len(shared) > _LISTED)
        detail = (
            f"More than one feature is called {listed}; the most detected one was taken. The "
            f"table `members` has its id. To choose another, give its id in `{field}`."
        )
        warnings.append(Notice(code="repeated_symbols", detail=detail))
    return Members(rows, pa.table(table), warnings)
