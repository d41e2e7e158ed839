from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from semitones_engine.spec.options import MAX_REFERENCES, Options


class PlaceQuery(Options):
    embedding: str | None = None
    """One of the dataset's. By default its first in 2-D or 3-D, or else its newest layout."""
    layout: str | None = None
    """The id of a `layout` job, in place of an embedding."""


class CoordinateQuery(PlaceQuery):
    dimensions: int = Field(default=2, ge=2, le=3)
    """How many of the embedding's first dimensions."""


class PlotQuery(Options):
    format: Literal["png", "svg"] = "png"


class MapQuery(PlaceQuery, PlotQuery):
    pass


class ReferencesPlotQuery(MapQuery):
    reference: str | None = None
    """Colour the cells by this reference's neighbourhood."""
    column: str | None = None
    """Colour the cells by this categorical column of the dataset."""


class FeaturePlotQuery(MapQuery):
    feature: str = Field(examples=["CD79A"])
    """Its id or name."""


class MarkersPlotQuery(PlotQuery):
    top: int = Field(default=2, ge=1, le=50)
    """Markers taken from each reference."""
    reference: list[str] = Field(default=[], max_length=MAX_REFERENCES)
    """Only these references, by cell name."""


class TreePlotQuery(PlotQuery):
    reference: str | None = None
    """By default the first that has a tree."""


class Groups(BaseModel):
    """A categorical value for each cell."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    levels: list[str] = Field(examples=[["B", "NK"]])
    """The distinct values, in natural order."""
    codes: list[int] = Field(examples=[[0, 0, 1, -1]])
    """Each cell's position in `levels`, or -1 if it has no value."""
