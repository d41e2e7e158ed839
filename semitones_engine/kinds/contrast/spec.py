from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, StrictInt, model_validator

from semitones_engine.kinds.estimates import (
    Estimate,
    estimate,
    matrix_of,
    most_references,
    scored_rows,
)
from semitones_engine.kinds.kind import JobKind
from semitones_engine.spec.arrays import Bools
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import Options
from semitones_engine.spec.planning import require_calibrated
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage.dataset import Dataset
from semitones_engine.storage.lookup import cells_where, find_cells

MIN_CELLS = 3
"""On each side."""


class Side(Options):
    """One of `reference`, `where` and `cells`."""

    reference: StrictInt | str | None = None
    """A reference's cell name, or its number from 1. The side is its neighbourhood."""
    where: Annotated[dict[str, list[bool | int | float | str]], Field(min_length=1)] | None = None
    """Cell column to values. The side is the cells that have one of them in every column."""
    cells: list[str] | None = None
    """Cells by name."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if [self.reference, self.where, self.cells].count(None) != 2:
            raise ValueError("a side takes exactly one of `reference`, `where` and `cells`")
        return self

    @property
    def title(self) -> str:
        if self.where is not None:
            return ", ".join(" or ".join(map(str, own)) for own in self.where.values())[:100]
        return f"reference {self.reference}" if self.cells is None else "chosen cells"

    def named_cells(self, dataset: Dataset) -> Bools | None:
        """Which of the dataset's cells it holds; None for a reference, whose edge is soft."""
        if self.where is not None:
            return cells_where(self.where, dataset)
        if self.cells is None:
            return None
        return np.isin(np.arange(dataset.cells.num_rows), find_cells(self.cells, dataset.cells))


class ContrastOptions(Options):
    """Finds what tells side `a` from side `b` or, with no sides, each reference from its parent."""

    a: Side | None = None
    """Positive markers are higher here."""
    b: Side | None = None

    @property
    def sides(self) -> dict[str, Side]:
        return {name: side for name, side in (("a", self.a), ("b", self.b)) if side is not None}


def require_cells(name: str, held: Bools, which: str = "cells") -> None:
    if (n_cells := np.count_nonzero(held)) < MIN_CELLS:
        raise OptionError(
            "empty_side",
            f"Side `{name}` has {n_cells or 'no'} {which}, and needs {MIN_CELLS} or more. Widen "
            "it, or check that `subset` leaves its cells in.",
        )


def overlap_error(how: str) -> OptionError:
    return OptionError(
        "overlapping_sides",
        f"The sides `a` and `b` overlap: {how}. Choose sides that hold different cells, or leave "
        "both out to set each reference against the rest of its parent.",
    )


def unknown_reference(given: int | str, n_references: int) -> OptionError:
    return OptionError(
        "unknown_reference",
        f"{str(given)[:100]!r} is neither the cell name nor the number of one of the "
        f"{n_references:,} references. Take one from the `references` table of the job in `from`, "
        "or make a cell a reference with `selection.add`.",
    )


def not_a_reference(cell: str) -> OptionError:
    return OptionError(
        "unknown_reference",
        f"The cell {cell[:100]!r} is not a reference. Make it one with `selection.add`, or give a "
        "reference's cell name as text or its number as an integer.",
    )


def names_cell(given: int | str, dataset: Dataset) -> bool:
    return isinstance(given, str) and dataset.cells["cell"].index(given).as_py() >= 0


def _check(own: ContrastOptions, options: ResolvedOptions, dataset: Dataset) -> None:
    require_calibrated(options.testing, "A contrast")
    if len(own.sides) == 1:
        raise OptionError(
            "invalid_option",
            "Give both sides, `a` and `b`, or neither to set each reference against its parent.",
        )
    held = []
    for name, side in own.sides.items():
        if (cells := side.named_cells(dataset)) is not None:
            require_cells(name, cells)
            held.append(cells)
        elif side.reference is not None:
            _check_reference(side.reference, most_references(options, dataset.summary), dataset)
    if len(held) == 2 and len(shared := np.flatnonzero(held[0] & held[1])):
        example = dataset.cells["cell"][int(shared[0])].as_py()
        raise overlap_error(f"both hold {len(shared):,} of the cells, such as {example!r}")
    if own.a is not None and own.a == own.b:
        raise overlap_error("they are the same reference")


def _check_reference(given: int | str, most: int, dataset: Dataset) -> None:
    """Which cells are references is known only once they are selected."""
    if not names_cell(given, dataset) and str(given) not in map(str, range(1, most + 1)):
        raise unknown_reference(given, most)


def _estimate(own: ContrastOptions, options: ResolvedOptions, summary: DatasetSummary) -> Estimate:
    if own.sides:
        return estimate(options, summary, n_rows=2 * matrix_of(options, summary).n_features)
    # The markers against all cells are held until those within the parents replace them.
    held = estimate(options, summary, n_rows=2 * scored_rows(options, summary))
    return replace(held, n_rows=summary.n_cells + scored_rows(options, summary))


CONTRAST = JobKind(
    name="contrast",
    title="Contrast",
    options=ContrastOptions,
    run="semitones_engine.kinds.contrast.run:run",
    stages=("selection", "testing", "tables"),
    estimate=_estimate,
    check=_check,
    example={"a": {"reference": 3}, "b": {"where": {"cell_type": ["NK"]}}},
)
