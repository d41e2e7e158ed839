"""The enrichment score, and the plainer measures of a marker that follow from the same product."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import ROWS_PER_BLOCK, run_blocks
from semitones_engine.spec.arrays import Float32s, Floats
from semitones_engine.spec.summary import ValueKind
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.matrix.products import sums_with_pattern


@dataclass(frozen=True)
class Covariances:
    """References x features: sum_i (x_i - mean x)(s_i - mean s) / N."""

    of_values: Float32s
    of_detection: Float32s
    """With x as 1 where the feature is detected."""


def covariances(columns: Columns, similarities: Floats) -> Covariances:
    sums = sums_with_pattern(columns.entries, similarities, features=columns.index, centred=True)
    return Covariances(*np.divide(sums.mT, columns.n_cells, dtype=np.float32, order="C"))


def slopes(covariance: Float32s, columns: Columns, *, standardize: bool = True) -> Float32s:
    """Scores from `covariances`: divided by sd x, or by var x if not `standardize`."""
    spread = np.sqrt(columns.variance) if standardize else columns.variance
    return np.asarray(covariance / spread.astype(np.float32))


def score(columns: Columns, similarities: Floats, *, standardize: bool = True) -> Float32s:
    """References x features: the least-squares slope of the similarities s on each feature x."""
    return slopes(covariances(columns, similarities).of_values, columns, standardize=standardize)


@dataclass(frozen=True)
class Membership:
    """Similarities read as membership: 0 for the least similar cell and 1 for the most."""

    low: Floats
    span: Floats
    share: Floats
    """The mean membership of each neighbourhood."""

    @classmethod
    def of(cls, similarities: Floats) -> "Membership":
        def measure(first: int, last: int) -> Floats:
            rows = similarities[first:last]
            return np.array([rows.min(axis=0), rows.max(axis=0), rows.sum(axis=0, dtype=float)])

        lows, highs, sums = np.stack(
            run_blocks(measure, len(similarities), block=ROWS_PER_BLOCK), 1
        )
        low = lows.min(axis=0)
        span = np.maximum(highs.max(axis=0) - low, 1e-30)
        share = (sums.sum(axis=0) / len(similarities) - low) / span
        return cls(low, span, np.clip(share, 1e-12, 1 - 1e-12))

    def of_cells(self, similarities: Float32s, reference: int | slice = slice(None)) -> Float32s:
        """The memberships of all references, or of one."""
        low, span = np.float32(self.low[reference]), np.float32(self.span[reference])
        return np.asarray((similarities[:, reference] - low) / span)

    def means(self, reference: int, mean: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Features' weighted means inside and outside a neighbourhood, from their covariances."""
        shift, share = covariance / self.span[reference], self.share[reference]
        return mean + shift / share, mean - shift / (1 - share)


def log2_fold_change(inside: Floats, outside: Floats, values: ValueKind) -> Floats:
    """Of the means, with the logarithm undone first as scanpy does. NaN for scaled values."""
    if values == "scaled":
        return np.full(len(inside), np.nan)
    if values == "logged":
        inside, outside = np.expm1(inside), np.expm1(outside)
    # Holds the change of a feature that is absent on one side to about ten doublings.
    floor = 1e-3 * np.maximum(np.maximum(inside, outside), 1e-30)
    return np.log2(np.maximum(inside, floor) / np.maximum(outside, floor))
