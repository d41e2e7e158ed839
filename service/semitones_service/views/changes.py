"""A comparison's results, as the plots and the page show them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.errors import OptionError
from semitones_service.views.colouring import Colouring, by_change
from semitones_service.views.job_view import JobView

_MEMBER = 0.1
"""The membership from which a neighbourhood's change counts for a cell."""


def find_level(view: JobView, level: str | None) -> str:
    """`level`, or by default the first that was set against the baseline."""
    levels: list[str] = view.results.table("abundance")["level"].unique().to_pylist()
    if level is not None and level not in levels:
        raise OptionError(
            "unknown_level",
            f"The job compared no level {level[:100]!r}. It has: {', '.join(map(repr, levels))}.",
        )
    return levels[0] if level is None else level


def of_level(table: pa.Table, level: str) -> pa.Table:
    return table.filter(pc.equal(table["level"], level))


def change_colouring(view: JobView, *, feature: str | None, level: str | None) -> Colouring:
    """Each cell by the changes of its neighbourhoods: of a feature, or else of their abundance.

    A change that is not significant counts as none, so that the map shows no noise.
    """
    level = find_level(view, level)
    if feature is None:
        name, rows = "Abundance", view.results.table("abundance")
    else:
        name, rows = _of_feature(view, feature)
    total, weight = np.zeros((2, view.cells.num_rows), np.float32)
    for row in of_level(rows, level).to_pylist():
        membership = view.similarities(row["reference"])
        membership = np.where(membership >= _MEMBER, membership, 0)
        total += membership * (row["log2_fold_change"] if row["significant"] else 0)
        weight += membership
    changes = np.divide(total, weight, out=np.full_like(total, np.nan), where=weight > 0)
    return by_change(f"{name} in {level}", changes, "log2 fold change, where significant")


def _of_feature(view: JobView, key: str) -> tuple[str, pa.Table]:
    """Its name, and its rows of `changes`."""
    known = view.results.index("features").rows_of_feature(key)
    if known is None:
        raise OptionError("unknown_feature", f"The dataset has no feature {key[:100]!r}.")
    # One feature's id may be another's name.
    named = view.results.table("features").take(known).to_pylist()
    found = next((row for row in named if row["feature"] == key), named[0])
    rows = view.results.index("changes").rows_of_feature(found["feature"])
    changes = view.results.table("changes").take(np.empty(0, np.int64) if rows is None else rows)
    return found["feature_name"], changes.filter(pc.equal(changes["feature"], found["feature"]))
