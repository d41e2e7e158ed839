"""The runner of every kind in the engine's registry."""

from semitones_engine.kinds import harness
from semitones_engine.kinds.registry import KINDS
from semitones_store.jobs import Outcome
from semitones_store.results.neighbourhoods import write_neighbourhoods
from semitones_worker.runners.context import Context


def run(context: Context) -> Outcome:
    kind = KINDS[context.job.kind]
    analysis = harness.run(
        kind.load(context.job.inputs),
        context.open_dataset(),
        cache=context.cache,
        progress=context.progress,
    )
    if analysis.similarities is not None:
        write_neighbourhoods(context.output, analysis.similarities)
    return context.save(
        analysis.tables,
        resolved=kind.fields(analysis.own, analysis.resolved),
        warnings=analysis.warnings,
        timings=analysis.timings,
    )
