"""Corrections for many tests."""

import math

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Float64s, Floats
from semitones_engine.spec.options import Correction, TestingOptions


def p_values(neg_log10_p: Floats) -> Float64s:
    """0 below the smallest float64, where only the logarithm still tells them apart."""
    return np.exp(neg_log10_p.astype(np.float64) * -math.log(10))


def q_values(p: Float64s, correction: Correction) -> Float64s:
    """One family's p-values, adjusted by Bonferroni or by Benjamini and Hochberg."""
    if correction == "bonferroni":
        return np.minimum(p * len(p), 1)
    # SciPy has this, but every job would then wait for the import of scipy.stats.
    largest_first = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[largest_first] = np.minimum.accumulate(p[largest_first] * len(p) / np.arange(len(p), 0, -1))
    return q


def significant(q: Floats, deviations: Floats, options: TestingOptions) -> Bools:
    """By `n_sds` if it is given, else by `alpha`."""
    return q <= options.alpha if options.n_sds is None else deviations >= options.n_sds


def global_tail(neg_log10_p: Float32s) -> Float32s:
    """Per feature, from references x features: -log10 p of being enriched at any reference.

    With T the mean of 1 / p over R references, p = 2 / (T - log R). The tail of T is 1 / T whether
    the tests are independent or identical (the harmonic mean p-value; Wilson 2019). log R is its
    shift under independence, and the 2 is a margin for the overlaps in between.
    """
    n = len(neg_log10_p)

    def combine(first: int, last: int) -> Float64s:
        block = neg_log10_p[:, first:last]
        best = block.max(axis=0)
        # In units of the best 1 / p, which may not fit a float.
        shifted_mean = p_values(best - block).mean(axis=0) - math.log(n) * p_values(best)
        return np.asarray(best + np.log10(np.maximum(shifted_mean, 1e-300) / min(n, 2)))

    combined = np.concatenate(run_blocks(combine, neg_log10_p.shape[1], block=2048))
    return np.asarray(np.maximum(combined, 0), np.float32)
