"""The runner of every kind in the engine's registry."""

from time import perf_counter

from semitones_engine.kinds import harness
from semitones_engine.kinds.analysis.extension import Finished, extend
from semitones_engine.kinds.registry import KINDS
from semitones_engine.kinds.result import Analysis
from semitones_store.errors import NotFoundError
from semitones_store.jobs import Outcome
from semitones_store.results import Results
from semitones_store.results.writing import write_results
from semitones_worker.runners.context import Context


def run(context: Context) -> Outcome:
    kind = KINDS[context.job.kind]
    job = kind.load(context.job.inputs)
    analysis = _extended(context, job.options.selection.add) or harness.run(
        job, context.open_dataset(), cache=context.cache, progress=context.progress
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


def _extended(context: Context, cells: list[str]) -> Analysis | None:
    """The job in `from` with these references added, unless it has been deleted since."""
    if not (source := context.job.inputs.get("extends")):
        return None
    try:
        results = Results(context.files.root / source["folder"])
        tables = {name: results.table(name) for name in results.tables}
        earlier = Finished(source["resolved"], tables, results.neighbourhoods())
    except (FileNotFoundError, NotFoundError):
        return None
    if new := [cell for cell in cells if cell not in earlier.references]:
        dataset = context.open_dataset()
        return extend(earlier, new, dataset, cache=context.cache, progress=context.progress)
    return None
