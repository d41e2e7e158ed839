"""The distinct references as a tree."""

from typing import TYPE_CHECKING

from semitones_engine.spec.errors import OptionError
from semitones_service.views.job_view import JobView
from semitones_service.views.plots.drawing import PlotQuery, label, new_figure
from semitones_service.views.reference_tree import Node

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROW_INCHES = 0.22
_LEVEL_INCHES = 0.18
_INCHES = 9
_SIZE_AT, _MARKERS_AT = 4.2, 4.4
_MOST_NODES = 200
_MARKERS = 6


def populations(view: JobView, query: PlotQuery) -> "Figure":
    """The distinct references as a tree, with their sizes and top markers."""
    nodes = shown_nodes(view)
    figure, axes = new_figure(_INCHES, len(nodes) * ROW_INCHES, "")
    axes.set_position((0, 0, 1, 1))
    draw_tree(axes, view, nodes, inches=_INCHES)
    axes.text(0, -1.2, "Distinct references; a colour marks a population", color="grey")
    axes.text(_SIZE_AT, -1.2, "Cells", color="grey", ha="right")
    axes.text(_MARKERS_AT, -1.2, "Top markers", color="grey")
    for y, node in enumerate(nodes):
        markers = view.findings.top_markers(node.reference, _MARKERS)
        axes.text(_SIZE_AT, y, f"{node.size:,.0f}" if node.size else "", ha="right", va="center")
        axes.text(_MARKERS_AT, y, "  ".join(label(m["feature_name"]) for m in markers), va="center")
    return figure


def shown_nodes(view: JobView) -> list[Node]:
    view.results.table("references")  # refuses a job that has none
    nodes = view.findings.tree
    if len(nodes) > _MOST_NODES:
        raise OptionError(
            "plot_too_large",
            f"The job has {len(nodes):,} distinct references, and a plot holds {_MOST_NODES}.",
        )
    return nodes


def draw_tree(axes: "Axes", view: JobView, nodes: list[Node], *, inches: float) -> None:
    """A row for each node. The x axis is in inches."""
    axes.set(xlim=(0, inches), ylim=(len(nodes) - 0.5, -0.5))
    axes.set_axis_off()
    colours, latest_at = view.findings.population_colours, {}
    for y, node in enumerate(nodes):
        depth = len(node.ends)
        x, latest_at[depth] = (depth + 0.5) * _LEVEL_INCHES, y
        if depth:
            stem = x - _LEVEL_INCHES
            axes.plot([stem, stem, x], [latest_at[depth - 1], y, y], color="#aab4c2", lw=0.8)
        colour = colours.get(node.reference)
        axes.plot(x, y, "o", ms=6, mfc=colour or "white", mec=colour or "#aab4c2", zorder=3)
        axes.text(x + 0.1, y, label(f"{node.number} {node.name}"), va="center", size=8)
