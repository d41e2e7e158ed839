"""A map of the cells as SVG paths, of a size that does not grow with the cells."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_service.views.palette import GREY
from semitones_service.views.places import JobMap

MOST_GROUPS = 100
_SIDE = 1000
_MARGIN = 45
_TAG_SIZE = 28
_MOST_CELLS = 60_000
_FEWEST_OF_GROUP = 200
"""Thinning leaves a group so many cells, or all that it has."""
_LAYERS = 8
"""Groups take turns in so many layers, so that none hides the others."""


@dataclass(frozen=True)
class Group:
    name: str
    colour: str
    n_cells: int
    tag: str = ""
    """What is written on the map."""


@dataclass(frozen=True)
class Picture:
    box: str
    dot: float
    paths: list[tuple[str, str]]
    """Colours and their dots."""
    tags: list[tuple[str, list[int]]]
    n_drawn: int
    n_cells: int


def draw_map(found: JobMap, codes: Int32s, groups: list[Group]) -> Picture | None:
    """`codes` give each of the dataset's cells a position in `groups`, or -1."""
    cells = np.flatnonzero(np.isfinite(found.positions[:, 0]))
    if not len(cells):
        return None
    shades = np.where(codes[cells] < MOST_GROUPS, codes[cells] + 1, 0)
    random = np.random.default_rng(0)
    chances = np.maximum(_MOST_CELLS / len(cells), _FEWEST_OF_GROUP / np.bincount(shades)[shades])
    drawn = random.random(len(cells)) < chances
    points, shades = _on_paper(found.positions[cells[drawn], :2]), shades[drawn]

    colours = [GREY, *(group.colour for group in groups)]
    keys = np.where(shades, random.integers(_LAYERS, size=len(shades)) * len(colours) + shades, 0)
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    paths = [
        (colours[shades[part[0]]], "".join(f"M{x} {y}h0" for x, y in points[part].tolist()))
        for part in np.split(order, starts[1:])
    ]
    tags = [
        (slide.name, _on_paper(np.array([slide.x, slide.y + 0.025])).tolist())
        for slide in found.slides
    ]
    if not found.spatial:  # In a tissue, a population may be strewn everywhere.
        tagged = [shade for shade in np.unique(shades) if shade and groups[shade - 1].tag]
        tags += [(groups[s - 1].tag, _middle(points[shades == s]).tolist()) for s in tagged]

    low, size = points.min(axis=0), np.ptp(points, axis=0)
    spacing = np.sqrt(max(size.prod(), _SIDE**2 / 10) / len(points))
    dot = np.clip(spacing * (0.7 if found.spatial else 0.4), 2.5, 45)
    box = " ".join(map(str, [*(low - _MARGIN), *(size + 2 * _MARGIN)]))
    return Picture(
        box, round(float(dot), 1), paths, tags[: 2 * MOST_GROUPS], len(points), len(cells)
    )


def _on_paper(positions: Float32s) -> Int64s:
    return np.asarray(np.rint((positions * [1, -1] + 0.5) * _SIDE), np.int64)


def _middle(points: Int64s) -> Int64s:
    """The point nearest to the median, which may lie between islands; or above a tiny group."""
    distances = np.abs(points - np.median(points, axis=0)).sum(axis=1)
    is_tiny = np.median(distances) < _TAG_SIZE
    return np.asarray(points[distances.argmin()] - [0, _TAG_SIZE * is_tiny])
