"""Cells' places, and their arrangement as a map. It needs no store, so the command line uses it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from semitones_engine.spec.arrays import Bools, Float32s, Int32s, Int64s
from semitones_engine.spec.summary import EmbeddingSummary
from semitones_engine.storage.dataset import Dataset
from semitones_service.views.columns import groups_in

MOST_DIMENSIONS = 3
_GAP = 0.15
"""Between slides, as a share of the largest one's longer side. Their names are written in it."""


class Slide(BaseModel):
    name: str
    x: float = Field(description="The middle of its upper edge.")
    y: float


@dataclass(frozen=True)
class JobMap:
    name: str
    positions: Float32s
    """Cells x 2 or 3, centred, with y upwards and a longest side of 1. NaN is not drawn."""
    spatial: bool
    slides: list[Slide]


@dataclass(frozen=True)
class Places:
    name: str
    coordinates: Float32s
    """Cells x dimensions. A cell without coordinates has NaN."""
    spatial: bool = False

    @classmethod
    def of_embedding(cls, dataset: Dataset, embedding: EmbeddingSummary, dimensions: int) -> Self:
        coordinates = dataset.embeddings[embedding.name][:, :dimensions].astype(np.float32)
        return cls(embedding.name, coordinates, embedding.spatial)

    @classmethod
    def of_layout(cls, cells: pa.Table) -> Self:
        return cls("layout", np.column_stack([cells[axis].to_numpy() for axis in "xy"]))


def drawable_among(
    embeddings: list[EmbeddingSummary], resolved: Mapping[str, Any] | None
) -> list[EmbeddingSummary]:
    """Those in 2-D or 3-D. The one in which a job found its neighbours comes first."""
    source = (resolved or {}).get("embedding", {}).get("source")
    drawable = [each for each in embeddings if 2 <= each.dimensions <= MOST_DIMENSIONS]
    return sorted(drawable, key=lambda embedding: embedding.name != source)


def arrange(
    places: Places, analysed: Int64s, cells: pa.Table, resolved: Mapping[str, Any]
) -> JobMap:
    """The `analysed` rows of the dataset's `cells`, with each slide in a place of its own."""
    embedding = resolved.get("embedding", {})
    positions = np.full(places.coordinates.shape, np.nan, np.float32)
    positions[analysed] = places.coordinates[analysed]
    drawn = np.asarray(np.isfinite(positions).all(axis=1))
    positions[~drawn] = np.nan
    if not drawn.any():
        return JobMap(places.name, positions, places.spatial, [])

    tops: dict[str, Float32s] = {}
    if places.spatial:
        positions[:, 1] *= -1  # positions count pixels down from an image's top
        if embedding.get("batch") in cells.column_names:
            names, codes = groups_in(cells, embedding["batch"])
            tops = _set_side_by_side(positions, names, codes, drawn)
    low, high = (extreme(positions.T.copy(), axis=1) for extreme in (np.nanmin, np.nanmax))
    middle, longest = (low + high) / 2, (high - low).max() or 1
    corners = {name: (top - middle[:2]) / longest for name, top in tops.items()}
    slides = [Slide(name=name, x=x, y=y) for name, (x, y) in corners.items()]
    return JobMap(places.name, (positions - middle) / longest, places.spatial, slides)


def _set_side_by_side(
    positions: Float32s, names: list[str], codes: Int32s, drawn: Bools
) -> dict[str, Float32s]:
    """Moves each slide to a square of a grid, all at one scale. Gives the middle of their tops."""
    cells = np.flatnonzero(drawn)
    cells = cells[np.argsort(codes[cells], kind="stable")]
    present, starts = np.unique(codes[cells], return_index=True)
    if len(present) < 2:
        return {}
    flat = positions[cells, :2]
    low, high = np.minimum.reduceat(flat, starts), np.maximum.reduceat(flat, starts)
    largest = (high - low).max(axis=0)
    step = largest + (_GAP * largest.max() or 1)
    n_columns = int(np.clip(np.ceil(np.sqrt(len(present) * step[1] / step[0])), 1, len(present)))
    rows, columns = np.divmod(np.arange(len(present)), n_columns)
    tops = (np.column_stack([columns, -rows]) * step).astype(np.float32)
    own_tops = np.column_stack([(low[:, 0] + high[:, 0]) / 2, high[:, 1]])
    positions[cells, :2] += np.repeat(tops - own_tops, np.diff([*starts, len(cells)]), axis=0)
    return {[*names, "no value"][code]: top for code, top in zip(present, tops, strict=True)}
