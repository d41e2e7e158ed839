"""The paper's test. It is kept to reproduce the paper; it finds markers where there are none."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Float32s
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.scoring import score
from semitones_engine.stages.significance.tails import Tails, normal_tail


@dataclass(frozen=True)
class PooledTails(Tails):
    ks_statistic: Float32s
    """Per feature: how far its scores across references are from its shuffled scores."""


def pooled_test(
    columns: Columns, similarities: Float32s, scores: Float32s, *, standardize: bool, seed: int
) -> PooledTails:
    """z = (score - mean) / sd, both of all features' scores at that reference after a shuffle."""
    order = np.random.default_rng(seed).permutation(columns.n_cells)
    shuffled = score(columns, similarities[order], standardize=standardize)
    mean, sd = shuffled.mean(axis=1, keepdims=True), shuffled.std(axis=1, keepdims=True)
    z = np.divide(scores - mean, sd, out=np.zeros_like(scores), where=sd > 0)
    tails = run_blocks(lambda first, last: normal_tail(z[first:last]), len(z), block=1)
    return PooledTails(z, np.concatenate(tails), kolmogorov_smirnov(scores, shuffled))


def kolmogorov_smirnov(first_sample: Float32s, second_sample: Float32s) -> Float32s:
    """The two-sample statistic of each pair of columns. SciPy's loops over them in Python."""
    n = len(first_sample)

    def statistic(first: int, last: int) -> Float32s:
        both = np.vstack([first_sample[:, first:last], second_sample[:, first:last]]).T
        order = both.argsort(axis=1)
        lead = np.cumsum(np.where(order < n, 1, -1), axis=1)[:, :-1]
        ends_a_tie = np.diff(np.take_along_axis(both, order, axis=1), axis=1) > 0
        return np.asarray(np.abs(lead * ends_a_tie).max(axis=1) / n, np.float32)

    return np.concatenate(run_blocks(statistic, first_sample.shape[1], block=2048))
