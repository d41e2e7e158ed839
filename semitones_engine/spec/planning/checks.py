"""The limits of an analysis, and the errors for options that do not fit a dataset."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from semitones_engine.spec.errors import DataError, OptionError
from semitones_engine.spec.options import MAX_REFERENCES, TestingOptions
from semitones_engine.spec.summary import (
    ColumnSummary,
    DatasetSummary,
    EmbeddingSummary,
    MatrixSummary,
)

MIN_CELLS = 10
MAX_LEVELS = 2000

Named = TypeVar("Named", MatrixSummary, EmbeddingSummary, ColumnSummary)


def find(name: str, among: Sequence[Named], what: str) -> Named:
    """The summary with this name, or an error that lists the names there are."""
    for item in among:
        if item.name == name:
            return item
    raise unknown(what, name, (item.name for item in among))


def unknown(what: str, name: object, known: Iterable[object]) -> OptionError:
    names = [repr(name) for name in known]
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return OptionError(
        f"unknown_{what.replace(' ', '_')}",
        f"The dataset has no {what} {name!r}. It has: {listed or 'none'}.",
    )


def unfit(detail: str) -> OptionError:
    return OptionError("invalid_option", detail)


def require_cells(n_cells: int, *causes: str) -> None:
    if n_cells < MIN_CELLS:
        detail = f"An analysis needs at least {MIN_CELLS} cells; there are {n_cells}."
        raise DataError("too_few_cells", " ".join([detail, *causes]))


def require_references(n_references: int, n_cells: int) -> None:
    if n_references > n_cells:
        raise unfit(f"{n_references} references cannot be chosen from {n_cells} cells.")
    if n_references > MAX_REFERENCES:
        raise unfit(f"That makes {n_references} references; the limit is {MAX_REFERENCES}.")


def require_groups(n_groups: int, what: str) -> None:
    if n_groups > MAX_LEVELS:
        raise unfit(f"{what} splits the cells into {n_groups} groups; the limit is {MAX_LEVELS}.")


def require_grouping(name: str, summary: DatasetSummary) -> None:
    require_groups(
        find(name, summary.cell_columns, "cell column").n_levels or 0, f"Column {name!r}"
    )


def require_calibrated(testing: TestingOptions, what: str) -> None:
    if testing.null != "calibrated":
        raise unfit(f"{what} needs the calibrated test. Set `testing.null` to `calibrated`.")
