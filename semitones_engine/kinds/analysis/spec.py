"""A kind for each stage at which an analysis can stop."""

from semitones_engine.kinds.estimates import Estimate, estimate, scored_rows
from semitones_engine.kinds.kind import SECTIONS, JobKind
from semitones_engine.spec.options import STAGES, Options, Stage
from semitones_engine.spec.planning import plan, plan_embedding
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import DatasetSummary


class StageOptions(Options):
    """Runs the analysis up to the stage named by `kind`."""


def _until(last: Stage, *, unused: set[str]) -> JobKind[StageOptions]:
    def estimated(_: StageOptions, options: ResolvedOptions, summary: DatasetSummary) -> Estimate:
        n_rows = 0 if "scoring" in unused else scored_rows(options, summary)
        return estimate(options, summary, n_rows=n_rows)

    return JobKind(
        name=last,
        title="Analysis",
        options=StageOptions,
        run=f"semitones_engine.kinds.analysis.run:{last}",
        stages=(*STAGES[: STAGES.index(last) + 1], "tables"),
        estimate=estimated,
        plan=plan_embedding if last == "embedding" else plan,
        sections=SECTIONS - unused,
    )


EMBEDDING = _until("embedding", unused={"selection", "similarity", "scoring", "testing"})
SELECTION = _until("selection", unused={"scoring", "testing"})
SCORING = _until("scoring", unused={"testing"})
TESTING = _until("testing", unused=set())
