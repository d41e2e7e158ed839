from pydantic import BaseModel, ConfigDict, Field

from semitones_engine.spec.options import Options


class PlaceQuery(Options):
    embedding: str | None = None
    """One of the dataset's. By default its first in 2-D or 3-D, or else its newest layout."""
    layout: str | None = None
    """The id of a `layout` job, in place of an embedding."""


class CoordinateQuery(PlaceQuery):
    dimensions: int = Field(default=2, ge=2, le=3)
    """How many of the embedding's first dimensions."""


class Groups(BaseModel):
    """A categorical value for each cell."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    levels: list[str] = Field(examples=[["B", "NK"]])
    """The distinct values, in natural order."""
    codes: list[int] = Field(examples=[[0, 0, 1, -1]])
    """Each cell's position in `levels`, or -1 if it has no value."""
