"""Expiry, leftovers and the stage cache."""

import os
from datetime import timedelta

import pytest
from sqlalchemy import update

from semitones_store import expiry, jobs, leftovers, resumable
from semitones_store.records import JobRecord, LeftoverRecord, UploadRecord, now


@pytest.fixture
def dataset(new_dataset):
    return new_dataset("owner")


def configure(store, **settings):
    store.settings = store.settings.model_copy(update=settings)


def backdate(store, column, *conditions):
    with store.database.write() as session:
        past = {column: now() - timedelta(days=9)}
        session.execute(update(column.class_).where(*conditions).values(past))


def new_job(store, dataset, n_bytes=0):
    draft = jobs.draft(dataset, "testing", request={}, inputs={}, quick=True, n_bytes=n_bytes)
    return jobs.submit(store, draft)


def test_a_dataset_expires_with_its_last_job_and_only_if_asked(store, dataset):
    job = new_job(store, dataset)
    backdate(store, JobRecord.finished_at, JobRecord.id != job.id)
    configure(store, expiry_days=1)
    expiry.expire(store)
    backdate(store, JobRecord.finished_at)
    configure(store, expiry_days=None)
    expiry.expire(store)
    assert store.files.dataset(dataset.id).exists()
    configure(store, expiry_days=1)
    expiry.expire(store)
    assert not store.files.dataset(dataset.id).exists()


def test_an_abandoned_resumable_upload_expires(store):
    upload = resumable.create(store, "owner", 5, None)
    backdate(store, UploadRecord.created_at)
    resumable.expire(store)
    assert not store.files.resumable(upload.id).exists()


def test_what_a_dead_attempt_wrote_is_cleared_and_unknown_folders_are_not(store, dataset, claim):
    attempt = claim(new_job(store, dataset).id)
    jobs.cancel(store, attempt)
    for folder in (store.files.output(attempt), store.files.dataset("ds_unknown")):
        folder.mkdir(parents=True)
    backdate(store, LeftoverRecord.due_at)
    leftovers.clear_noted(store)
    assert not store.files.job(attempt).exists()
    assert store.files.dataset("ds_unknown").exists()


def test_the_cache_is_bounded_and_gives_way_to_work(store, dataset):
    cache = store.files.cache(dataset.id)
    cache.mkdir()
    for age, name in enumerate(["old", "new"]):
        (cache / name).write_bytes(bytes(60))
        os.utime(cache / name, (age, age))
    configure(store, dataset_cache=100, owner_storage=100)
    leftovers.tidy(store, dataset.id)
    assert [path.name for path in cache.iterdir()] == ["new"]
    new_job(store, dataset, n_bytes=50)
    assert not any(cache.iterdir())
