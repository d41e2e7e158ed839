"""Plots of a comparison."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from semitones_engine.spec.arrays import Float64s
from semitones_service.views import palette
from semitones_service.views.changes import change_colouring, find_level, of_level
from semitones_service.views.job_view import JobView
from semitones_service.views.plots.drawing import PlotQuery, add_legend, label, new_figure
from semitones_service.views.plots.maps import MapQuery, draw_map

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_VECTOR_POINTS = 5000
_MOST_TRIED_FOR_NAMES = 200


class LevelQuery(PlotQuery):
    level: str | None = None
    """The condition that is set against the baseline. By default the first."""


class VolcanoQuery(LevelQuery):
    reference: str | None = None
    """By cell name or number. By default the one with the most significant changes."""
    top: int = Field(default=15, ge=0, le=100)
    """How many significant features are named, as far as there is room."""


class ChangesQuery(LevelQuery, MapQuery):
    feature: str | None = None
    """Its id or name. By default the map shows where neighbourhoods grow and shrink."""


def changes(view: JobView, query: ChangesQuery) -> "Figure":
    """The cells on the map, coloured by a comparison's change in abundance or in one feature."""
    return draw_map(view, query, change_colouring(view, feature=query.feature, level=query.level))


def volcano(view: JobView, query: VolcanoQuery) -> "Figure":
    """The size of each feature's change at one reference of a comparison, against its p-value."""
    level = find_level(view, query.level)
    position = view.position_of(query.reference or _most_changed(view, level))
    run = view.results.index("changes").rows_of_reference(view.references[position]) or range(0)
    rows = of_level(view.results.table("changes").slice(run.start, len(run)), level)
    title = f"{label(view.titles[position])}: {label(level)} against {_baseline(view)}"
    if not len(rows):
        return new_figure(6, 1, f"{title} was not tested")[0]

    x, y = np.asarray(rows["log2_fold_change"], np.float64), -np.log10(rows["p_value"])
    side = np.sign(x) * np.asarray(rows["significant"])
    figure, axes = new_figure(6.5, 5.5, title)
    entries: list[tuple[str, str]] = []
    for sign, words, colour in (
        (0, "not significant", palette.PLAIN),
        (-1, "down", palette.CHANGE[0]),
        (1, "up", palette.CHANGE[-1]),
    ):
        n = np.count_nonzero(shown := side == sign)
        axes.scatter(
            x[shown], y[shown], 10, colour, linewidths=0, rasterized=n > _MOST_VECTOR_POINTS
        )
        entries.insert(0, (f"{n:,} {words}", colour))
    add_legend(axes, entries)
    reach = 1.25 * max(np.abs(x).max(), 1)
    axes.set(xlim=(-reach, reach), ylim=(0, 1.06 * max(y.max(), 3)))
    axes.set(xlabel="log2 fold change", ylabel="-log10 p")
    _show_scales(axes)
    best = np.argsort(-y)[: min(np.count_nonzero(side), _MOST_TRIED_FOR_NAMES)]
    _name_points(axes, rows["feature_name"].take(best).to_pylist(), x[best], y[best], query.top)
    return figure


def _baseline(view: JobView) -> str:
    return label(str(view.resolved["baseline"]))


def _most_changed(view: JobView, level: str) -> str:
    table = view.results.table("changes").select(["reference", "level", "significant"])
    found = of_level(table.filter(table["significant"]), level)["reference"]
    tally = found.value_counts().to_pylist() or table["reference"][:1].value_counts().to_pylist()
    best = max(tally, key=lambda one: one["counts"], default={"values": view.references[0]})
    return str(best["values"])


def _show_scales(axes: "Axes") -> None:
    from matplotlib.ticker import AutoLocator

    axes.set_frame_on(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(AutoLocator())
    axes.yaxis.set_major_locator(AutoLocator())


def _name_points(axes: "Axes", names: list[str], x: Float64s, y: Float64s, most: int) -> None:
    """In order, each on its outer side, passing over a name that would cover an earlier one."""
    from matplotlib.transforms import Bbox

    taken: list[Bbox] = []
    for name, *place in zip(names, x, y, strict=True):
        if len(taken) == most:
            return
        offset, align = (4, "left") if place[0] > 0 else (-4, "right")
        text = axes.annotate(
            label(name), tuple(place), (offset, 0), textcoords="offset points",
            ha=align, va="center", size=8,
        )  # fmt: skip
        if (box := text.get_window_extent()).count_overlaps(taken):
            text.remove()
        else:
            taken.append(box)
