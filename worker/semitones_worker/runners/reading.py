"""Jobs that parse what a client uploaded."""

from semitones_engine.readers import add_cell_table, ingest
from semitones_engine.spec.read_options import CellTableOptions, ReadOptions
from semitones_engine.spec.summary import DatasetSummary
from semitones_store.jobs import Outcome
from semitones_store.results.writing import write_results
from semitones_worker.runners.context import Context


def read_upload(context: Context) -> Outcome:
    upload = context.files.dataset_upload(context.dataset.id)
    ingest(
        {name: upload / str(i) for i, name in enumerate(context.job.inputs["files"])},
        context.output,
        options=ReadOptions.model_validate(context.job.inputs["options"]),
        limits=context.settings.limits,
        progress=context.progress,
    )
    return Outcome()


def read_cell_table(context: Context) -> Outcome:
    before = DatasetSummary.model_validate(context.dataset.summary)
    after = add_cell_table(
        context.files.arrays(context.dataset),
        context.files.job_upload(context.job) / "0",
        options=CellTableOptions.model_validate(context.job.inputs["options"]),
        limits=context.settings.limits,
    )
    write_results(context.output, {})
    return Outcome(warnings=[notice for notice in after.warnings if notice not in before.warnings])
