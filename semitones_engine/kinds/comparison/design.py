"""The model of a comparison: which samples it uses, and its terms as columns. Light to import."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from semitones_engine.spec.arrays import Bools, Float32s, Float64s, Int64s

MIN_REPLICATES = 2
BASELINE = 0
"""The baseline's number among the levels."""


@dataclass(frozen=True)
class Term:
    """Something known of each sample that is adjusted for."""

    name: str
    values: Float64s
    grouping: bool
    """Whether the values name groups. Otherwise they enter as a straight line."""


@dataclass(frozen=True)
class Design:
    """An intercept for each block, and columns that are independent of those and of each other."""

    samples: Int64s
    """The samples that are used."""
    block: Int64s
    columns: Float64s
    """Used samples x columns. The first ones mark the samples of `levels`."""
    levels: Int64s
    """The levels that can be set against the baseline."""

    @cached_property
    def indicators(self) -> Float32s:
        """Blocks x used samples."""
        return _indicators(self.block).T.astype(np.float32)

    @property
    def residual_df(self) -> int:
        return len(self.samples) - len(self.indicators) - int(self.columns.shape[1])

    def without(self, column: int) -> "Design":
        """The model in which one of `levels` does not differ from the baseline."""
        columns, levels = np.delete(self.columns, column, axis=1), np.delete(self.levels, column)
        return replace(self, columns=columns, levels=levels)


@dataclass(frozen=True)
class Untestable:
    reason: str
    """`too_few_samples`, `confounded` or `no_residual`."""


def design_of(level: Int64s, terms: Sequence[Term], usable: Bools) -> Design | Untestable:
    """The model for the `usable` samples, less those that could tell nothing."""
    groupings = [term for term in terms if term.grouping]
    blocking = max(groupings, key=lambda term: len(np.unique(term.values)), default=None)
    group = np.zeros(len(level)) if blocking is None else blocking.values
    samples = _replicated(np.flatnonzero(usable), level, group)
    present = np.unique(level[samples])
    if len(present) < 2 or present[0] != BASELINE:
        return Untestable("too_few_samples")

    block = np.unique(group[samples], return_inverse=True)[1]
    marks = (level[samples, None] == present[1:]).astype(np.float64)
    others = [_columns(term, samples) for term in terms if term is not blocking]
    columns = np.hstack([*others, marks])
    blocks = _indicators(block)
    within = columns - (blocks.T @ columns / blocks.sum(axis=0)[:, None])[block]
    everything = np.arange(columns.shape[1])
    marked = everything[-marks.shape[1] :]
    # A level can be tested if its column adds something when it comes last.
    tested = np.array(
        [one in _independent(within, [*np.delete(everything, one), one]) for one in marked]
    )
    if not tested.any():
        return Untestable("confounded")
    kept = _independent(within, [*marked[tested], *np.delete(everything, marked[tested])])
    design = Design(samples, block, columns[:, kept], present[1:][tested])
    return design if design.residual_df else Untestable("no_residual")


def _replicated(samples: Int64s, level: Int64s, block: Float64s) -> Int64s:
    """Without the samples of a level that has too few, and those that have lost their partners."""
    # Two samples cannot speak for a condition that has five or more.
    needed = np.where(np.bincount(level) >= 5, MIN_REPLICATES + 1, MIN_REPLICATES)
    while True:
        kept = samples[
            (np.bincount(level[samples], minlength=len(needed)) >= needed)[level[samples]]
        ]
        _, group, sizes = np.unique(block[kept], return_inverse=True, return_counts=True)
        kept = kept[sizes[group] > 1]
        if len(kept) == len(samples):
            return samples
        samples = kept


def _columns(term: Term, samples: Int64s) -> Float64s:
    values = term.values[samples]
    if term.grouping:
        return _indicators(values)
    centred = values - values.mean() if np.ptp(values) else np.zeros(len(values))
    return (centred / (np.abs(centred).max() or 1))[:, None]


def _indicators(labels: Int64s | Float64s) -> Float64s:
    return np.asarray(labels[:, None] == np.unique(labels), np.float64)


def _independent(columns: Float64s, order: Sequence[int]) -> list[int]:
    """In `order`, the columns that are more than a combination of earlier ones (Gram-Schmidt)."""
    basis = np.empty((len(order), len(columns)))
    kept: list[int] = []
    for position in order:
        earlier = basis[: len(kept)]
        residual = columns[:, position] - earlier @ columns[:, position] @ earlier
        if (length := np.linalg.norm(residual)) > 1e-4:
            basis[len(kept)] = residual / length
            kept.append(position)
    return kept
