"""An embedding with all that selection and similarity derive from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semitones_engine.runtime.parallel import by_rows
from semitones_engine.spec.arrays import Float32s, Floats, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.stages.embedding.graph import Graph


def unit(vectors: Floats) -> Float32s:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-30), np.float32)


@dataclass(frozen=True)
class Space:
    coordinates: Floats
    """Cells x dimensions, in their own units."""
    angular: bool
    """Whether cells are near by angle, as for components, whose length follows depth."""
    batch: Int64s | None
    """Each cell's batch. Cells of different batches are never neighbours."""
    build_graph: Callable[["Space"], Graph]

    @cached_property
    def points(self) -> Float32s:
        """The coordinates freed of origin and units, so that rescaling them changes nothing."""
        if self.angular:
            return by_rows(unit, self.coordinates)
        if not np.ptp(self.coordinates, axis=0).any():
            raise DataError(
                "flat_embedding",
                "All cells lie at one point of the embedding. Choose another `embedding.source`.",
            )
        centred = self.coordinates - self.coordinates.mean(axis=0, dtype=np.float64)
        return np.asarray(np.round(centred / np.abs(centred).max(), 9), np.float32)

    @cached_property
    def batches(self) -> list[Int64s]:
        """The cells of each batch."""
        if self.batch is None:
            return [np.arange(len(self.coordinates))]
        return np.split(
            np.argsort(self.batch, kind="stable"), np.cumsum(np.bincount(self.batch))[:-1]
        )

    @cached_property
    def graph(self) -> Graph:
        return self.build_graph(self)
