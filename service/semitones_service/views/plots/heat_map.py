"""Top markers by references."""

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc
from pydantic import Field

from semitones_engine.spec.arrays import Float64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import MAX_REFERENCES
from semitones_service.views.job_view import JobView
from semitones_service.views.plots.drawing import PlotQuery, add_colour_bar, label, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_REFERENCES = 200
_MOST_FEATURES = 400
_SQUARE_INCHES = 0.17


class MarkersPlotQuery(PlotQuery):
    top: int = Field(default=2, ge=1, le=50)
    """Markers taken from each reference."""
    reference: list[str] = Field(default=[], max_length=MAX_REFERENCES)
    """Only these references, by cell name or number."""


def markers(view: JobView, query: MarkersPlotQuery) -> "Figure":
    """A heat map of the top markers' scores at each reference."""
    asked = [view.references[view.position_of(reference)] for reference in query.reference]
    references = list(dict.fromkeys(asked)) or view.references
    numbers = {reference: view.position_of(reference) + 1 for reference in references}
    names: dict[str, str] = {}
    for reference in islice(references, _MOST_REFERENCES + 1):
        names |= _top_markers(view, reference, query.top)
    if len(references) > _MOST_REFERENCES or len(names) > _MOST_FEATURES:
        raise OptionError(
            "plot_too_large",
            f"A plot holds {_MOST_REFERENCES} references and {_MOST_FEATURES} features at most. "
            "Lower `top`, or name some references with `reference`.",
        )
    if not names:
        return new_figure(5, 1, "No reference has an enriched marker")[0]

    scores = np.array([_scores(view, feature) for feature in names])
    scores = scores[:, [number - 1 for number in numbers.values()]]
    # Scores grow with a neighbourhood's size, and a rare population's would not show.
    scores /= np.maximum(np.abs(scores).max(axis=0), 1e-30)
    columns = _alike_together(scores)
    rows = np.argsort(scores[:, columns].argmax(axis=1), kind="stable")
    height, width = np.maximum(np.array(scores.shape) * _SQUARE_INCHES / 0.77, 2)
    figure, axes = new_figure(width, height, "Top markers by reference")
    mesh = axes.pcolormesh(scores[rows][:, columns], cmap="RdBu_r", vmin=-1, vmax=1)
    titles = [label(view.titles[number - 1]) for number in numbers.values()]
    axes.set_xticks(np.arange(len(columns)) + 0.5, np.take(titles, columns), rotation=90, size=7)
    features = [label(name) for name in names.values()]
    axes.set_yticks(np.arange(len(rows)) + 0.5, np.take(features, rows), size=8)
    axes.tick_params(length=0)
    axes.invert_yaxis()
    add_colour_bar(axes, mesh, "score / largest at the reference")
    return figure


def _top_markers(view: JobView, reference: str, top: int) -> dict[str, str]:
    """The ids and names of the best enriched markers."""
    table = view.results.table("markers")
    rows = view.results.index("markers").rows_of_reference(reference) or range(0)
    best = table.slice(rows.start, min(len(rows), top))
    best = best.filter(pc.greater(best["score"], 0))
    return dict(zip(best["feature"].to_pylist(), best["feature_name"].to_pylist(), strict=True))


def _scores(view: JobView, feature: str) -> list[float]:
    """At each reference, in their order."""
    found = view.results.table("scores").take(view.results.index("scores").rows_of_feature(feature))
    # One feature's id may be another's name.
    return [row["score"] for row in found.to_pylist() if row["feature"] == feature]


def _alike_together(scores: Float64s) -> list[int]:
    """A path through the columns that always goes on to the most alike."""
    unit = scores / np.maximum(np.linalg.norm(scores, axis=0), 1e-30)
    likeness = unit.T @ unit
    path = [0]
    while len(path) < len(likeness):
        likeness[:, path[-1]] = -np.inf
        path.append(int(likeness[path[-1]].argmax()))
    return path
