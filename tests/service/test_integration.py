"""What a LIMS relies on."""

import hashlib
import json
import queue
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook

from tests.client import WAIT, expect, problem
from tests.servers import eventually

AWKWARD = ["=1+1", "<b>", 'a"b']


@pytest.fixture(scope="module")
def dataset(institute, simulated_h5ad):
    return institute.api.ready(simulated_h5ad)["id"]


@pytest.fixture
def receiver(institute):
    """Redirects the first message, and takes the others."""
    statuses = iter([307])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.received.put((self.path, body, dict(self.headers)))
            self.send_response_only(next(statuses, 204))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", institute.receiver_port), Handler) as server:
        server.received = queue.Queue()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_repeated_request_makes_nothing_new(institute, dataset):
    def post(url, **body):
        return institute.api.post(url, headers={"Idempotency-Key": "once"}, **body)

    request = {"kind": "embedding", "dataset": dataset}
    for url, body, other in [
        ("/v1/jobs", {"json": request}, {"json": request | {"seed": 1}}),
        ("/v1/datasets", {"content": b"x"}, {"content": b"y"}),
    ]:
        with ThreadPoolExecutor(6) as clients:
            answers = [clients.submit(post, url, **body) for _ in range(6)]
        assert len({expect(answer.result(), 202)["id"] for answer in answers}) == 1
        problem(post(url, **other), 422, "idempotency_key_reused")


def test_lists_are_filtered_by_labels(institute, dataset):
    api, labels = institute.api, {'a"b.c': "=1+1", "run": "ü"}
    pairs = [f"{name}={value}" for name, value in labels.items()]
    made = {
        "/v1/jobs": api.run(kind="embedding", dataset=dataset, labels=labels),
        "/v1/datasets": api.upload(b"x", label=pairs),
    }
    for url, item in made.items():
        assert item["labels"] == labels
        assert expect(api.get(url, params={"label": pairs}))["items"] == [item]
        assert expect(api.get(url, params={"label": [pairs[0], "run=Ü"]}))["total"] == 0


def test_a_broken_upload_is_resumed_and_has_the_right_checksum(institute, simulated_h5ad):
    api, content = institute.api, simulated_h5ad.read_bytes()
    url = api.post("/v1/uploads", headers={"Upload-Length": str(len(content))}).headers["location"]
    tus = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}
    first = tus | {"Upload-Offset": 0, "Content-Length": len(content), "Host": "localhost"}
    first["Authorization"] = api.headers["authorization"]
    head = "".join(f"{name}: {value}\r\n" for name, value in first.items())
    with socket.create_connection(("127.0.0.1", institute.port)) as connection:
        connection.sendall(f"PATCH {url} HTTP/1.1\r\n{head}\r\n".encode() + content[:1000])
        threading.Event().wait(1)
    eventually(lambda: api.head(url).headers["upload-offset"] == "1000")

    def patch(offset, data):
        return api.patch(url, content=data, headers=tus | {"Upload-Offset": str(offset)})

    query = {"upload": url.rpartition("/")[2], "sha256": hashlib.sha256(content).hexdigest()}
    problem(api.post("/v1/datasets", params=query), 409, "upload_incomplete")
    problem(patch(0, content), 409, "offset_mismatch")
    problem(patch(1000, content), 413, "past_upload_length")
    assert patch(1000, content[1000:]).headers["upload-offset"] == str(len(content))
    problem(api.post("/v1/datasets", params=query | {"sha256": "0" * 64}), 422, "checksum_mismatch")
    dataset = expect(api.post("/v1/datasets", params=query, headers=WAIT), 201)
    assert (dataset["status"], dataset["sha256"]) == ("ready", query["sha256"])
    assert not institute.store.files.resumable(query["upload"]).exists()


def test_an_upload_needs_no_method_but_post(institute):
    api, tus = (
        institute.api,
        {"Content-Type": "application/offset+octet-stream", "Upload-Offset": "0"},
    )
    url = api.post("/v1/uploads", headers={"Upload-Length": "5"}).headers["location"]

    def post_as(method, url, **request):
        return api.post(url, headers=tus | {"X-HTTP-Method-Override": method}, **request)

    assert post_as("PATCH", url, content=b"abc").status_code == 204
    assert post_as("HEAD", url).headers["upload-offset"] == "3"
    assert post_as("DELETE", url).status_code == 204
    problem(post_as("HEAD", url), 404, "upload_not_found")
    problem(post_as("DELETE", f"/v1/datasets/{api.upload(b'x')['id']}"), 405)


def test_a_webhook_is_signed_and_tried_again_but_not_redirected(institute, dataset, receiver):
    api, url = institute.api, f"http://127.0.0.1:{receiver.server_port}/hook"
    refused = {"webhook": url.replace("127.0.0.1", "localhost")}
    problem(api.post("/v1/datasets", params=refused, content=b"x"), 422, "webhook_not_allowed")
    request = {"kind": "embedding", "dataset": dataset}
    problem(api.post("/v1/jobs", json=request | refused), 422, "webhook_not_allowed")
    job = api.run(request, webhook=url)
    verifier = Webhook(expect(api.get("/v1/account/webhook-secret"))["secret"])
    for _ in range(2):
        path, body, headers = receiver.received.get(timeout=60)
        event = verifier.verify(body, headers)
        assert (path, event["type"], event["data"]["id"]) == ("/hook", "job.succeeded", job["id"])
    api.upload(b"x", webhook=url)
    assert verifier.verify(*receiver.received.get(timeout=60)[1:])["type"] == "dataset.failed"
    eventually(lambda: "semitones_webhooks_pending 0.0" in api.get("/metrics").text)


def test_events_end_with_the_job_and_the_log_ties_it_to_its_request(institute, dataset):
    api, request = institute.api, {"kind": "testing", "dataset": dataset}
    job = expect(api.post("/v1/jobs", json=request, headers={"X-Request-ID": "lims-7"}), 202)["id"]
    lines = api.get(f"/v1/jobs/{job}/events").text.strip().splitlines()
    assert (lines[0], lines[-2]) == ("event: progress", "event: end")
    assert json.loads(lines[-1].removeprefix("data: ")) == api.job(job)
    logged = next(line for line in institute.log.read_text().splitlines() if "lims-7" in line)
    assert json.loads(logged)["job"] == job


def test_awkward_feature_names_stay_text(institute, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    from semitones_engine.simulation import simulate

    cells = simulate(n_cells=100, n_features=60, n_groups=2, seed=0)
    cells.var_names = [*AWKWARD, *cells.var_names[3:]]
    cells.write_h5ad(tmp_path / "cells.h5ad")
    api = institute.api
    job = api.run(dataset=api.ready(tmp_path / "cells.h5ad", name='a"b')["id"])
    query = {"feature": AWKWARD, "columns": "feature"}
    assert {row["feature"] for row in api.rows(job, "features", **query)} == set(AWKWARD)
    parquet = api.table(job, "features", format="parquet", **query).content
    assert set(pq.read_table(pa.BufferReader(parquet))["feature"].to_pylist()) == set(AWKWARD)
    csv = api.table(job, "features", format="csv", **query)
    assert set(csv.text.split()[1:]) == {"'=1+1", "<b>", '"a""b"'}
    assert csv.headers["content-disposition"] == 'attachment; filename="features.csv"'
