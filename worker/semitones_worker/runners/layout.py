"""Jobs that lay the cells out in two dimensions."""

from time import perf_counter

from semitones_engine.stages.layout import lay_out
from semitones_engine.tables.cells import cells_table
from semitones_store.jobs import Outcome
from semitones_worker.runners.analysis import analyse_job
from semitones_worker.runners.context import Context

_FIELDS = {"seed", "matrix", "subset", "embedding"}


def run(context: Context) -> Outcome:
    analysis = analyse_job(
        context, "embedding", lambda stage, done: context.progress(stage, done / 2)
    )
    pipeline, started = analysis.pipeline, perf_counter()
    x, y = lay_out(
        pipeline.space,
        seed=analysis.resolved.seed,
        progress=lambda stage, done: context.progress(stage, (1 + done) / 2),
    ).T
    cells = cells_table(pipeline.dataset.cells, pipeline.prepared.cell_index, {"x": x, "y": y})
    return context.save(
        {"cells": cells},
        resolved=analysis.resolved.model_dump(mode="json", include=_FIELDS),
        warnings=analysis.warnings,
        timings=analysis.timings | {"layout": perf_counter() - started},
    )
