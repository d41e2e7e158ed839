"""The look that all plots share, and their encoding."""

import gc
import io
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from semitones_engine.spec.options import Options
from semitones_service.views.palette import INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.colorbar import Colorbar
    from matplotlib.figure import Figure

_LONGEST_LABEL = 40
_DOTS_PER_INCH = 160
_LEGEND_ROWS = 34
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs stays a name
    "svg.fonttype": "none",
    "svg.hashsalt": "semitones",  # the same plot gives the same bytes
    "text.color": INK,
    "font.size": 9,
    "axes.titlesize": 12,
    "axes.titlelocation": "left",
}

# Matplotlib's settings and fonts are shared by the whole process.
_drawing = threading.Lock()


class PlotQuery(Options):
    format: Literal["png", "svg"] = "png"


def render(draw: "Callable[[], Figure]", format_: str) -> bytes:
    from matplotlib import rc_context

    with _drawing, rc_context(_STYLE), io.BytesIO() as file:
        metadata = {"Date": None} if format_ == "svg" else None
        draw().savefig(
            file, format=format_, dpi=_DOTS_PER_INCH, bbox_inches="tight", metadata=metadata
        )
        gc.collect()  # a figure's pixels are held by cycles of references
        return file.getvalue()


def new_figure(width: float, height: float, title: str) -> "tuple[Figure, Axes]":
    """Sizes are in inches."""
    from matplotlib.figure import Figure

    figure = Figure((width, height))
    axes = figure.add_subplot(title=title, xticks=[], yticks=[], frame_on=False)
    return figure, axes


def add_colour_bar(axes: "Axes", colours: "ScalarMappable", unit: str) -> "Colorbar":
    """Three inches tall at most, beside the top right corner."""
    width, height = (side / axes.figure.dpi for side in axes.figure.bbox.size)
    share = min(0.5, 3 / height)
    place = axes.inset_axes((1 + 0.2 / width, 1 - share, 0.17 / width, share))
    bar = axes.figure.colorbar(colours, cax=place, label=unit)
    place.set_frame_on(False)
    return bar


def add_legend(axes: "Axes", entries: list[tuple[str, str]], *, top: float = 1) -> None:
    """A dot for each name and colour, to the right of the plot."""
    from matplotlib.lines import Line2D

    axes.legend(
        [Line2D([], [], marker="o", linestyle="", color=colour) for _, colour in entries],
        [label(name) for name, _ in entries],
        loc="upper left",
        bbox_to_anchor=(1, top),
        frameon=False,
        ncols=1 + (len(entries) - 1) // _LEGEND_ROWS,
    )


def label(name: str) -> str:
    """A user's text, cut to fit, and without the control characters that XML forbids."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"
