from math import comb

from pydantic import Field

from semitones_engine.kinds.estimates import Estimate, estimate, most_references
from semitones_engine.kinds.feature_sets.spec import Combine, check_combining
from semitones_engine.kinds.kind import JobKind
from semitones_engine.spec.options import Options
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage.dataset import Dataset

_QUICK_PAIRS = 20_000


class CoenrichmentOptions(Options):
    """For each reference, finds the tree of its markers that are enriched together."""

    top: int = Field(default=20, ge=2, le=100)
    """How many of each reference's positive markers are paired."""
    combine: Combine = "min"
    """How a pair's values in one cell become one."""


def _check(own: CoenrichmentOptions, options: ResolvedOptions, dataset: Dataset) -> None:
    check_combining(comb(own.top, 2), own.combine, options, dataset.summary)


def _estimate(
    own: CoenrichmentOptions, options: ResolvedOptions, summary: DatasetSummary
) -> Estimate:
    n_references = most_references(options, summary)
    quick = n_references * comb(own.top, 2) <= _QUICK_PAIRS
    return estimate(options, summary, n_rows=2 * n_references * own.top, quick=quick)


COENRICHMENT = JobKind(
    name="coenrichment",
    title="Coenrichment",
    options=CoenrichmentOptions,
    run="semitones_engine.kinds.coenrichment.run:run",
    stages=("testing", "pairs", "tables"),
    estimate=_estimate,
    check=_check,
)
