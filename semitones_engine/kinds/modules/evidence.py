"""Which modules are more than the best that a search through noise would find."""

import numpy as np

from semitones_engine.kinds.modules.modules import Modules, weighted_sums
from semitones_engine.kinds.modules.patterns import Patterns
from semitones_engine.spec.arrays import Bools, Float32s, Float64s
from semitones_engine.spec.options import TestingOptions
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.significance.calibrated import calibrated_test
from semitones_engine.stages.significance.correction import p_values, q_values

_FOLDS = 4
_MARGIN = 1.25
"""The weights were fitted too, which the count of sets leaves out."""


def confirmed(
    columns: Columns,
    modules: Modules,
    patterns: Patterns,
    anchors: Bools,
    testing: TestingOptions,
    *,
    fewest: int,
) -> Modules:
    """The significant features of the modules that beat chance and hold one of the `anchors`."""
    n, fits = len(columns), np.zeros(len(columns), np.bool_)
    for members in map(modules.members, range(len(modules))):
        if not anchors[members].any():
            continue
        evidence = _evidence(columns[members], modules.weight[members], patterns)
        if _beats_chance(evidence, n):
            # Every feature could have joined, so the family is all of them.
            p = p_values(np.pad(evidence, (0, n - len(members))))
            fits[members] = q_values(p, testing.correction)[: len(members)] <= testing.alpha
    return Modules.of(modules.module, modules.weight, fits, fewest=fewest)


def _evidence(members: Columns, weight: Float64s, patterns: Patterns) -> Float32s:
    """-log10 p of each member rising with the sum of the members outside its fold."""
    position = np.arange(len(members))
    fold = position % _FOLDS
    sums = weighted_sums(members, weight[:, None] * (fold[:, None] != np.arange(_FOLDS)))
    tails = calibrated_test(members, patterns.within(sums), patterns.design)
    return np.asarray((tails.neg_log10_p * (tails.z > 0))[fold, position])


def _beats_chance(evidence: Float32s, n_features: int) -> bool:
    """Whether, for some m, the m best members are likelier than any m of the features by chance.

    There are at most (e n / m)^m such sets. Each pair of members is in both of their p-values, so
    the product of those is about the square of the set's own.
    """
    m = np.arange(1, len(evidence) + 1)
    chance = _MARGIN * m * np.log10(np.e * n_features / m)
    beaten = np.cumsum(np.sort(evidence)[::-1]) / 2 > chance
    return bool(beaten[_FOLDS - 1 :].any())
