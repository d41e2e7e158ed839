"""A real worker under cancels, limits and deaths."""

import os

import pytest

from semitones_service.dependencies import LOCAL_OWNER
from semitones_store import jobs
from semitones_store.results.contents import CONTENTS_FILE
from tests.client import expect, problem
from tests.servers import Redis, eventually
from tests.stalling import StalledDataset


@pytest.fixture
def stalled(stack, simulated_h5ad):
    dataset = StalledDataset(stack, simulated_h5ad)
    yield dataset
    stack.api.delete(f"/v1/datasets/{dataset.id}")


@pytest.mark.parametrize("how", ["cancel", "delete_job", "delete_dataset"])
def test_stopping_a_job_ends_its_process_and_removes_its_files(stack, stalled, how):
    job = stalled.start()
    if how == "cancel":
        for _ in range(2):
            assert expect(stack.api.post(f"/v1/jobs/{job}/cancel"))["status"] == "cancelled"
        problem(stack.api.table({"id": job}, "markers"), 409, "job_cancelled")
    else:
        stack.api.delete(f"/v1/jobs/{job}" if how == "delete_job" else f"/v1/datasets/{stalled.id}")
    eventually(lambda: not stalled.holds_a_job() and not stalled.folder(job).exists())


def test_a_quick_job_does_not_wait_behind_slow_ones(stack, stalled, simulated_h5ad):
    slow = [stalled.start(quick=False) for _ in range(3)]
    waiting = stalled.submit(quick=False)
    stack.api.run(dataset=stack.api.ready(simulated_h5ad)["id"])
    assert [stack.api.job(job)["status"] for job in [*slow, waiting]] == ["running"] * 3 + [
        "queued"
    ]
    problem(stack.api.table({"id": waiting}, "markers"), 409, "job_not_finished")


def test_a_job_whose_process_dies_is_run_again(stack, stalled):
    job_id = stalled.start()
    stalled.mend()
    stack.kill_slots()
    job = stack.api.job(job_id, wait=True)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    assert stack.api.rows(job, "markers", top=1)
    assert not (stalled.folder(job_id) / "1").exists()


def test_a_job_that_keeps_dying_fails_with_a_reason(stack, stalled):
    job_id = stalled.submit()
    for attempt in (1, 2, 3):
        stalled.until_running(job_id, attempt)
        stack.kill_slots()
    job = stack.api.job(job_id, wait=True)
    assert (job["status"], job["error"]["code"], job["attempts"]) == ("failed", "worker_lost", 3)


def test_a_running_job_shows_its_progress(stack, stalled):
    job_id = stalled.start()
    os.mkfifo(stalled.folder(job_id) / "1" / CONTENTS_FILE)  # it stalls again at its very end
    stalled.resume()
    seen = eventually(lambda: (progress := stack.api.job(job_id)["progress"])["stage"] and progress)
    assert 0 <= seen["fraction"] <= 1
    assert stack.api.job(job_id)["status"] == "running"


def test_a_job_keeps_its_lease_until_a_limit_ends_it(new_stack, simulated_h5ad):
    stack = new_stack(lease_seconds=8).start()
    stalled = StalledDataset(stack, simulated_h5ad)
    job_id = stalled.start()
    first = jobs.get(stack.store, LOCAL_OWNER, job_id).lease_until
    eventually(lambda: jobs.get(stack.store, LOCAL_OWNER, job_id).lease_until > first)

    error = stack.restart(job_seconds=0.1).api.job(job_id, wait=True)["error"]
    assert (error["status"], error["code"]) == (413, "deadline_exceeded")


def test_jobs_that_outgrow_the_budget_together_take_turns_and_alone_fail(new_stack, simulated_h5ad):
    """A job grows by what it is fed in place of its dataset's manifest."""
    stack = new_stack(worker_memory="250MB").start()
    older, newer = (StalledDataset(stack, simulated_h5ad) for _ in range(2))
    kept, evicted = older.start(), newer.start()
    older.feed(150 * 10**6)
    newer.feed(150 * 10**6)
    eventually(lambda: stack.api.job(evicted)["status"] == "queued")
    assert stack.api.job(kept)["status"] == "running"

    newer.mend()
    older.feed(500 * 10**6)
    failed, done = (stack.api.job(job, wait=True) for job in (kept, evicted))
    assert (failed["error"]["code"], done["status"]) == ("memory_limit", "succeeded")
    assert "250.0MB" in failed["error"]["detail"]
    assert done["started_at"] > failed["finished_at"]


def test_jobs_outlive_the_broker_and_a_worker_that_is_killed_or_drained(
    new_stack, postgres_server, simulated_h5ad
):
    broker = Redis()
    broker.start()
    try:
        urls = {"broker_url": broker.new_url(), "database_url": postgres_server.new_url()}
        stack = new_stack(lease_seconds=2, **urls).start()
        dataset = StalledDataset(stack, simulated_h5ad)
        running = dataset.start()
        dataset.mend()
        broker.stop()
        stack.worker.kill()
        problem(stack.api.get("/readyz"), 503, "broker_unavailable")
        request = {"kind": "testing", "dataset": dataset.id}
        unpublished = expect(stack.api.post("/v1/jobs", json=request), 202)["id"]

        broker.start()
        worker = stack.spawn("worker")
        ended = [stack.api.job(job, wait=True) for job in (running, unpublished)]
        assert [(job["status"], job["attempts"]) for job in ended] == [
            ("succeeded", 2),
            ("succeeded", 1),
        ]

        last = StalledDataset(stack, simulated_h5ad)
        draining = last.start()
        worker.terminate()
        eventually(lambda: stack.api.get("/readyz").status_code == 503)
        last.resume()
        assert worker.wait() == 0
        assert stack.api.job(draining)["status"] == "succeeded"
    finally:
        broker.stop()
