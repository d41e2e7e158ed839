"""Two given sides as memberships of the analysed cells."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.kinds.contrast.spec import (
    MIN_CELLS,
    Side,
    names_cell,
    not_a_reference,
    overlap_error,
    require_cells,
    unknown_reference,
)
from semitones_engine.kinds.contrast.splits import TAKES_PART, apart, memberships
from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.tables.analysis import AnalysisTables

NAMES = ("a", "b")

_NOTABLE, _MOST, _NESTED = 0.2, 0.5, 0.8
"""Shares of the smaller side that the other holds too."""


@dataclass(frozen=True)
class Sides:
    members: Float32s
    """Analysed cells x the two sides, from 0 to 1."""
    references: list[int | None]
    """Each side's position among the references, if it is one."""
    inner: int | None
    """The side that gets the cells in both. With none, they are shared by membership."""
    warnings: list[Notice]


def find_sides(pipeline: Pipeline, given: list[Side]) -> Sides:
    """Neighbourhoods have soft edges, so some overlap is no error where a side is a reference."""
    references = [_position(pipeline, side) for side in given]
    members = np.column_stack(
        [_members(pipeline, *own) for own in zip(given, references, strict=True)]
    )
    for name, own in zip(NAMES, members.T, strict=True):
        require_cells(name, own >= TAKES_PART, "analysed cells")

    sizes = members.sum(axis=0, dtype=np.float64)
    shared, smaller = members.min(axis=1).sum(dtype=np.float64) / sizes.min(), int(sizes.argmin())
    how = f"{shared:.0%} of side `{NAMES[smaller]}` is in side `{NAMES[1 - smaller]}` too"
    inner = smaller if shared >= _NESTED else None
    if None in references:
        inner = references.index(None)
    n_own = np.count_nonzero(apart(inner, members) >= TAKES_PART, axis=0)
    if n_own.min() < MIN_CELLS or (None in references and shared > _MOST):
        raise overlap_error(how)
    outcome = "by their membership of each" if inner is None else f"for `{NAMES[inner]}` alone"
    notice = Notice(code="sides_overlap", detail=f"{how}. Those cells count {outcome}.")
    return Sides(members, references, inner, [notice] if shared >= _NOTABLE else [])


def _position(pipeline: Pipeline, side: Side) -> int | None:
    """A text is a cell's name before it is a number."""
    if side.reference is None:
        return None
    names = AnalysisTables(pipeline, "selection").reference_names.to_pylist()
    if side.reference in names:
        return int(names.index(side.reference))
    if names_cell(side.reference, pipeline.dataset):
        raise not_a_reference(str(side.reference))
    numbers = [str(number) for number in range(1, len(names) + 1)]
    if str(side.reference) not in numbers:
        raise unknown_reference(side.reference, len(names))
    return numbers.index(str(side.reference))


def _members(pipeline: Pipeline, side: Side, reference: int | None) -> Float32s:
    if (named := side.named_cells(pipeline.dataset)) is not None:
        return named[pipeline.prepared.cell_index].astype(np.float32)
    return memberships(pipeline.similarities[:, reference, None])[:, 0]
