"""The `features` table: each feature's status, and its best showing at any reference."""

import numpy as np
import pyarrow as pa

from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_engine.spec.options import TestingOptions
from semitones_engine.stages.matrix.preparation import STATUSES, Prepared
from semitones_engine.stages.significance.correction import global_tail, p_values, q_values
from semitones_engine.stages.significance.pooled import PooledTails
from semitones_engine.stages.significance.tails import Tails
from semitones_engine.tables.encoding import named, spread


def features_table(
    prepared: Prepared,
    references: pa.Array,
    scores: Float32s,
    order: Int32s,
    test: tuple[Tails, TestingOptions] | None = None,
) -> pa.Table:
    """Every feature, best first: by its best rank, then by that score. Unscored ones come last."""
    n = scores.shape[1]
    best_rank, best_reference = np.full(n, n + 1, np.int32), np.zeros(n, np.int32)
    best_score, rank = np.full(n, -np.inf, np.float32), np.empty(n, np.int32)
    for reference, row in enumerate(scores):
        rank[order[reference]] = np.arange(1, n + 1)
        better = (rank < best_rank) | ((rank == best_rank) & (row > best_score))
        best_rank[better], best_score[better] = rank[better], row[better]
        best_reference[better] = reference
    scored = {
        "best_reference": named(best_reference, references),
        "best_rank": best_rank,
        "best_score": best_score,
    }
    if test:
        tails, options = test
        neg_log10_p = global_tail(tails.neg_log10_p)
        p = p_values(neg_log10_p)
        scored |= {"p_value": p, "neg_log10_p": neg_log10_p}
        scored["q_value"] = q_values(p, options.correction)
        if isinstance(tails, PooledTails):
            scored["ks_statistic"] = tails.ks_statistic

    features, index = prepared.features, prepared.columns.index
    table = pa.table(
        {
            "feature": features["feature"],
            "feature_name": features["feature_name"],
            "status": named(prepared.status, pa.array(STATUSES)),
            "detected_cells": np.diff(prepared.columns.entries.indptr),
        }
        | spread(pa.table(scored), index, len(features))
    )
    best_first = index[np.lexsort((-best_score, best_rank))]
    return table.take(np.concatenate([best_first, np.flatnonzero(prepared.status)]))
