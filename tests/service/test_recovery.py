"""Crashes, outages and load. SEMITONES_TEST_FULL_SIZE=1 runs them at full length."""

import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
import redis

from tests.client import WAIT, expect, problem
from tests.servers import eventually
from tests.stacks import FULL_SIZE
from tests.stalling import StalledDataset

KINDS = {"embedding": "cells", "selection": "references", "scoring": "scores", "testing": "markers"}
pytestmark = pytest.mark.timeout(1200 if FULL_SIZE else 300)
on_production = pytest.mark.parametrize("institute", ["production"], indirect=True)


def kill(stack, part):
    """SIGKILL, and then what a supervisor would do."""
    if part == "api":
        embedded = stack.worker is stack.server
        stack.server.kill()
        stack.server.wait()
        stack.server = stack.spawn("serve" if embedded else "api", "--port", stack.port)
        stack.worker = stack.server if embedded else stack.worker
    elif part == "slots":
        stack.kill_slots()
    elif part == "supervisor":
        stack.supervisor().kill()
        stack.worker = stack.spawn("worker") if stack.broker else stack.worker
    elif stack.broker:
        stack.broker.stop()
        stack.broker.start()
    else:
        shutil.rmtree(stack.data_dir / "broker", ignore_errors=True)
    stack.until("/readyz")


def test_every_accepted_job_ends_once_and_right_while_parts_are_killed(institute, simulated_h5ad):
    api, chance = institute.api, random.Random(0)
    calm, shaken = (api.ready(simulated_h5ad)["id"] for _ in range(2))
    n_rounds, batch = (2, 25) if FULL_SIZE else (1, 6)
    parts = [part for _ in range(n_rounds) for part in ("slots", "broker", "supervisor", "api")]

    def submit(number):
        request = {"kind": list(KINDS)[number % 4], "dataset": shaken, "seed": number % 5}

        def accepted():
            with suppress(httpx.TransportError):
                key = {"Idempotency-Key": f"job-{number}"}
                # 201 for a repeat of a job that has ended meanwhile.
                return api.post("/v1/jobs", json=request, headers=key).raise_for_status().json()

        return eventually(accepted, 200)

    # Whatever the timing, this one is running when the first kill comes.
    stalled = StalledDataset(institute, simulated_h5ad)
    caught = stalled.start()
    stalled.mend()
    submitted = []
    with ThreadPoolExecutor(4) as clients:
        for part in parts:
            submitted += [clients.submit(submit, len(submitted) + i) for i in range(batch)]
            time.sleep(chance.uniform(0.05, 0.03 * batch))
            kill(institute, part)
            ended = [api.job(future.result()["id"], wait=True) for future in submitted]
    assert expect(api.get("/v1/jobs", params={"dataset": shaken}))["total"] == len(parts) * batch
    undisturbed = {}
    for job in ended:
        assert job == api.job(job["id"])
        assert job["status"] == "succeeded", job["error"]
        asked, table = (job["kind"], job["request"]["seed"]), KINDS[job["kind"]]
        if asked not in undisturbed:
            undisturbed[asked] = api.rows(api.run(job["request"], dataset=calm), table)
        assert api.rows(job, table) == undisturbed[asked]
    again = api.job(caught, wait=True)
    assert (again["status"], again["attempts"] > 1) == ("succeeded", True)
    assert api.rows(again, "markers") == api.rows(api.run(dataset=calm), "markers")


def test_an_upload_leaves_nothing_when_the_api_is_killed_under_it(institute):
    incoming = institute.store.files.incoming
    with institute.request_by_hand("POST /v1/datasets", "Content-Length: 999999"):
        eventually(lambda: any(incoming.glob("*/files/0")))
        kill(institute, "api")
    eventually(lambda: not any(incoming.iterdir()))


def test_cancelling_frees_the_worker(institute, simulated_h5ad):
    dataset = StalledDataset(institute, simulated_h5ad)
    institute.api.post(f"/v1/jobs/{dataset.start()}/cancel")
    eventually(lambda: not dataset.holds_a_job())


@on_production
def test_a_job_that_ends_while_the_database_is_down_is_not_run_again(institute, simulated_h5ad):
    dataset = StalledDataset(institute, simulated_h5ad)
    job_id = dataset.start()
    institute.database.stop()
    try:
        problem(institute.api.get("/v1/jobs"), 503, "database_unavailable")
        assert "semitones_database_up 0.0" in institute.api.get("/metrics").text
        dataset.resume()
        time.sleep(institute.settings["lease_seconds"])
    finally:
        institute.database.start()
    job = institute.until("/readyz").api.job(job_id, wait=True)
    assert (job["status"], job["attempts"]) == ("succeeded", 1)


@on_production
def test_a_frozen_database_gives_503_also_on_open_connections(institute):
    """More ask at once than the API has threads. Nothing is answered while the server stays so."""
    api = institute.api
    expect(api.get("/v1/jobs"))
    with institute.database.frozen(), ThreadPoolExecutor(50) as clients:
        for answer in clients.map(api.get, ["/readyz", "/v1/jobs"] * 25):
            problem(answer, 503, "database_unavailable")
    expect(institute.until("/readyz").until("/v1/jobs").api.get("/v1/datasets"))


@on_production
def test_work_outlasts_a_broker_that_freezes_and_is_emptied(institute, simulated_h5ad):
    api = institute.api
    request = {"kind": "testing", "dataset": api.ready(simulated_h5ad)["id"]}
    institute.broker.process.send_signal(signal.SIGSTOP)
    try:
        job = expect(api.post("/v1/jobs", json=request), 202)
        problem(api.get("/readyz"), 503, "broker_unavailable")
    finally:
        institute.broker.process.send_signal(signal.SIGCONT)
    with redis.Redis("127.0.0.1", institute.broker.port) as broker:
        broker.flushall()
    assert api.job(job["id"], wait=True)["status"] == "succeeded"
    api.run(request)


def test_many_clients_at_once_all_get_their_markers(institute, simulated_h5ad):
    api, n_clients = institute.api, 50 if FULL_SIZE else 16
    dataset = api.ready(simulated_h5ad)["id"]
    with ThreadPoolExecutor(n_clients) as clients:
        found = list(
            clients.map(lambda _: api.rows(api.run(dataset=dataset), "markers"), range(n_clients))
        )
    assert found == [found[0]] * n_clients


def test_memory_stays_flat_during_a_large_upload(institute):
    server, n_blocks = psutil.Process(institute.server.pid), 5000 if FULL_SIZE else 200
    used = []

    def body():
        for _ in range(n_blocks):
            used.append(server.memory_info().rss)
            yield bytes(10**6)

    dataset = expect(institute.api.post("/v1/datasets", content=body(), headers=WAIT), 201)
    institute.api.delete(f"/v1/datasets/{dataset['id']}")
    assert dataset["upload_bytes"] == n_blocks * 10**6
    assert max(used) - used[0] < 80 * 10**6
