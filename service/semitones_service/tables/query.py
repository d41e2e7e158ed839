from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from semitones_service.tables.formats import FORMATS

_MAX_ROWS = 2**40


class TableQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    format: str = Field(default="", json_schema_extra={"enum": ["", *FORMATS]})
    """By default it follows `Accept`, else JSON. It also takes each extension of the route that
    downloads this table, which a generated client uses for files."""
    reference: list[str] = []
    """Only these references, by cell name or number."""
    feature: list[str] = []
    """Only these features, by id or name. It narrows what `top` left."""
    level: list[str] = []
    """Only these conditions of a comparison."""
    top: int | None = Field(default=None, ge=1, le=_MAX_ROWS)
    """The best rows of each reference, among those that pass `max_q` and `direction`. Of the table
    `features`, the best over all references."""
    direction: Literal["positive", "negative", "both"] | None = None
    """Only features present in, or absent from, the neighbourhood. By default `positive` in BED and
    GMT, which cannot show the sign, and otherwise `both`."""
    max_q: float | None = Field(default=None, ge=0, le=1)
    """Only rows whose `q_value` is at most this."""
    columns: list[str] = []
    """Only these columns, in this order. Repeat it, or separate names with commas."""
    peak_base: int = Field(default=0, ge=0, le=1)
    """For BED: 1 if the peaks are named by 1-based coordinates, so that starts move down by one."""
    contigs: Literal["all", "chromosomes"] = "all"
    """For BED: `chromosomes` leaves out chrM and unplaced or alternative contigs, for GREAT."""
    limit: int | None = Field(default=None, ge=1, le=_MAX_ROWS)
    """Rows to return. By default 1,000 in JSON, and all in other formats."""
    offset: int = Field(default=0, ge=0, le=_MAX_ROWS)
    """Matching rows to skip."""
