"""From a few cells of a population to all of it, when it is larger than a feature's extremes."""

import numpy as np

from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Float64s, Int32s, Int64s
from semitones_engine.stages.matrix.columns import Columns

_SAMPLE = 15
_LEAST_Z = 2.5
_MOST_FEATURES = 30
_FEWEST_FEATURES = 4
_ROUNDS = 2


def signature_scores(columns: Columns, cells: Int64s) -> Float32s | None:
    """How much of the signature of `cells` every cell has, from 0 to 1; None if they have none.

    The signature is the features in which most of them are far above the mean.
    """
    entries, scores = columns.entries, None
    for _ in range(_ROUNDS):
        levels = _medians(
            entries.indptr, entries.indices, entries.values, columns.index, np.sort(cells[:_SAMPLE])
        )
        z = (levels - columns.mean) / np.sqrt(columns.variance)
        features = np.argsort(-z, kind="stable")[: min(np.sum(z > _LEAST_Z), _MOST_FEATURES)]
        if len(features) < _FEWEST_FEATURES:
            return None
        scores = np.zeros(columns.n_cells, np.float32)
        for feature in features:
            stored = slice(*entries.indptr[columns.index[feature] + np.arange(2)])
            mean = columns.mean[feature]
            share = np.clip((entries.values[stored] - mean) / (levels[feature] - mean), 0, 1)
            scores[entries.indices[stored]] += share / len(features)
        cells = highest(scores, _SAMPLE)
    return scores


def highest(scores: Float32s, n: int) -> Int64s:
    """The positions of the `n` highest scores, highest first."""
    top = np.sort(np.argpartition(-scores, min(n, len(scores) - 1))[:n])
    return top[np.argsort(-scores[top], kind="stable")]


@kernel
def _medians(
    indptr: Int64s, indices: Int32s, values: Float32s, features: Int64s, cells: Int64s
) -> Float64s:
    """Each feature's median in these cells, which are in ascending order."""
    medians, found = np.zeros(len(features)), np.empty(len(cells), np.float32)
    for i, feature in enumerate(features):
        at, end, n_absent = indptr[feature], indptr[feature + 1], 0
        for j, cell in enumerate(cells):
            at += np.searchsorted(indices[at:end], cell)
            present = at < end and indices[at] == cell
            found[j] = values[at] if present else 0
            n_absent += not present
            if 2 * n_absent > len(cells):
                break
        else:
            medians[i] = np.median(found)
    return medians
