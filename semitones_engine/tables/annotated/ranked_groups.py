"""Markers in the form that scanpy's `rank_genes_groups` leaves in `uns`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from semitones_engine.spec.arrays import Int64s
from semitones_engine.tables.annotated.frames import PairArrays

_FEWEST = 100


def ranked_groups(
    tables: Mapping[str, pa.Table], groups: Mapping[str, int], names: pd.Index, rows: Int64s
) -> dict[str, Any]:
    """Record arrays with a field per group, best first and long enough for all enriched markers.

    `groups` gives each one's position among the references. The feature `names[i]` has the row
    `rows[i]` of `feature_ids`, or -1.
    """
    pairs, markers = PairArrays(tables, "scores"), PairArrays(tables, "markers")
    references = list(groups.values())
    scores = pairs["score"][:, references]
    scored = np.flatnonzero((rows >= 0) & np.isfinite(scores[rows]).any(axis=1))
    ranked = scored[np.argsort(-scores[rows[scored]], axis=0, kind="stable")]
    is_enriched = markers["score"][rows[ranked], references] > 0
    ranked = ranked[: max(_FEWEST, np.flatnonzero(is_enriched.any(axis=1)).max(initial=0) + 1)]

    def at_ranks(values: Any) -> Any:
        return values[rows[ranked], references]

    fields = {
        "names": np.asarray(names, object)[ranked],
        "scores": at_ranks(pairs["score"]),
        "pvals": at_ranks(pairs["p_value"]),
        "pvals_adj": at_ranks(pairs["q_value"]),
        "logfoldchanges": at_ranks(markers["log2_fold_change"]),
    }
    return {
        key: np.rec.fromarrays(values.T, dtype=[(group, values.dtype) for group in groups])
        for key, values in fields.items()
    }
