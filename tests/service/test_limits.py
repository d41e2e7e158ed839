"""Limits per owner and per request, expiry, and a full disk."""

import shutil
import subprocess
from pathlib import Path

import pytest

from semitones_store.results.contents import table_file
from tests.client import WAIT, expect, problem
from tests.servers import eventually
from tests.stalling import StalledDataset


@pytest.fixture(params=["embedded", "production"])
def set_up(request):
    if request.param == "embedded":
        return {}
    servers = {"broker_url": "redis_server", "database_url": "postgres_server"}
    return {name: request.getfixturevalue(server).new_url() for name, server in servers.items()}


def test_each_owner_has_their_own_storage_and_queue(new_stack, set_up):
    stack = new_stack(owner_storage=1000, owner_queued_jobs=2, max_request_size=99, **set_up)
    stack.spawn("api", "--port", stack.port)
    api, other = stack.until("/healthz").client("one"), stack.client("other")
    first = expect(api.post("/v1/datasets", content=bytes(600)), 202)
    for body in (bytes(600), iter([bytes(600)])):
        assert "1,000" in problem(api.post("/v1/datasets", content=body), 413, "storage_limit")
    problem(api.post("/v1/uploads", headers={"Upload-Length": "600"}), 413, "storage_limit")
    expect(other.post("/v1/datasets", content=bytes(600)), 202)
    expect(api.post("/v1/datasets", content=b"x"), 202)
    assert "2 queued" in problem(api.post("/v1/datasets", content=b"x"), 429)
    api.delete(f"/v1/datasets/{first['id']}")
    expect(api.post("/v1/datasets", content=bytes(600)), 202)
    for body in (bytes(100), iter([bytes(100)])):
        problem(api.post("/v1/jobs", content=body), 413, "request_too_large")


def test_uploads_count_as_storage_while_they_arrive(new_stack):
    stack = new_stack(owner_storage="10MB")
    stack.spawn("api", "--port", stack.port)
    api = stack.until("/healthz").api

    def stored():
        return expect(api.get("/v1/account"))["stored_bytes"]

    with stack.request_by_hand("POST /v1/datasets", "Content-Length: 4000000"):
        eventually(lambda: stored() == 4_000_000)
        with stack.request_by_hand("POST /v1/datasets", "Transfer-Encoding: chunked") as unsized:
            unsized.sendall(b"%x\r\n" % 2**23 + bytes(2**22))
            eventually(lambda: stored() == 4_000_000 + 2**22)
            problem(api.post("/v1/datasets", content=bytes(2_000_000)), 413, "storage_limit")
    eventually(lambda: stored() == 0)

    # A repeat passes at the limit, but its key is no way around the limit.
    repeat = {"content": bytes(9_000_000), "headers": {"Idempotency-Key": "once"}}
    assert len({expect(api.post("/v1/datasets", **repeat), 202)["id"] for _ in range(2)}) == 1
    headers = ["Content-Length: 50000000", "Idempotency-Key: once"]
    with stack.request_by_hand("POST /v1/datasets", *headers) as greedy:
        assert greedy.recv(12) == b"HTTP/1.1 413"


class SmallDisk:
    """A real one where a mount namespace can be had. Elsewhere no room is left by a setting."""

    def __init__(self, stack):
        self._stack = stack
        self._filler = None
        stack.data_dir.mkdir()
        script = 'mount -t tmpfs -o size=40m none "$0" && echo mounted && cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, stack.data_dir]
        if shutil.which("unshare"):
            disk = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            if stack.cleanup.enter_context(disk).stdout.readline():
                stack.launcher = ["nsenter", f"-t{disk.pid}", "-U", "-m", "--preserve-credentials"]
                self._filler = Path(f"/proc/{disk.pid}/root{stack.data_dir}/filler")

    def fill(self):
        if self._filler is None:
            self._stack.restart("/healthz", limits__min_free_bytes=2**62)
            return
        with pytest.raises(OSError, match="No space"):
            self._filler.write_bytes(bytes(41 * 2**20))

    def empty(self):
        if self._filler is None:
            self._stack.restart(limits__min_free_bytes=1)
        else:
            self._filler.unlink()


def test_a_full_disk_loses_nothing_and_deleting_mends_it(new_stack, set_up, simulated_h5ad):
    stack = new_stack(
        limits__min_free_bytes=1, limits__max_bytes=2**52, max_result_rows=50_000, **set_up
    )
    disk = SmallDisk(stack)
    api = stack.start().api
    kept, spare = (api.ready(simulated_h5ad)["id"] for _ in range(2))
    few = {"dataset": kept, "selection": {"n_references": 5}}
    job = api.run(few)
    many = {"kind": "testing", "dataset": kept, "selection": {"n_references": 300}}
    assert "50,000" in problem(api.post("/v1/jobs", json=many), 413, "result_too_large")

    beyond_the_disk = api.post("/v1/uploads", headers={"Upload-Length": str(2**51)})
    assert "room" in problem(beyond_the_disk, 413, "upload_too_large")

    disk.fill()
    problem(api.post("/v1/datasets", content=simulated_h5ad.read_bytes()), 507, "disk_full")
    problem(api.get("/readyz"), 503, "disk_full")
    answer = api.post("/v1/jobs", json={"kind": "testing", **few}, headers=WAIT)
    assert answer.json().get("error", answer.json())["code"] == "disk_full"
    assert api.rows(job, "markers")
    assert api.delete(f"/v1/datasets/{spare}").status_code == 204
    disk.empty()
    assert api.rows(api.run(few), "markers") == api.rows(job, "markers")
    eventually(lambda: api.get("/readyz").is_success)


def test_a_job_whose_write_finds_no_room_says_so(embedded, simulated_h5ad):
    stalled = StalledDataset(embedded, simulated_h5ad)
    job_id = stalled.start()
    (stalled.folder(job_id) / "1" / table_file("scores")).symlink_to("/dev/full")
    stalled.resume()
    assert embedded.api.job(job_id, wait=True)["error"]["code"] == "disk_full"
