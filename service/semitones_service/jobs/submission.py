"""From a request to a queued job."""

from typing import Any

from semitones_engine.kinds.kind import Job
from semitones_engine.kinds.registry import KINDS
from semitones_engine.spec.errors import OptionError
from semitones_engine.storage.dataset import Dataset
from semitones_service.idempotency import fingerprint
from semitones_service.jobs.requests import JobRequest
from semitones_service.results.source import metadata_of
from semitones_service.webhooks import allowed_url
from semitones_store import datasets, jobs, quotas
from semitones_store.records import DatasetRecord, JobRecord
from semitones_store.store import Store
from semitones_store.tracking import Tracking, find_repeat

_ADDED = {"selection": {"add"}}


def submit(store: Store, owner: str, body: JobRequest, idempotency_key: str | None) -> JobRecord:
    sent = body.model_dump(mode="json", by_alias=True, exclude_unset=True)
    tracking = Tracking(body.labels, sent.get("webhook"), idempotency_key, fingerprint(sent))
    if repeat := find_repeat(store, JobRecord, owner, tracking):
        return repeat  # even if the request would no longer pass
    if tracking.webhook:
        allowed_url(tracking.webhook, store.settings)
    asked, dataset, data = _asked_of(store, owner, body)
    estimate = asked.estimate(data)
    job = jobs.draft(
        dataset,
        body.kind,
        request=sent,
        inputs=asked.dump(),
        quick=estimate.quick,
        n_bytes=quotas.result_bytes(store.settings, estimate.n_rows),
        memory_bytes=estimate.memory_bytes,
        tracking=tracking,
    )
    if body.from_ is not None:
        source = jobs.get(store, owner, body.from_)
        job.reference_names = source.reference_names
        if _only_adds(asked, source):
            folder = store.files.relative_output(source)
            job.inputs |= {"extends": {"folder": folder, **metadata_of(source)}}
    return jobs.submit(store, job)


def _only_adds(asked: Job[Any], source: JobRecord) -> bool:
    """Whether this asks for the calibrated test of `source` again, at more references."""
    if not asked.kind.name == source.kind == "testing":
        return False
    before, now = asked.kind.load(source.inputs).options, asked.options
    return (
        before.selection.add != now.selection.add
        and before.model_dump(exclude=_ADDED) == now.model_dump(exclude=_ADDED)
        and metadata_of(source)["resolved"]["testing"]["null"] == "calibrated"
    )


def plan(store: Store, owner: str, body: JobRequest) -> dict[str, Any]:
    """The settings that the request would run with, as far as they are known beforehand."""
    asked, _, data = _asked_of(store, owner, body)
    return asked.kind.fields(asked.settled(data).own, asked.checked(data))


def _asked_of(
    store: Store, owner: str, body: JobRequest
) -> tuple[Job[Any], DatasetRecord, Dataset]:
    dataset_id, earlier = body.dataset, None
    if body.from_ is not None:
        source = jobs.get_succeeded(store, owner, body.from_)
        dataset_id = source.dataset_id if dataset_id is None else dataset_id
        earlier = KINDS[source.kind].load(source.inputs) if source.kind in KINDS else None
    assert dataset_id is not None
    dataset = datasets.find_ready(store, owner, dataset_id)
    if body.from_ is not None and source.dataset_id != dataset.id:
        raise OptionError(
            "dataset_mismatch",
            f"The job in `from` ran on dataset {source.dataset_id}. Leave `dataset` out, or post "
            "that job's `resolved` with the other dataset's id.",
        )
    data = store.dataset(dataset)
    if earlier and earlier.kind.name != body.kind:
        # What only the earlier kind knows to choose, such as a comparison's batch, must carry over.
        earlier = earlier.settled(data)
    asked = body.job().following(earlier, data.summary) if earlier else body.job()
    return asked, dataset, data
