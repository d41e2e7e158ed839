"""The samples of the analysed cells, and what each says of the neighbourhoods and their markers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Float64s, Int32s, Int64s
from semitones_engine.spec.samples import are_samples
from semitones_engine.stages.embedding.kmeans import group_sums
from semitones_engine.stages.matrix.cell_columns import groups_of
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.matrix.preparation import Prepared
from semitones_engine.stages.scoring import Membership

_DRAWN_ON, _TESTED = 1, 3
"""In cells' worth of membership."""
_TILE_BYTES = 2**19
_SUMS_PER_BLOCK = 2**21


def samples_in(prepared: Prepared, name: str) -> Int64s | None:
    """Each analysed cell's sample, unless the column has one value or nearly one for each cell."""
    column = prepared.cell_column(name)
    n_groups = len(pc.unique(column))
    return groups_of(column)[0] if are_samples(n_groups, len(column)) else None


@dataclass(frozen=True)
class Evidence:
    sample: Int64s
    similarities: Float32s
    means: Float32s
    """Samples x references: the mean similarity."""
    inside: Float64s
    """Samples x references: the sum of the membership."""

    @classmethod
    def of(cls, sample: Int64s, similarities: Float32s, membership: Membership) -> "Evidence":
        sums, sizes = group_sums(similarities, sample, sample.max() + 1)
        inside = np.maximum(sums - sizes[:, None] * membership.low, 0) / membership.span
        return cls(sample, similarities, (sums / sizes[:, None]).astype(np.float32), inside)

    def of_references(self) -> dict[str, NDArray[Any]]:
        largest = self.inside.max(axis=0) / np.maximum(self.inside.sum(axis=0), 1e-30)
        return {
            "n_samples": (self.inside > _DRAWN_ON - 1e-3).sum(axis=0, dtype=np.int32),
            "largest_sample_share": largest.astype(np.float32),
        }

    def of_markers(
        self, columns: Columns, references: Int64s, features: Int64s, positive: Bools
    ) -> dict[str, NDArray[Any]]:
        """For each marker, given by its reference, its position in `columns` and its direction.

        A sample is tested if it has cells inside and outside the neighbourhood. It agrees if, over
        its own cells, the feature covaries with the similarity in the marker's direction.
        """
        outside = np.bincount(self.sample)[:, None] - self.inside
        tested = np.minimum(self.inside, outside) >= _TESTED
        marking, place = np.unique(features, return_inverse=True)
        rows, entries = columns.index[marking], columns.entries
        similarities = np.ascontiguousarray(self.similarities)
        tile = max(_TILE_BYTES // similarities[0].nbytes, 1024)
        agreeing = np.zeros((len(marking), 2, tested.shape[1]), np.int32)

        def count(first: int, last: int) -> None:
            sums = np.zeros((last - first, *tested.shape), np.float32)
            _sum_by_sample(
                entries.indptr, entries.indices, entries.values, rows[first:last], self.sample,
                similarities, self.means, tile, sums,
            )  # fmt: skip
            agreeing[first:last, 0] = ((sums < 0) & tested).sum(axis=1)
            agreeing[first:last, 1] = ((sums > 0) & tested).sum(axis=1)

        run_blocks(count, len(marking), block=int(np.clip(_SUMS_PER_BLOCK // tested.size, 1, 512)))
        return {
            "samples_tested": tested.sum(axis=0, dtype=np.int32)[references],
            "samples_agreeing": agreeing[place, positive.astype(np.intp), references],
        }


@kernel
def _sum_by_sample(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    features: Int64s,
    sample: Int64s,
    similarities: Float32s,
    means: Float32s,
    tile: int,
    sums: Float32s,
) -> None:
    """Features x samples x references: the sum of value x (similarity - the sample's mean)."""
    cursors = indptr[features]
    # A tile of cells stays in the core's cache while all the features visit it.
    for tile_end in range(tile, len(sample) + tile, tile):
        for i, feature in enumerate(features):
            entry = cursors[i]
            while entry < indptr[feature + 1] and indices[entry] < tile_end:
                cell, value = indices[entry], values[entry]
                own = sample[cell]
                for reference in range(similarities.shape[1]):
                    centred = similarities[cell, reference] - means[own, reference]
                    sums[i, own, reference] += value * centred
                entry += 1
            cursors[i] = entry
