from semitones_engine.kinds.estimates import estimate
from semitones_engine.kinds.kind import JobKind
from semitones_engine.spec.options import AnalysisOptions, Options
from semitones_engine.spec.planning import Shape, plan_embedding
from semitones_engine.spec.resolved import COMPUTED, ResolvedOptions
from semitones_engine.spec.summary import DatasetSummary


class LayoutOptions(Options):
    """Lays the cells out in two dimensions, for plots of a dataset that has no such embedding.

    `embedding` says whose neighbours are drawn; `auto` computes one, also for spatial data.
    """


def _plan(options: AnalysisOptions, summary: DatasetSummary, shape: Shape) -> ResolvedOptions:
    if options.embedding.source == "auto":
        computed = options.embedding.model_copy(update={"source": COMPUTED})
        options = options.model_copy(update={"embedding": computed})
    return plan_embedding(options, summary, shape)


LAYOUT = JobKind(
    name="layout",
    title="Layout",
    options=LayoutOptions,
    run="semitones_engine.kinds.layout.run:run",
    stages=("embedding", "layout"),
    estimate=lambda _, options, summary: estimate(options, summary),
    plan=_plan,
    sections=frozenset({"seed", "matrix", "subset", "embedding"}),
)
