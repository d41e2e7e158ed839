"""What a comparison takes beside the options of an analysis. Light to import."""

from pydantic import Field

from semitones_engine.spec.options import Columns, Options

MOST_BYTES_OF_SUMS = 2**29
"""Held at a time. More samples or references than fit take several passes over the matrix."""


class ComparisonOptions(Options):
    """For each neighbourhood, finds the features that change between conditions, and whether it
    grows or shrinks. Samples are the replicates."""

    condition: str | None = None
    """The cell column that holds the condition, such as the treatment. It is needed, unless `from`
    names a comparison."""
    baseline: bool | int | float | str = "auto"
    """The condition that each other one is set against. `auto` takes one named like a control."""
    sample: str = "auto"
    """The cell column that tells the replicates apart; by default that of `embedding.batch`. If its
    values hold several conditions each, as donors may, the comparison is paired."""
    adjust_for: Columns = Field(default=[])
    """Cell columns with one value per sample, such as the donor of a paired design, sex or age."""
    min_sample_cells: float = Field(default=3, ge=1, le=10**9)
    """A sample with fewer cells in a neighbourhood is left out of its features' tests."""
