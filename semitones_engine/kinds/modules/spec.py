from dataclasses import replace

from pydantic import Field

from semitones_engine.kinds.estimates import Estimate, estimate, matrix_of
from semitones_engine.kinds.kind import JobKind
from semitones_engine.spec.options import Options
from semitones_engine.spec.planning import require_calibrated
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import DatasetSummary

ACTIVITIES = "activities"
"""The result's array of analysed cells x modules, in the order of the `modules` table."""
MAX_MODULES = 100

_BYTES_PER_ACTIVITY = 16


class ModuleOptions(Options):
    """Groups the features that share a pattern, and gives each group an activity in each cell."""

    min_features: int = Field(default=5, ge=4, le=10_000)
    """The fewest features of a module."""
    max_correlation: float = Field(default=0.8, ge=0.1, le=0.95)
    """Modules whose patterns correlate more are merged. Lower it for fewer and broader ones."""


def _estimate(_: ModuleOptions, options: ResolvedOptions, summary: DatasetSummary) -> Estimate:
    base = estimate(options, summary, n_rows=matrix_of(options, summary).n_features + MAX_MODULES)
    activities = summary.n_cells * MAX_MODULES * _BYTES_PER_ACTIVITY
    return replace(base, memory_bytes=base.memory_bytes + activities)


MODULES = JobKind(
    name="modules",
    title="Modules",
    options=ModuleOptions,
    run="semitones_engine.kinds.modules.run:run",
    stages=("testing", "modules", "tables"),
    estimate=_estimate,
    check=lambda _, options, __: require_calibrated(options.testing, "Finding modules"),
)
