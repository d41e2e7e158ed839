from typing import Annotated, Literal

from pydantic import Field

from semitones_engine.kinds.estimates import Estimate, estimate, matrix_of, most_references
from semitones_engine.kinds.feature_sets.sets import OR_GMT, Sets, find_members
from semitones_engine.kinds.kind import JobKind
from semitones_engine.spec.errors import LimitError, OptionError
from semitones_engine.spec.options import Options
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage.dataset import Dataset

MAX_SETS = 20_000
MAX_SET_VALUES = 2 * 10**9
QUICK_SETS = 100

Combine = Literal["min", "max", "median", "product", "mean", "any"]


class FeatureSetOptions(Options):
    """Combines each set's features per cell, and scores and tests the result like a feature."""

    sets: Annotated[Sets, Field(max_length=MAX_SETS), OR_GMT] = Field(default={})
    """Each set's features by id or name, or the text of a GMT file."""
    combine: Combine = "min"
    """How a set's values in one cell become one. `any` is 1 if any feature is detected."""


def check_combining(
    n_sets: int, way: Combine, options: ResolvedOptions, summary: DatasetSummary
) -> None:
    """For `n_sets` that are combined at once, and may each have a value in every cell."""
    n_cells = summary.n_cells
    if way == "any" and matrix_of(options, summary).values == "scaled":
        raise OptionError(
            "invalid_option", "Scaled values hide what was detected, so `any` does not apply."
        )
    if n_sets * n_cells > MAX_SET_VALUES:
        raise LimitError(
            "too_many_sets",
            f"With {n_cells:,} cells a job combines at most {MAX_SET_VALUES // n_cells:,} sets at "
            f"once, not {n_sets:,}. Split `sets` over several jobs, or lower `top`.",
        )


def _check(own: FeatureSetOptions, options: ResolvedOptions, dataset: Dataset) -> None:
    check_combining(len(own.sets), own.combine, options, dataset.summary)
    find_members(own.sets, "sets", dataset, options.matrix)


def _estimate(
    own: FeatureSetOptions, options: ResolvedOptions, summary: DatasetSummary
) -> Estimate:
    n_rows = most_references(options, summary) * len(own.sets) + sum(map(len, own.sets.values()))
    return estimate(options, summary, n_rows=n_rows, quick=len(own.sets) <= QUICK_SETS)


FEATURE_SETS = JobKind(
    name="feature_sets",
    title="FeatureSet",
    options=FeatureSetOptions,
    run="semitones_engine.kinds.feature_sets.run:run",
    stages=("scoring", "testing", "tables"),
    estimate=_estimate,
    check=_check,
    example={"sets": {"cytotoxic": ["GNLY", "NKG7"]}, "combine": "min"},
)
