"""No user slows another, and none makes the API grow."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import islice, permutations
from pathlib import Path

import httpx
import psutil
import pytest

from semitones_engine.simulation import simulate
from semitones_store.records import EXPORT
from semitones_store.totals import totals
from tests.client import Api, expect, problem
from tests.servers import eventually, free_port
from tests.stalling import StalledDataset

on_one_worker = pytest.mark.parametrize("institute", ["embedded"], indirect=True)


@pytest.fixture(scope="module")
def wide_h5ad(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "cells.h5ad"
    simulate(n_cells=300, n_features=2000, n_groups=3, seed=0).write_h5ad(path)
    return path


@pytest.fixture
def large_job(api, wide_h5ad):
    """Its table `scores` has some 300,000 rows."""
    dataset = api.ready(wide_h5ad)["id"]
    yield api.run(kind="scoring", dataset=dataset, selection={"n_references": 200})
    api.delete(f"/v1/datasets/{dataset}")


@on_one_worker
def test_behind_another_owners_40_jobs_a_job_starts_with_the_first(institute, simulated_h5ad):
    owners = {name: institute.client(name) for name in ("greedy", "modest")}
    datasets = {name: api.ready(simulated_h5ad)["id"] for name, api in owners.items()}

    def submit(name):
        request = {"kind": "embedding", "dataset": datasets[name]}
        return expect(owners[name].post("/v1/jobs", json=request), 202)["id"]

    takes_all_memory = StalledDataset(institute, simulated_h5ad).start(memory_bytes=2**60)
    for _ in range(40):
        submit("greedy")
    last = submit("modest")
    assert expect(owners["greedy"].get("/v1/jobs?status=queued"))["total"] == 40
    institute.api.delete(f"/v1/jobs/{takes_all_memory}")
    started = owners["modest"].job(last, wait=True)["started_at"]
    others = expect(owners["greedy"].get("/v1/jobs"))["items"]
    assert sum(job["started_at"] < started for job in others if job["started_at"]) <= 1
    owners["greedy"].delete(f"/v1/datasets/{datasets['greedy']}")


def test_sixty_plots_that_hang_hold_up_nothing_else(embedded, simulated_h5ad, simulated_job):
    api = embedded.api
    job = api.run(dataset=api.ready(simulated_h5ad)["id"])
    api.run(kind="layout", dataset=job["dataset"])
    stalled = StalledDataset(embedded, dataset=job["dataset"])
    plot = (
        f"GET /v1/jobs/{job['id']}/plots/feature?feature={api.rows(job, 'markers')[0]['feature']}"
    )
    with ExitStack() as connections:
        for _ in range(60):
            connections.enter_context(embedded.request_by_hand(plot))
        eventually(stalled.holds_a_job)
        try:
            assert expect(api.get("/v1/datasets"))["items"]
            assert api.table(simulated_job, "scores", format="csv").is_success
        finally:
            connections.close()
            stalled.resume()
    assert api.get(plot.removeprefix("GET ")).is_success


def test_readers_of_large_json_pages_do_not_grow_the_api(embedded, large_job):
    server, done = psutil.Process(embedded.server.pid), threading.Event()
    assert embedded.api.table(large_job, "scores", limit=5000).is_success
    used = [server.memory_info().rss]

    def read(_number):
        return embedded.api.table(large_job, "scores", limit=100_000).content

    def watch():
        while not done.wait(0.02):
            used.append(server.memory_info().rss)

    with ThreadPoolExecutor(5) as clients:
        clients.submit(watch)
        try:
            pages = set(clients.map(read, range(4)))
        finally:
            done.set()
    assert [len(json.loads(page)["rows"]) for page in pages] == [100_000]
    assert max(used) - used[0] < 100 * 10**6


@pytest.mark.parametrize("what", ["scores?format=csv", "h5ad"])
def test_an_abandoned_download_lets_go_of_its_files(embedded, large_job, what):
    server = psutil.Process(embedded.server.pid)

    def held():
        """`open_files` would leave out those that are deleted."""
        names = [file.path for file in server.memory_maps()]
        names += map(os.path.realpath, Path(f"/proc/{server.pid}/fd").iterdir())
        return [name for name in names if large_job["dataset"] in name]

    with embedded.request_by_hand(f"GET /v1/jobs/{large_job['id']}/results/{what}") as reader:
        assert reader.recv(12) == b"HTTP/1.1 200"
    embedded.api.delete(f"/v1/datasets/{large_job['dataset']}")
    eventually(lambda: not held(), 20)


def test_a_request_with_thousands_of_sets_does_not_weigh_on_lists(api, simulated, simulated_job):
    genes = [row["feature"] for row in api.rows(simulated_job, "features")]
    sets = {f"set {n}": pair for n, pair in enumerate(islice(permutations(genes, 2), 2000))}
    job = api.run({"from": simulated_job["id"]}, kind="feature_sets", sets=sets, combine="mean")
    assert len(job["request"]["sets"]) == 2000
    page = api.get("/v1/jobs", params={"limit": 1})
    (listed,) = expect(page)["items"]
    assert (listed["id"], listed["omitted"]) == (job["id"], ["request.sets", "resolved.sets"])
    assert len(page.content) < 10_000
    api.delete(f"/v1/jobs/{job['id']}")


@on_one_worker
def test_an_export_is_on_no_account_and_does_not_outlive_its_api(institute, simulated_h5ad):
    job = institute.api.run(dataset=institute.api.ready(simulated_h5ad)["id"])
    export, port = f"/v1/jobs/{job['id']}/results/h5ad", free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(institute.settings, "owner_storage", 1)
        server = institute.spawn("api", "--port", port)
    with Api(f"http://127.0.0.1:{port}", headers=institute.api.headers) as full:

        def answers():
            with suppress(httpx.TransportError):
                return full.get("/healthz").is_success

        eventually(answers, 280)
        problem(full.post("/v1/datasets", content=b"x"), 413, "storage_limit")
        assert full.get(export).content.startswith(b"\x89HDF")

        def n_exports():
            counts = totals(institute.store).jobs
            return sum(count for (kind, _), count in counts.items() if kind == EXPORT)

        in_the_way = StalledDataset(institute, simulated_h5ad).start(memory_bytes=2**60)
        with ThreadPoolExecutor() as client:
            client.submit(full.get, export)
            eventually(n_exports)
            server.kill()
    institute.api.delete(f"/v1/jobs/{in_the_way}")
    assert expect(institute.api.get("/v1/jobs", params={"kind": EXPORT}))["total"] == 0
    eventually(lambda: not n_exports())
    jobs_folder = institute.store.files.jobs(job["dataset"])
    eventually(lambda: not any(jobs_folder.rglob("*.h5ad")))
