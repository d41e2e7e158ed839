"""The runner of every kind in the engine's registry."""

from time import perf_counter

from semitones_engine.kinds import harness
from semitones_engine.kinds.registry import KINDS
from semitones_store.jobs import Outcome
from semitones_store.results.writing import write_results
from semitones_worker.runners.context import Context


def run(context: Context) -> Outcome:
    kind = KINDS[context.job.kind]
    analysis = harness.run(
        kind.load(context.job.inputs),
        context.open_dataset(),
        cache=context.cache,
        progress=context.progress,
    )
    started = perf_counter()
    write_results(
        context.output, analysis.tables, arrays=analysis.arrays, similarities=analysis.similarities
    )
    fields = kind.fields(analysis.own, analysis.resolved)
    return Outcome(
        resolved={"kind": kind.name, "dataset": context.dataset.id, **fields},
        warnings=analysis.warnings,
        timings={**analysis.timings, "writing": perf_counter() - started},
    )
