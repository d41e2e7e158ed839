"""Jobs that make a dataset, or read a table for one."""

from collections.abc import Mapping
from pathlib import Path

from semitones_engine.readers import ingest, ingest_datasets, stage_cell_table
from semitones_engine.readers.source import listing
from semitones_engine.spec.read_options import CellTableOptions, ReadOptions
from semitones_engine.spec.summary import Notice
from semitones_engine.storage import open_dataset
from semitones_engine.storage.dataset import Dataset
from semitones_store import imports
from semitones_store.errors import NotFoundError
from semitones_store.jobs import Outcome
from semitones_store.records import Document
from semitones_store.results.writing import write_results
from semitones_worker.runners.context import Context


def read_dataset(context: Context) -> Outcome:
    inputs = context.job.inputs
    options = ReadOptions.model_validate(inputs["options"])
    if "parts" in inputs:
        ingest_datasets(
            [(part["name"], _open_part(context, part)) for part in inputs["parts"]],
            context.output,
            options=options,
            limits=context.settings.limits,
            progress=context.progress,
        )
    elif "paths" in inputs:
        with imports.open_files(context.settings, context.job.owner, inputs["paths"]) as opened:
            detail = (
                "Links that lead out of the import folders, and special files, are not read: "
                f"{listing(opened.passed_over)}."
            )
            told = [Notice(code="links_ignored", detail=detail)] if opened.passed_over else []
            _ingest(context, opened.files, options, told)
    else:
        upload = context.files.dataset_upload(context.dataset.id)
        files = {name: upload / str(number) for number, name in enumerate(inputs["files"])}
        _ingest(context, files, options, [])
    return Outcome()


def _ingest(
    context: Context, files: Mapping[str, Path], options: ReadOptions, told: list[Notice]
) -> None:
    limits, progress = context.settings.limits, context.progress
    ingest(files, context.output, options=options, limits=limits, progress=progress, told=told)


def _open_part(context: Context, part: Document) -> Dataset:
    """Once mapped, its arrays outlive its deletion."""
    try:
        return open_dataset(context.files.root / part["folder"])
    except FileNotFoundError:
        raise NotFoundError(
            "dataset_not_found",
            f"The dataset {part['name']!r} was deleted before it was joined. Upload it again, and "
            "join anew.",
        ) from None


def read_cell_table(context: Context) -> Outcome:
    """The table joins the dataset only as the job is recorded to have succeeded."""
    table = stage_cell_table(
        open_dataset(context.files.arrays(context.dataset)),
        context.job.inputs.get("name", "table"),
        context.files.job_upload(context.job) / "0",
        context.files.staged_table(context.job),
        options=CellTableOptions.model_validate(context.job.inputs["options"]),
        limits=context.settings.limits,
    )
    write_results(context.output, {})
    return Outcome(warnings=table.warnings)
