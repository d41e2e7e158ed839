"""Starting and stopping from the command line."""

import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.client import WAIT, expect, problem
from tests.servers import eventually
from tests.stacks import SEMITONES, environment
from tests.stalling import StalledDataset


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def test_work_survives_ctrl_c_and_sigkill_and_no_process_does(new_stack, simulated_h5ad):
    stack = new_stack().start()
    dataset = StalledDataset(stack, simulated_h5ad)
    job = dataset.start()
    family = psutil.Process(stack.server.pid).children(recursive=True)
    with socket.create_connection(("127.0.0.1", stack.port)) as waiting:
        head = f"GET /v1/jobs/{job} HTTP/1.1\r\nHost: localhost\r\nPrefer: wait=100\r\n\r\n"
        waiting.sendall(head.encode())
        stack.api.job(job)
        stack.server.send_signal(signal.SIGINT)
        assert waiting.recv(100).startswith(b"HTTP/1.1 200")
    assert stack.server.wait() == 0
    assert are_gone(family)
    assert "Traceback" not in stack.log.read_text()

    stack.start()
    dataset.until_running(job, attempt=2)
    family = psutil.Process(stack.server.pid).children(recursive=True)
    stack.server.kill()
    eventually(lambda: are_gone(family))

    dataset.mend()
    assert stack.start().api.job(job, wait=True)["status"] == "succeeded"


def test_work_is_accepted_and_waits_until_a_worker_is_ready(new_stack, simulated_h5ad):
    stack = new_stack()
    stack.spawn("api", "--port", stack.port)
    api = stack.until("/healthz").api
    problem(api.get("/readyz"), 503, "no_worker")
    content = simulated_h5ad.read_bytes()
    dataset = expect(api.post("/v1/datasets", content=content, headers={"Prefer": "wait=1"}), 202)
    request = {"kind": "testing", "dataset": dataset["id"]}
    problem(api.post("/v1/jobs", json=request), 409, "dataset_not_ready")

    # More clients wait than the API has threads or database connections.
    url = f"/v1/datasets/{dataset['id']}"
    with ThreadPoolExecutor(60) as clients:
        waiting = [clients.submit(api.get, url, headers=WAIT) for _ in range(60)]
        assert expect(api.get(url))["status"] == "processing"
        stack.spawn("worker")
        assert {expect(client.result())["status"] for client in waiting} == {"ready"}
    stack.until("/readyz")


def test_the_example_prints_markers_and_a_line_that_fetches_them(new_stack):
    stack = new_stack()
    server = stack.spawn("serve", "--example", "--port", stack.port)
    eventually(lambda: "Still serving" in stack.log.read_text(), 200)
    printed = stack.log.read_text()
    url = next(word.strip("'") for word in printed.split() if "format=csv" in word)
    assert stack.api.get(url).text.splitlines()[1].split(",")[1] in printed
    server.terminate()
    assert server.wait() == 0


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["serve", "--host", "0.0.0.0", "--port", "0"], {}, "loopback"),
        (["serve", "--port", "TAKEN"], {}, "--port"),
        (["worker"], {"worker_slots": "many"}, "SEMITONES_WORKER_SLOTS"),
        (["worker"], {"database_url": "sqlite:////dev/null/db"}, "Cannot use"),
    ],
)
def test_a_start_that_cannot_work_says_why(tmp_path, arguments, settings, named):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = [a.replace("TAKEN", str(taken.getsockname()[1])) for a in arguments]
        ended = subprocess.run(
            [*SEMITONES, *arguments],
            env=environment(data_dir=tmp_path, **settings),
            capture_output=True,
            text=True,
        )
    assert ended.returncode == 1
    assert named in ended.stderr
    assert "Traceback" not in ended.stderr
