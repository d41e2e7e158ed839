"""Receivers that hang, are gone, or ask for a pause."""

import queue
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from semitones_store.totals import totals
from tests.client import expect
from tests.servers import eventually
from tests.stalling import StalledDataset

pytestmark = pytest.mark.parametrize("institute", ["production"], indirect=True)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.seen.put((self.path, time.time()))
        status, headers = self.server.answer(self.path)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


@pytest.fixture
def receiver(institute):
    with ThreadingHTTPServer(("127.0.0.1", institute.receiver_port), Receiver) as server:
        server.seen, server.url = queue.Queue(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
            eventually(lambda: not totals(institute.store).pending_webhooks)
        finally:
            server.shutdown()


def test_sixty_messages_to_a_receiver_that_hangs_hold_up_no_other(institute, receiver):
    released = threading.Event()
    receiver.answer = lambda path: (path == "/well" or released.wait()) and (204, {})
    try:
        for number in range(60):
            hook = {"webhook": f"{receiver.url}/hangs?run={number}"}
            expect(institute.api.post("/v1/datasets", params=hook, content=b"x"), 202)
        institute.api.upload(b"x", webhook=f"{receiver.url}/well")
        before = list(iter(lambda: receiver.seen.get(timeout=60)[0], "/well"))
    finally:
        released.set()
    assert 1 <= len(before) < 30


def test_a_receiver_that_is_gone_hears_no_more(institute, receiver, simulated_h5ad):
    receiver.answer = lambda _path: (410, {})
    api, dataset = institute.api, institute.api.ready(simulated_h5ad)["id"]
    stalled = StalledDataset(institute, simulated_h5ad)
    in_the_way = [stalled.start(memory_bytes=2**60) for _worker in range(2)]
    request = {"kind": "embedding", "dataset": dataset, "webhook": receiver.url}
    first, second = (expect(api.post("/v1/jobs", json=request), 202)["id"] for _ in range(2))
    for job_id in (first, second, *in_the_way):
        expect(api.post(f"/v1/jobs/{job_id}/cancel"))
        eventually(lambda: not totals(institute.store).pending_webhooks)
    assert receiver.seen.qsize() == 1


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_for_later_messages_too(institute, receiver, as_date):
    def answer(_path):
        receiver.answer = lambda _path: (204, {})
        return 429, {"Retry-After": formatdate(time.time() + 4, usegmt=True) if as_date else "3"}

    def n_retried():
        return institute.log.read_text().count("webhook retried")

    receiver.answer, before = answer, n_retried()
    institute.api.upload(b"x", webhook=receiver.url)
    eventually(lambda: n_retried() > before)
    institute.api.upload(b"x", webhook=receiver.url)
    refused, *later = (receiver.seen.get(timeout=60)[1] for _ in range(3))
    assert min(later) >= refused + 3
