"""Which files a job's record stands for, and whether they are whole."""

from pathlib import Path

from semitones_engine.storage import open_dataset
from semitones_store.errors import FILES_MISSING, files_missing
from semitones_store.files import Files, remove
from semitones_store.records import CELL_TABLE, EXPORT, INGEST, UNFINISHED, JobRecord
from semitones_store.results import Results

_DAMAGE = (OSError, ValueError, IndexError, EOFError)


def needed_folder(files: Files, job: JobRecord) -> Path | None:
    """Its output once it has succeeded, and until then any upload that it reads."""
    if job.kind == EXPORT or (job.error and job.error["code"] == FILES_MISSING):
        return None
    if job.status == "succeeded":
        return files.output(job)
    if job.kind == INGEST:  # a failed dataset keeps its upload
        return files.dataset_upload(job.dataset_id) if "files" in job.inputs else None
    return files.job_upload(job) if job.kind == CELL_TABLE and job.status in UNFINISHED else None


def is_whole(files: Files, job: JobRecord) -> bool:
    if (folder := needed_folder(files, job)) is None:
        return True
    if job.status == "succeeded":
        return _opens(job, folder)
    return _has_upload(job, folder) or output_in_place_of_upload(files, job) is not None


def output_in_place_of_upload(files: Files, job: JobRecord) -> Path | None:
    """An upload goes once it is read, which a database that was copied earlier cannot know."""
    upload = needed_folder(files, job)
    if job.status not in UNFINISHED or upload is None or _has_upload(job, upload):
        return None
    return next((output for output in files.outputs(job) if _opens(job, output)), None)


def adopt_output(files: Files, attempt: JobRecord) -> bool:
    """Make that output the attempt's own. Raises if there is neither it nor the upload."""
    if not is_whole(files, attempt):
        raise files_missing()
    if (found := output_in_place_of_upload(files, attempt)) and found != files.output(attempt):
        remove(files.output(attempt))
        found.rename(files.output(attempt))
    return found is not None


def _has_upload(job: JobRecord, folder: Path) -> bool:
    n_files = len(job.inputs["files"]) if job.kind == INGEST else 1
    return all((folder / str(number)).exists() for number in range(n_files))


def _opens(job: JobRecord, output: Path) -> bool:
    try:
        if job.kind != INGEST:
            Results(output).open_all()
            return True
        matrices = open_dataset(output).matrices.values()
        return all(
            len(matrix.entries.indptr) == matrix.features.num_rows + 1
            and matrix.entries.indptr[-1]
            == len(matrix.entries.indices)
            == len(matrix.entries.values)
            for matrix in matrices
        )
    except _DAMAGE:
        return False
