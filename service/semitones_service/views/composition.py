"""What a neighbourhood is made of."""

import numpy as np
from pydantic import BaseModel, Field

from semitones_service.views.colour_query import ColumnQuery, of_column
from semitones_service.views.job_view import JobView

_BINS = 4


class CompositionQuery(ColumnQuery):
    reference: str
    """Its cell name or number."""
    column: str


class Part(BaseModel):
    value: str
    colour: str = Field(description="As on the map.")
    share: float = Field(description="Of the neighbourhood's membership.")
    share_of_all: float = Field(description="Of all analysed cells.")


def composition(view: JobView, query: CompositionQuery) -> list[Part]:
    """Groups come largest first. Numbers are cut into equal ranges, in their order."""
    colouring = of_column(view, query.column, query.of)
    shades = colouring.shades[view.analysed].astype(np.intp)
    names, colours = colouring.groups or [], colouring.palette[1:]
    if scale := colouring.scale:
        names = scale.ranges(_BINS)
        shades = np.where(shades, 1 + (shades - 1) * _BINS // len(colours), 0)
        colours = colours[len(colours) // (2 * _BINS) :: len(colours) // _BINS]
    membership = view.similarities(query.reference)[view.analysed]
    shares = np.bincount(shades, membership, len(names) + 1) / (membership.sum() or 1)
    overall = np.bincount(shades, minlength=len(names) + 1) / len(shades)
    groups = zip([colouring.missing, *names], [colouring.palette[0], *colours], strict=True)
    parts = [
        Part(value=name, colour=colour, share=share, share_of_all=of_all)
        for (name, colour), share, of_all in zip(groups, shares, overall, strict=True)
        if of_all
    ]
    return parts if scale else sorted(parts, key=lambda part: -part.share)
