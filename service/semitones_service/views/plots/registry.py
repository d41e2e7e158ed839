"""The plots that a job offers. A new one is a module and a line here."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from semitones_service.views.job_view import JobView
from semitones_service.views.plots import comparison, dots, heat_map, maps, populations, trees

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plot = Callable[[JobView, Any], "Figure"]
"""`draw(view, query)`. The annotation of `query`, a `PlotQuery`, gives the route's parameters, and
the docstring its description."""

PLOTS: dict[str, Plot] = {
    "references": maps.references,
    "feature": maps.feature,
    "markers": heat_map.markers,
    "dots": dots.dots,
    "populations": populations.populations,
    "tree": trees.tree,
    "volcano": comparison.volcano,
    "changes": comparison.changes,
}
