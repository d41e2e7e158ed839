"""Whether neighbourhoods grow or shrink between conditions.

Only shares of a sample can be seen, so one population's loss raises the share of every other. The
change that is typical of the neighbourhoods is taken to be that side effect, and is removed.
"""

from dataclasses import dataclass

import numpy as np

from semitones_engine.kinds.comparison.count_model import CountModel, Effects
from semitones_engine.kinds.comparison.design import Design
from semitones_engine.spec.arrays import Float64s, Floats


@dataclass(frozen=True)
class Abundance:
    effects: Effects
    log2_share_change: Float64s
    """Levels x references: the change in the share of a sample's cells, with nothing removed."""


def abundance_of(counts: Float64s, design: Design, totals: Float64s, votes: Float64s) -> Abundance:
    """Test `counts` of cells, the design's samples x references, out of each sample's `totals`.

    The typical change is known only as a range, and may be none at all. A neighbourhood is tested
    against the end of that range which is nearest to its own change.
    """
    model = CountModel(counts, design, totals, totals)
    of_share = model.log_fold_change
    change, p = np.empty((2, *of_share.shape))
    for column, own in enumerate(of_share):
        low, typical, high = _densest_half(own, votes)
        low, high = min(low, 0), max(high, 0)
        change[column] = own - typical
        tails = [model.p_values(column, null=low), model.p_values(column, null=high)]
        p[column] = np.select([own < low, own > high], tails, 1)
    return Abundance(Effects(change / np.log(2), p), of_share / np.log(2))


def _densest_half(values: Float64s, votes: Float64s) -> Float64s:
    """The quartiles of the values in the shortest range that holds over half of the votes."""
    order = np.argsort(values, kind="stable")
    values, votes = values[order], votes[order]
    up_to = np.cumsum(votes)
    ends = np.searchsorted(up_to, up_to - votes + up_to[-1] / 2, side="right")
    ends = ends[ends < len(values)]
    first = int((values[ends] - values[: len(ends)]).argmin())
    half = slice(first, ends[first] + 1)
    return np.quantile(values[half], [0.25, 0.5, 0.75], weights=votes[half], method="inverted_cdf")


def votes_of(scores: Floats) -> Float64s:
    """From references x features: about one vote for each population, however many references."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)
    alike = np.maximum(unit @ unit.T, 0).astype(np.float64)
    return np.asarray(1 / np.maximum(alike.sum(axis=1), 1))
