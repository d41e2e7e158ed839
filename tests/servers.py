"""Real Redis and PostgreSQL servers on loopback, for the tests alone."""

import atexit
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
import redis


def eventually(condition, seconds=60):
    """The first true value of `condition()`."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"not true within {seconds} s"
        time.sleep(min(0.02 + waited / 30, 1))  # asking often would slow what is waited for
    return value


_PORTS = range(20_000, 32_000)
"""Below those that the system hands to clients."""
_claims = ExitStack()
atexit.register(_claims.close)


def free_port():
    """A TCP port that stays ours while a server restarts: test processes claim it in UDP."""
    while True:
        address = ("127.0.0.1", secrets.choice(_PORTS))
        claim = _claims.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        with suppress(OSError):
            claim.bind(address)
            socket.create_server(address).close()
            return address[1]


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


def signal_all(processes, signal_):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal_)


class Redis:
    def __init__(self):
        self.port = free_port()
        self._databases = iter(range(1000))

    def start(self, *further):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--databases", "1000", *further]
        self.process = subprocess.Popen(
            [_program("redis-server"), *options, "--save", ""], stdout=subprocess.DEVNULL
        )
        eventually(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def new_url(self):
        return f"redis://127.0.0.1:{self.port}/{next(self._databases)}"

    def _answers(self):
        try:
            with redis.Redis("127.0.0.1", self.port, retry=None) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class Postgres:
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._initdb, self._postgres = _program("initdb", *debian), _program("postgres", *debian)
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="semitones-postgres-"))
        self._how = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            self._how["user"] = "nobody"
        options = ["--username=semitones", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        subprocess.run([self._initdb, *options, "--no-sync", self.folder], check=True, **self._how)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self.process = subprocess.Popen([self._postgres, "-D", self.folder, *options], **self._how)
        eventually(self._answers)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    @contextmanager
    def frozen(self):
        """Its system still takes connections and packets, and nothing answers them."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        family = [server, *server.children()]
        try:
            signal_all(family, signal.SIGSTOP)
            yield
        finally:
            signal_all(family, signal.SIGCONT)

    def new_url(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://semitones@127.0.0.1:{self.port}/{database}"

    def _answers(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True
