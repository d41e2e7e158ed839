"""The running service as fixtures: real processes, brokers and databases.

`embedded` and `production` last for the session, and tests must leave them working. A test that
kills or configures something takes its own from `new_stack`, at the cost of a few seconds.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property

import httpx
import psutil
import pytest

from tests.client import Api
from tests.servers import Postgres, Redis, eventually, free_port, signal_all

SEMITONES = [sys.executable, "-m", "semitones_service"]
FULL_SIZE = bool(os.environ.get("SEMITONES_TEST_FULL_SIZE"))
"""Whether the tests of crashes, load and the schema run at full length."""


def environment(**settings):
    """This process's variables, with only these settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SEMITONES_")}
    return kept | {f"SEMITONES_{name.upper()}": str(value) for name, value in settings.items()}


class Stack:
    """`semitones serve`; or, given a broker and a database, `semitones api` and a worker."""

    def __init__(self, folder, **settings):
        self.data_dir = folder / "data"
        self.log = folder / "log"
        self.settings = {"data_dir": self.data_dir, **settings}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.api = self.keyless = Api(self.url)
        self.launcher = []
        self.processes = []
        self.cleanup = ExitStack()

    def spawn(self, *arguments):
        """Run a `semitones` command with this stack's settings. It is ended with the stack."""
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [*self.launcher, *SEMITONES, *map(str, arguments)],
                env=environment(**self.settings),
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def start(self, path="/readyz"):
        if "broker_url" in self.settings:
            self.server, self.worker = self.spawn("api", "--port", self.port), self.spawn("worker")
        else:
            self.server = self.worker = self.spawn("serve", "--port", self.port)
        return self.until(path)

    def restart(self, path="/readyz", **settings):
        """With these settings changed. The stack must have been started with `start`."""
        for process in {self.server, self.worker}:
            process.send_signal(signal.SIGINT)
            process.wait()
        self.settings |= settings
        return self.start(path)

    def command(self, *arguments):
        """Run a `semitones` command with this stack's settings, to its end."""
        command, variables = [*SEMITONES, *map(str, arguments)], environment(**self.settings)
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    @contextmanager
    def request_by_hand(self, line, *headers):
        """A connection that has sent a request's head, and does no more by itself."""
        key = self.api.headers.get("authorization", "none")
        lines = [f"{line} HTTP/1.1", "Host: localhost", f"Authorization: {key}", *headers, "", ""]
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall("\r\n".join(lines).encode())
            yield connection

    def until(self, path):
        """Wait for a 200. The first start after an install compiles every kernel."""

        def answers():
            log = self.log.read_text()
            assert any(process.poll() is None for process in self.processes), log
            assert "worker ready" in log or "Traceback" not in log, log
            with suppress(httpx.TransportError):
                return self.api.get(path).status_code == 200

        eventually(answers, 280)
        return self

    def client(self, owner):
        """The API with a new key of this owner. From then on the stack needs keys."""
        from semitones_store import keys

        key = {"Authorization": f"Bearer {keys.create(self.store, owner)}"}
        api = self.cleanup.enter_context(Api(self.url, headers=key))
        eventually(lambda: api.get("/v1/account").json().get("owner") == owner)
        return api

    def supervisor(self):
        worker = psutil.Process(self.worker.pid)
        return worker.children()[0] if self.worker is self.server else worker

    def slots(self):
        """Of all its workers."""
        if self.worker is self.server:
            return self.supervisor().children()
        workers = [each for each in self.processes if "worker" in each.args and each.poll() is None]
        return [slot for worker in workers for slot in psutil.Process(worker.pid).children()]

    def kill_slots(self):
        """Frozen first, or one that is about to be killed could take over the job."""
        slots = self.slots()
        signal_all(slots, signal.SIGSTOP)
        signal_all(slots, signal.SIGKILL)

    @cached_property
    def store(self):
        """The stack's own records and files, for what the API cannot show or set up."""
        from semitones_store.settings import Settings
        from semitones_store.store import Store

        shared = ("data_dir", "database_url", "broker_url")
        return Store(Settings(**{name: self.settings.get(name) for name in shared}))

    def close(self):
        self.keyless.close()
        if "store" in vars(self):
            self.store.database.disconnect()
        for process in self.processes:
            process.send_signal(signal.SIGINT)
        for process in self.processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
            process.kill()
            process.wait()
        self.cleanup.close()
        shutil.rmtree(self.data_dir, ignore_errors=True)


@pytest.fixture(scope="session")
def redis_server():
    server = Redis()
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def postgres_server():
    server = Postgres()
    server.start()
    yield server
    server.stop()
    shutil.rmtree(server.folder)


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with ExitStack() as cleanup:
        stack = Stack(tmp_path_factory.mktemp("embedded"))
        cleanup.callback(stack.close)
        yield stack.start()


@pytest.fixture(scope="session")
def production(tmp_path_factory, redis_server, postgres_server):
    urls = {"broker_url": redis_server.new_url(), "database_url": postgres_server.new_url()}
    with ExitStack() as cleanup:
        stack = Stack(tmp_path_factory.mktemp("production"), **urls)
        cleanup.callback(stack.close)
        yield stack.start()


@pytest.fixture(scope="session", params=["embedded", "production"])
def institute(request, tmp_path_factory):
    """A stack with keys. Tests may kill its parts, and must bring them back.

    In production it has two workers, and a broker and a database to itself.
    """
    receiver_port = free_port()
    settings = {
        "lease_seconds": 6,
        "database_seconds": 3,
        "webhook_hosts": f"127.0.0.1:{receiver_port}",
    }
    with ExitStack() as cleanup:
        broker = database = None
        if request.param == "production":
            broker, database = Redis(), Postgres()
            cleanup.callback(shutil.rmtree, database.folder)
            for server in (broker, database):
                server.start()
                cleanup.callback(server.stop)
            settings |= {"broker_url": broker.new_url(), "database_url": database.new_url()}
        stack = Stack(tmp_path_factory.mktemp("institute"), **settings)
        cleanup.callback(stack.close)
        stack.broker, stack.database, stack.receiver_port = broker, database, receiver_port
        if broker:
            stack.spawn("worker")
        stack.api = stack.start().client("local")
        yield stack


@pytest.fixture(params=["embedded", "production"])
def stack(request):
    """Each of the two shared stacks in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def api(embedded):
    return embedded.api


@pytest.fixture
def new_stack(tmp_path_factory):
    """Makes stacks from settings, such as `new_stack(job_seconds=1).start()`."""
    with ExitStack() as cleanup:

        def make(**settings):
            stack = Stack(tmp_path_factory.mktemp("stack"), **settings)
            cleanup.callback(stack.close)
            return stack

        yield make


@pytest.fixture(scope="session")
def simulated_h5ad(tmp_path_factory):
    """400 cells x 300 genes in 4 groups, with the column `group`."""
    from semitones_engine.simulation import simulate

    path = tmp_path_factory.mktemp("simulated") / "cells.h5ad"
    simulate(n_cells=400, n_features=300, n_groups=4, seed=0).write_h5ad(path)
    return path


@pytest.fixture(scope="session")
def simulated(api, simulated_h5ad):
    """That file as a dataset of the embedded stack. Leave it unchanged."""
    return api.ready(simulated_h5ad)


@pytest.fixture(scope="session")
def simulated_job(api, simulated):
    """A `testing` job on it, with 12 references."""
    return api.run(dataset=simulated["id"], selection={"n_references": 12})
