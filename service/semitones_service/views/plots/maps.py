"""Plots of the cells at their places."""

from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from semitones_engine.spec.arrays import Bools, Float32s, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_service.views.colour_query import ColourQuery, find_colouring, of_feature
from semitones_service.views.colouring import Colouring
from semitones_service.views.job_map import find_map
from semitones_service.views.job_view import JobView
from semitones_service.views.models import PlaceQuery
from semitones_service.views.plots.drawing import (
    PlotQuery,
    add_colour_bar,
    add_legend,
    label,
    new_figure,
)
from semitones_service.views.plots.pins import draw_pins

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INCHES = 7.5
_GRID = 500
"""Squares along each axis. Of many cells in one square, only the topmost is drawn."""
_MOST_VECTOR_POINTS = 20_000
_MOST_IN_LEGEND = 200

Pins = Literal["all", "distinct", "none"]
Position = Annotated[float, Field(ge=-1000, le=1000)]


class MapQuery(PlaceQuery, PlotQuery):
    eye: Annotated[list[Position] | None, Field(min_length=3, max_length=3)] = None
    """The x, y and z of the direction from which a 3-D map is seen. By default along z."""
    window: Annotated[list[Position] | None, Field(min_length=4, max_length=4)] = None
    """Only the part between this left, right, bottom and top. A whole map spans -0.5 to 0.5."""


class ReferencesPlotQuery(MapQuery, ColourQuery):
    pins: Pins = "all"
    """Which references are marked."""


class FeaturePlotQuery(MapQuery):
    feature: str = Field(examples=["CD79A"])
    """Its id or name."""


def references(view: JobView, query: ReferencesPlotQuery) -> "Figure":
    """The references on the map, with their numbers."""
    return draw_map(view, query, find_colouring(view, query), pins=query.pins)


def feature(view: JobView, query: FeaturePlotQuery) -> "Figure":
    """The cells on the map, coloured by one feature."""
    return draw_map(view, query, of_feature(view, query.feature))


def draw_map(
    view: JobView, query: MapQuery, colouring: Colouring, *, pins: Pins = "none"
) -> "Figure":
    found = find_map(view, query)
    points = _seen_from(query.eye, found.positions)
    inside = _inside(query.window, points)
    figure, axes = new_figure(_INCHES, _INCHES, label(colouring.title) or "References")
    axes.set_aspect("equal")
    axes.set_xlabel(label(found.name), loc="left", color="grey")
    _draw_cells(axes, points, np.flatnonzero(inside), colouring, spatial=found.spatial)
    if query.window:
        axes.set(xlim=query.window[:2], ylim=query.window[2:])
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    for slide in found.slides:
        place = _seen_from(query.eye, np.array([[slide.x, slide.y, 0]], np.float32))[0]
        axes.annotate(
            label(slide.name), tuple(place), (0, 4), textcoords="offset points", ha="center"
        )
    _explain(axes, colouring, np.isfinite(points[:, 0]))
    if pins != "none" and "references" in view.results.tables:
        rows = view.results.table("references").to_pylist()
        cells = {
            number: row["cell_index"]
            for number, row in enumerate(rows, start=1)
            if inside[row["cell_index"]] and (pins == "all" or row.get("same_as") is None)
        }
        draw_pins(axes, points[list(cells.values())], list(cells))
    return figure


def _seen_from(eye: list[float] | None, positions: Float32s) -> Float32s:
    """The parallel projection that keeps y upright."""
    if eye is None or positions.shape[1] == 2:
        return positions[:, :2]
    turn, tilt = np.arctan2(eye[0], eye[2]), np.arctan2(eye[1], np.hypot(eye[0], eye[2]))
    right = (np.cos(turn), 0, -np.sin(turn))
    up = (-np.sin(tilt) * np.sin(turn), np.cos(tilt), -np.sin(tilt) * np.cos(turn))
    return positions @ np.array([right, up], np.float32).T


def _inside(window: list[float] | None, points: Float32s) -> Bools:
    left, right, bottom, top = window or (-np.inf, np.inf, -np.inf, np.inf)
    if left >= right or bottom >= top:
        raise OptionError("invalid_request", "`window` is left, right, bottom and top, in order.")
    x, y = points.T
    return np.asarray((left <= x) & (x <= right) & (bottom <= y) & (y <= top))


def _draw_cells(
    axes: "Axes", points: Float32s, cells: Int64s, colouring: Colouring, *, spatial: bool
) -> None:
    from matplotlib.colors import to_rgba_array

    # Shuffled, so that within a layer no sample or group hides another.
    cells = np.random.default_rng(0).permutation(cells)
    layers = np.array(colouring.layers, np.uint8)[colouring.shades[cells]]
    cells = cells[np.argsort(layers, kind="stable")]
    many = len(cells) > _MOST_VECTOR_POINTS
    area = np.clip(_paper(points[cells], spatial=spatial) / max(len(cells), 1), 1.5, 200)
    if many:
        cells = cells[_topmost(points[cells])]
    colours = to_rgba_array(colouring.palette)[colouring.shades[cells]]
    x, y = points[cells].T
    axes.scatter(x, y, area, colours, linewidths=0, rasterized=many)


def _paper(points: Float32s, *, spatial: bool) -> float:
    """The square points that all dots share. A tissue's dots fill its outline."""
    if not spatial or not len(points):
        return 30_000
    short, long = np.sort(np.ptp(points, axis=0))
    return 70_000 * float(short / (long or 1))


def _topmost(points: Float32s) -> Int64s:
    """The last point in each square of the grid, in their order."""
    squares = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1) * (_GRID - 1)
    last = np.full((_GRID, _GRID), -1)
    np.maximum.at(last, tuple(squares.astype(np.intp).T), np.arange(len(points)))
    return np.sort(last[last >= 0])


def _explain(axes: "Axes", colouring: Colouring, drawn: Bools) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize

    names = [colouring.missing, *(colouring.groups or [])]
    sizes = np.bincount(colouring.shades[drawn], minlength=len(names))
    shades = [*range(1, min(len(names), _MOST_IN_LEGEND + 1)), 0]
    entries = [(names[shade], colouring.palette[shade]) for shade in shades if sizes[shade]]
    if scale := colouring.scale:
        ramp = ScalarMappable(Normalize(0, 1), ListedColormap(colouring.palette[1:]))
        bar = add_colour_bar(axes, ramp, scale.unit)
        bar.set_ticks([0, 1], labels=[scale.low_text, scale.high_text])
    if entries:
        add_legend(axes, entries, top=0.55 if scale else 1)
