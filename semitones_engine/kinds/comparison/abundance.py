"""Whether neighbourhoods grow or shrink between conditions.

Only shares of a sample can be seen, so one population's loss raises the share of every other. The
neighbourhoods that keep step with most others are taken to be steady, and measure a sample's size.
"""

from dataclasses import dataclass

import numpy as np

from semitones_engine.kinds.comparison.count_model import CountModel, Effects
from semitones_engine.kinds.comparison.design import Design
from semitones_engine.spec.arrays import Bools, Float64s, Floats

_UNLIKE = 0.01
"""The p-value below which a neighbourhood is not counted among the steady ones."""
_NOISY_CELLS = 20


@dataclass(frozen=True)
class Abundance:
    effects: Effects
    log2_share_change: Float64s
    """Levels x references: the change in the share of a sample's cells, as it is seen."""


def abundance_of(counts: Float64s, design: Design, totals: Float64s, votes: Float64s) -> Abundance:
    """Test `counts` of cells, the design's samples x references, out of each sample's `totals`.

    Which neighbourhoods are steady is only an estimate. So a change must hold both against those
    and against all cells, in the same direction, and its p-value is the larger of the two.
    """

    def against(sizes: Float64s) -> CountModel:
        return CountModel(counts, design, sizes, totals, independent=votes.sum())

    shares = against(totals)
    change, p = np.empty((2, *shares.log_fold_change.shape))
    for column, of_share in enumerate(shares.log_fold_change):
        core = _densest_half(of_share, votes)
        unlike = against(_sizes(counts, votes * core, totals)).p_values(column) < _UNLIKE
        model = against(_sizes(counts, votes * (core | ~unlike), totals))
        change[column] = model.log_fold_change[column]
        p[column] = p_of_both(
            Effects(change[column], model.p_values(column)),
            Effects(of_share, shares.p_values(column)),
        )
    return Abundance(Effects(change / np.log(2), p), shares.log_fold_change / np.log(2))


def p_of_both(one: Effects, other: Effects) -> Float64s:
    """The p-value that both changed, and in the same direction."""
    agree = one.log2_fold_change * other.log2_fold_change > 0
    return np.where(agree, np.maximum(one.p_value, other.p_value), 1)


def _sizes(counts: Float64s, votes: Float64s, totals: Float64s) -> Float64s:
    """Each sample's size, as the neighbourhoods with `votes` tell it."""
    typical = counts.mean(axis=0)
    # Each counts alike, unless it is so small that its numbers are mostly noise.
    weights = votes / (typical + _NOISY_CELLS)
    return np.asarray(counts @ weights + weights.mean() * totals / totals.mean())


def _densest_half(values: Float64s, votes: Float64s) -> Bools:
    """Which values lie in the shortest range that holds over half of the votes."""
    order = np.argsort(values, kind="stable")
    ordered, up_to = values[order], np.cumsum(votes[order])
    ends = np.searchsorted(up_to, up_to - votes[order] + up_to[-1] / 2, side="right")
    ends = ends[ends < len(values)]
    first = int((ordered[ends] - ordered[: len(ends)]).argmin())
    return np.asarray((ordered[first] <= values) & (values <= ordered[ends[first]]))


def votes_of(scores: Floats) -> Float64s:
    """From references x features: about one vote for each population, however many references."""
    return np.asarray(1 / np.maximum(np.maximum(likeness(scores), 0).sum(axis=1), 1))


def likeness(scores: Floats) -> Float64s:
    """The correlation of each two rows; 0 for a constant one."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)
    return np.asarray(unit @ unit.T, np.float64)
