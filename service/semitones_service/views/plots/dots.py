"""A dot plot of the distinct references' markers."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from semitones_engine.spec.errors import OptionError
from semitones_service.views import palette
from semitones_service.views.dots import measure_dots
from semitones_service.views.job_view import JobView
from semitones_service.views.plots.drawing import PlotQuery, add_colour_bar, label, new_figure
from semitones_service.views.plots.populations import ROW_INCHES, draw_tree, shown_nodes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_FEATURES = 400
_COLUMN_INCHES = 0.19
_FULL_AREA = 110
_LETTER_INCHES = 0.075


class DotsPlotQuery(PlotQuery):
    top: int = Field(default=2, ge=1, le=50)
    """Markers taken from each distinct reference."""


def dots(view: JobView, query: DotsPlotQuery) -> "Figure":
    """A dot plot of the distinct references' top markers."""
    from matplotlib.colors import LinearSegmentedColormap

    nodes = shown_nodes(view)
    if len(nodes) * query.top > _MOST_FEATURES:
        raise OptionError(
            "plot_too_large", f"A plot holds {_MOST_FEATURES} features at most. Lower `top`."
        )
    found = measure_dots(view.findings, nodes, query.top)
    if not found.features:
        return new_figure(5, 1, "No reference has an enriched marker in the matrix")[0]

    width = max(len(found.features) * _COLUMN_INCHES, 2)
    figure, axes = new_figure(width, max(len(nodes) * ROW_INCHES, 3), "Top markers")
    axes.set_position((0, 0, 1, 1))
    y, x = np.indices(found.shares.shape).reshape(2, -1)
    colours = LinearSegmentedColormap.from_list("amount", palette.AMOUNT)
    areas = _FULL_AREA * found.shares.ravel()
    points = axes.scatter(x, y, areas, found.shades.ravel(), cmap=colours, vmin=0, vmax=1, lw=0)
    axes.set(xlim=(-0.7, len(found.features) - 0.3), ylim=(len(nodes) - 0.5, -0.5))
    axes.set_xticks(range(len(found.features)), map(label, found.features), rotation=90, size=8)
    axes.tick_params(length=0)
    axes.hlines(range(len(nodes)), *axes.get_xlim(), palette.GREY, linewidth=0.3, zorder=0)
    inches = 0.5 + _LETTER_INCHES * max(len(node.branches + label(node.name)) for node in nodes)
    draw_tree(axes.inset_axes((-inches / width, 0, inches / width, 1)), view, nodes, inches=inches)

    add_colour_bar(axes, points, "mean / the marker's highest")
    shares = (0.25, 0.5, 1)
    keys = [axes.scatter([], [], _FULL_AREA * share, color="grey", lw=0) for share in shares]
    axes.legend(
        keys,
        [f"{share:.0%}" for share in shares],
        title="Cells with it",
        loc="lower left",
        bbox_to_anchor=(1, 0),
        frameon=False,
    )
    return figure
