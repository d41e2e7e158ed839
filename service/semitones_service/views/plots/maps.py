"""Plots of the cells at their places."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_service.views.columns import groups_in
from semitones_service.views.coordinates import Places, find_places
from semitones_service.views.job_view import DETECTED, JobView
from semitones_service.views.models import FeaturePlotQuery, ReferencesPlotQuery
from semitones_service.views.plots.drawing import INK, add_colour_bar, label, new_figure

_GREY = "#d5dae1"
_RAMP = LinearSegmentedColormap.from_list(
    "value", [_GREY, "#f6b26b", "#e4572e", "#a4133c", "#3c0a45"]
)
_PALETTE = [
    colormaps[name](i) for name in ("tab20", "tab20b") for i in [*range(0, 20, 2), *range(1, 20, 2)]
]
_GRID = 500
"""Squares along each axis. Of many cells in one square, only the topmost is drawn."""
_MOST_VECTOR_POINTS = 20_000
_MOST_NUMBERED = 200
_TAG = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}


def references(view: JobView, query: ReferencesPlotQuery) -> Figure:
    rows = view.results.table("references")["cell_index"].to_numpy()
    places = find_places(view.store, view.record, query)
    if query.reference is not None and query.column is not None:
        raise OptionError("invalid_request", "Give `reference` or `column`, not both.")
    figure, axes = _new_map(places, f"{len(rows)} references")
    if query.reference is not None:
        number = view.position_of(query.reference) + 1
        axes.set_title(f"Neighbourhood of reference {number} ({label(query.reference)})")
        _draw_values(axes, places, view.similarities(query.reference), "similarity", top=1)
    elif query.column is not None:
        _draw_groups(axes, places, view.analysed, *groups_in(view.dataset.cells, query.column))
    else:
        _draw_cells(axes, places, view.analysed, color="#b4c0cf")
    at = places.coordinates[rows]
    axes.scatter(at[:, 0], at[:, 1], s=22, facecolors="none", edgecolors=INK, linewidths=0.7)
    for number, (x, y) in enumerate(at if len(rows) <= _MOST_NUMBERED else [], start=1):
        axes.annotate(str(number), (x, y), (3, 3), textcoords="offset points", size=6.5, bbox=_TAG)
    return figure


def feature(view: JobView, query: FeaturePlotQuery) -> Figure:
    found = view.feature(query.feature)
    places = find_places(view.store, view.record, query)
    figure, axes = _new_map(places, label(found.name))
    if found.unit == DETECTED:
        cells = view.analysed[np.argsort(found.values[view.analysed])]
        _draw_cells(axes, places, cells, found.values, cmap=_RAMP, vmin=0, vmax=4 / 3)
        _add_legend(axes, {"detected": _RAMP(0.75), "not detected": _GREY})
    else:
        # A few extreme cells would leave all others pale.
        positive = found.values[np.isfinite(found.values) & (found.values > 0)]
        top = float(np.quantile(positive, 0.99)) if len(positive) else 1
        _draw_values(axes, places, found.values, found.unit, top=top)
    return figure


def _new_map(places: Places, title: str) -> tuple[Figure, Axes]:
    figure, axes = new_figure(7.5, 7.5, title)
    axes.set_aspect("equal")
    axes.set_xlabel(label(places.name), loc="left", color="grey")
    if places.spatial:
        axes.invert_yaxis()  # positions count pixels down from an image's top
    return figure, axes


def _draw_values(axes: Axes, places: Places, values: Float32s, unit: str, *, top: float) -> None:
    cells = np.flatnonzero(np.isfinite(values))
    cells = cells[np.argsort(values[cells], kind="stable")]
    low = min(np.quantile(values[cells], 0.01), top) if len(cells) else 0
    points = _draw_cells(axes, places, cells, values, cmap=_RAMP, vmin=low, vmax=top)
    add_colour_bar(axes, points, unit)


def _draw_groups(
    axes: Axes, places: Places, cells: Int64s, levels: list[str], codes: Int32s
) -> None:
    if len(levels) > len(_PALETTE):
        raise OptionError(
            "too_many_groups", f"A plot can tell {len(_PALETTE)} groups apart, not {len(levels)}."
        )
    colours = np.array([*_PALETTE[: len(levels)], _RAMP(0)], np.float32)
    _draw_cells(axes, places, np.random.default_rng(0).permutation(cells), colours[codes])
    _add_legend(axes, dict(zip(levels, _PALETTE, strict=False)))


def _draw_cells(
    axes: Axes, places: Places, cells: Int64s, colours: Float32s | None = None, **style: Any
) -> PathCollection:
    """Later cells lie on top."""
    cells = cells[np.isfinite(places.coordinates[cells]).all(axis=1)]
    many = len(cells) > _MOST_VECTOR_POINTS
    area = np.clip((90_000 if places.spatial else 30_000) / max(len(cells), 1), 1.5, 200)
    if many:
        cells = cells[_topmost(places.coordinates[cells])]
    shades = None if colours is None else colours[cells]
    x, y = places.coordinates[cells].T
    return axes.scatter(x, y, area, shades, linewidths=0, rasterized=many, **style)


def _topmost(points: Float32s) -> Int64s:
    """The last point in each square of the grid, in their order."""
    squares = (points - points.min(axis=0)) / (np.ptp(points) or 1) * (_GRID - 1)
    last = np.full((_GRID, _GRID), -1)
    np.maximum.at(last, tuple(squares.astype(np.intp).T), np.arange(len(points)))
    return np.sort(last[last >= 0])


def _add_legend(axes: Axes, colours: dict[str, Any]) -> None:
    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours.values()]
    axes.legend(dots, map(label, colours), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
