"""A weighted sample of cells in which every neighbourhood, however small, is well represented."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semitones_engine.runtime.parallel import by_rows
from semitones_engine.spec.arrays import Float32s, Float64s
from semitones_engine.stages.scoring import Membership

_CELLS_PER_REFERENCE = 100
_FEWEST, _MOST = 5000, 20_000
_PROBES = 500
_FLAT_MERIT = 0.7


@dataclass(frozen=True)
class Scale:
    """Reads similarities as memberships, in which the background has none.

    Under a kernel such as `cosine` most cells are somewhat like every reference, which would make
    all neighbourhoods overlap.
    """

    background: Float32s
    span: Float32s

    @classmethod
    def of(cls, similarities: Float32s, membership: Membership) -> "Scale":
        some = similarities[:: max(len(similarities) // _PROBES, 1)]
        mean = membership.low + membership.share * membership.span
        background = np.minimum(np.median(some, axis=0), mean)
        span = np.maximum(membership.low + membership.span - background, 1e-30)
        return cls(background.astype(np.float32), span.astype(np.float32))

    def excess(self, similarities: Float32s) -> Float32s:
        """The memberships times `span`."""
        excess = similarities - self.background
        return np.asarray(np.maximum(excess, 0, out=excess))


@dataclass(frozen=True)
class Sample:
    memberships: Float32s
    """Sampled cells x references, from 0 to 1."""
    weights: Float32s
    """How many cells each sampled one stands for."""
    merits: Float64s
    """For each reference: 1, or less if all cells are much alike to it, as after a long walk."""

    @cached_property
    def sizes(self) -> Float64s:
        """Each neighbourhood's membership, summed over cells."""
        return np.asarray(np.maximum(self.weights @ self.memberships, 1e-6), np.float64)

    @cached_property
    def overlaps(self) -> Float64s:
        """References x references: the product of two memberships, summed over cells."""
        scaled = self.memberships * np.sqrt(self.weights)[:, None]
        return np.asarray(scaled.T @ scaled, np.float64)

    @property
    def sharpness(self) -> Float64s:
        """Sum m^2 / sum m: 1 if each cell is in or out, and less for an edge that fades."""
        return np.asarray(self.overlaps.diagonal() / self.sizes * self.merits)


def sample_cells(similarities: Float32s, membership: Membership, scale: Scale) -> Sample:
    """Each neighbourhood draws as many cells as any other, so a tiny one is taken whole."""
    n_cells, n_references = similarities.shape
    wanted = np.clip(_CELLS_PER_REFERENCE * n_references, _FEWEST, _MOST)
    chances = np.ones(n_cells)
    if n_cells > wanted:
        draws = wanted / n_references / np.maximum(membership.share * n_cells, 1) / membership.span
        per_similarity = draws.astype(np.float32)
        drawn = by_rows(lambda rows: rows @ per_similarity, similarities)
        chances = np.clip(drawn - membership.low @ draws, 0.1 * wanted / n_cells, 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(n_cells) < chances)
    memberships = scale.excess(similarities[rows]) / scale.span
    # Far tails would multiply to subnormal numbers, on which processors are slow.
    memberships[memberships < 1e-9] = 0
    merits = np.where(membership.low > membership.span, _FLAT_MERIT, 1)
    return Sample(memberships, (1 / chances[rows]).astype(np.float32), merits)
