from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from semitones_engine.spec.errors import DataError
from semitones_store import jobs, leftovers, sweeper
from semitones_store.files import remove
from semitones_store.queue import QUICK
from semitones_store.records import DatasetRecord, JobRecord, now

OWNER = "someone"


@pytest.fixture
def dataset(new_dataset):
    return new_dataset(OWNER)


@pytest.fixture
def job(store, dataset):
    job = jobs.draft(dataset, "testing", request={}, inputs={}, quick=False)
    jobs.submit(store, job)
    return job


def backdate(store, job_id, column, seconds):
    with store.database.write() as session:
        setattr(session.get(JobRecord, job_id), column, now() - timedelta(seconds=seconds))


def status(store, job):
    return jobs.get(store, OWNER, job.id).status


def test_only_one_of_many_claims_wins(store, job, claim):
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: claim(job.id), range(8)))
    assert [claim.attempt for claim in claims if claim] == [1]


def test_an_attempt_that_lost_its_lease_changes_nothing(store, job, claim):
    stale = claim(job.id)
    sweeper.release_expired(store)
    assert jobs.is_current(store, stale)
    backdate(store, job.id, "lease_until", 1)
    sweeper.release_expired(store)
    current = claim(job.id)
    store.files.output(current).mkdir(parents=True)

    jobs.succeed(store, stale, jobs.Outcome())
    jobs.fail(store, stale, DataError("late", "Too late."))
    jobs.release(store, stale, lost=True)
    leftovers.tidy(store, job.dataset_id, job.id)
    assert status(store, job) == "running"
    jobs.succeed(store, current, jobs.Outcome())
    leftovers.tidy(store, job.dataset_id, job.id)
    assert status(store, job) == "succeeded"
    assert store.files.output(current).exists()


def test_a_cancelled_job_neither_starts_nor_succeeds(store, job, claim):
    attempt = claim(job.id)
    jobs.cancel(store, job)
    jobs.succeed(store, attempt, jobs.Outcome())
    assert claim(job.id) is None
    assert status(store, job) == "cancelled"


def test_stopping_a_worker_on_purpose_costs_no_attempt(store, job, claim):
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        jobs.release(store, claim(job.id), lost=False)
    assert status(store, job) == "queued"


def test_a_dataset_fails_when_its_reading_is_lost_three_times_and_keeps_its_upload(
    store, dataset, claim
):
    for _ in range(jobs.MAX_ATTEMPTS):
        assert claim(dataset.ingest_job)
        backdate(store, dataset.ingest_job, "lease_until", 1)
        sweeper.release_expired(store)
    with store.database.read() as session:
        failed = session.get(DatasetRecord, dataset.id)
    assert (failed.status, failed.error["code"]) == ("failed", "worker_lost")
    assert store.files.dataset_upload(dataset.id).exists()


def test_a_lost_message_is_sent_again_and_a_waiting_one_is_not(store, dataset):
    backdate(store, dataset.ingest_job, "published_at", 60)
    sweeper.wake_for_waiting(store)
    assert store.queue.lengths()[QUICK] == 1
    remove(store.settings.data_dir / "broker")
    sweeper.wake_for_waiting(store)
    assert store.queue.lengths()[QUICK] == 1
