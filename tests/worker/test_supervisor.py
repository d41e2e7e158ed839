"""A real worker under cancels, limits and deaths."""

import signal
from contextlib import suppress

import psutil
import pytest

from tests.client import expect, problem
from tests.servers import Redis, eventually
from tests.stalling import StalledDataset


@pytest.fixture
def stalled(stack, simulated_h5ad):
    dataset = StalledDataset(stack, simulated_h5ad)
    yield dataset
    stack.api.delete(f"/v1/datasets/{dataset.id}")


def kill_slots(stack):
    """Frozen first, or one that is about to be killed could take over the job."""
    slots = stack.slots()
    for signal_ in (signal.SIGSTOP, signal.SIGKILL):
        for slot in slots:
            with suppress(psutil.NoSuchProcess):
                slot.send_signal(signal_)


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
    kill_slots(stack)
    job = stack.api.job(job_id, wait=True)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    assert stack.api.rows(job, "markers", top=1)
    assert not (stalled.folder(job_id) / "1").exists()


def test_a_job_that_keeps_dying_fails_with_a_reason(stack, stalled):
    job_id = stalled.submit()
    for attempt in (1, 2, 3):
        stalled.until_running(job_id, attempt)
        kill_slots(stack)
    job = stack.api.job(job_id, wait=True)
    assert (job["status"], job["error"]["code"], job["attempts"]) == ("failed", "worker_lost", 3)


def test_a_running_job_shows_its_progress(api, public_data):
    dataset = api.ready(public_data / "atac/granja_hematopoiesis_atac.h5ad")["id"]
    job_id = expect(api.post("/v1/jobs", json={"kind": "testing", "dataset": dataset}), 202)["id"]
    seen = eventually(lambda: (p := api.job(job_id)["progress"])["fraction"] and p, 60)
    assert seen["stage"]
    assert 0 < seen["fraction"] < 1
    api.delete(f"/v1/datasets/{dataset}")


def test_a_job_keeps_its_lease_until_its_deadline(new_stack, simulated_h5ad):
    stack = new_stack(lease_seconds=1.5, job_seconds=4).start()
    job = stack.api.job(StalledDataset(stack, simulated_h5ad).start(), wait=True)
    assert (job["error"]["code"], job["attempts"]) == ("deadline_exceeded", 1)


def test_a_job_past_the_memory_limit_is_ended(new_stack, public_data):
    api = new_stack(job_memory="1MB").start().api
    error = api.upload(public_data / "atac/granja_hematopoiesis_atac.h5ad")["error"]
    assert (error["status"], error["code"]) == (413, "memory_limit")
    assert "1.0MB" in error["detail"]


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
        assert worker.wait(20) == 0
        assert stack.api.job(draining)["status"] == "succeeded"
    finally:
        broker.stop()
