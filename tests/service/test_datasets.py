import hashlib
import socket

import pytest

from tests.client import WAIT, expect, problem
from tests.servers import eventually

MTX = b"%%MatrixMarket matrix coordinate integer general\n3 2 2\n1 1 5\n3 2 7\n"


def is_empty(folder):
    return not any(folder.iterdir())


def test_the_dataset_says_what_was_read(api, simulated_h5ad):
    content = simulated_h5ad.read_bytes()
    response = api.post("/v1/datasets", params={"name": "Zellen ü"}, content=content)
    expect(response, 202)
    dataset = expect(api.get(response.headers["location"], headers=WAIT))
    assert (dataset["name"], dataset["status"], dataset["error"]) == ("Zellen ü", "ready", None)
    assert (dataset["n_cells"], dataset["n_features"]) == (400, 300)
    assert dataset["sha256"] == hashlib.sha256(content).hexdigest()
    assert [(m["name"], m["values"]) for m in dataset["matrices"]] == [("X", "counts")]
    assert "group" in [column["name"] for column in dataset["cell_columns"]]
    assert dataset in expect(api.get("/v1/datasets", params={"status": "ready"}))["items"]


def test_cells_and_features_are_tables(api, simulated):
    url = f"/v1/datasets/{simulated['id']}"
    cells = expect(api.get(f"{url}/cells", params={"columns": "cell,group", "limit": 3}))
    assert (cells["total"], list(cells["rows"][0])) == (400, ["cell", "group"])
    last = expect(api.get(f"{url}/features"))["rows"][-1]
    found = expect(api.get(f"{url}/features", params={"feature": last["feature_name"]}))
    assert found["rows"] == [last]
    problem(api.get(f"{url}/features", params={"feature": "?"}), 422, "unknown_feature")
    problem(api.get(f"{url}/features", params={"matrix": "raw"}), 422, "unknown_matrix")


def test_a_body_sent_in_chunks_as_a_form_is_still_a_file(api):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    response = api.post("/v1/datasets", content=iter([MTX[:9], MTX[9:]]), headers=form | WAIT)
    assert expect(response, 201)["n_cells"] == 2


def test_one_multipart_file_is_the_same_as_a_raw_one(api, embedded):
    content = MTX.replace(b"\n3 2 2", b"\n" + b"% more than one block\r\n" * 300_000 + b"3 2 2")
    files = {"file": ("../../matrix.mtx", content)}
    dataset = expect(api.post("/v1/datasets", files=files, headers=WAIT), 201)
    assert dataset["sha256"] == hashlib.sha256(content).hexdigest()
    assert not list(embedded.data_dir.parent.rglob("matrix.mtx"))


def test_a_failed_upload_is_read_again_with_other_options(stack):
    api = stack.api
    files = [
        ("files", ("spliced/matrix.mtx", MTX)),
        ("files", ("unspliced/matrix.mtx", MTX.replace(b"3 2 2", b"3 4 2"))),
    ]
    failed = expect(api.post("/v1/datasets", files=files, headers=WAIT), 201)
    assert failed["status"] == "failed"
    assert "unspliced/matrix.mtx" in failed["error"]["detail"]
    request = {"kind": "testing", "dataset": failed["id"]}
    problem(api.post("/v1/jobs", json=request), 409, "dataset_failed")

    url = f"/v1/datasets/{failed['id']}/read"
    ready = expect(api.post(url, params={"matrix": "unspliced"}, headers=WAIT), 201)
    assert (ready["id"], ready["status"], ready["error"]) == (failed["id"], "ready", None)
    assert ready["n_cells"] == 4
    eventually(lambda: not stack.store.files.dataset_upload(ready["id"]).exists())
    problem(api.post(url), 409, "dataset_not_failed")


def test_a_cell_table_adds_to_a_dataset_and_never_replaces(stack, simulated_h5ad):
    api = stack.api
    url = f"/v1/datasets/{api.ready(simulated_h5ad)['id']}"
    cells = [row["cell"] for row in expect(api.get(f"{url}/cells"))["rows"]]
    rows = [f"{cell},{i % 20},{i // 20},d{i % 2}" for i, cell in enumerate([*cells, "stranger"])]
    table = "\n".join(["cell,x,y,donor", *rows])

    def add():
        options = {"embedding": "slide"}
        return expect(api.post(f"{url}/cells", params=options, content=table, headers=WAIT), 201)

    job = add()
    assert (job["kind"], job["status"]) == ("cell_table", "succeeded")
    assert job["warnings"]
    dataset = expect(api.get(url))
    assert "slide" in [embedding["name"] for embedding in dataset["embeddings"]]
    api.run(dataset=dataset["id"], embedding={"source": "slide"}, testing={"covariates": ["donor"]})

    table = table.replace("d1", "d2")
    assert add()["error"]["code"] == "name_taken"
    assert expect(api.get(url)) == dataset


def test_deleting_a_dataset_removes_its_jobs_and_bytes(stack, simulated_h5ad):
    dataset = stack.api.ready(simulated_h5ad)["id"]
    job = stack.api.run(dataset=dataset)
    assert stack.api.delete(f"/v1/datasets/{dataset}").status_code == 204
    problem(stack.api.get(f"/v1/datasets/{dataset}"), 404, "dataset_not_found")
    problem(stack.api.table(job, "markers"), 404, "job_not_found")
    assert not stack.store.files.dataset(dataset).exists()


@pytest.mark.parametrize("damage", ["html", "cut_h5ad", "cut_mtx"])
def test_a_bad_file_fails_with_a_problem_and_the_service_carries_on(api, simulated_h5ad, damage):
    content = {
        "html": b"<!DOCTYPE html><html>403 Forbidden</html>",
        "cut_h5ad": simulated_h5ad.read_bytes()[:20_000],
        "cut_mtx": MTX[:-6],
    }[damage]
    dataset = api.upload(content)
    assert (dataset["status"], dataset["error"]["status"]) == ("failed", 422)
    assert api.ready(MTX)


@pytest.mark.parametrize(
    ("sent", "status", "code"),
    [
        ({"content": b""}, 422, "empty_upload"),
        ({"content": MTX, "params": {"orientation": "up"}}, 422, "invalid_request"),
        ({"content": MTX, "params": {"nmae": "x"}}, 422, "invalid_request"),
        ({"files": [("f", ("m.mtx", MTX))] * 2}, 422, "duplicate_file"),
        ({"files": {"f": ("m.mtx", MTX)}, "data": {"name": "x"}}, 422, "not_a_file"),
        *(
            ({"content": body, "headers": {"Content-Type": type_}}, 400, "malformed_multipart")
            for type_, body in [
                ("multipart/form-data", MTX),
                ("multipart/form-data; boundary=b", MTX),
                (
                    "multipart/form-data; boundary=b",
                    b'--b\r\nContent-Disposition: form-data; filename="m"\r\n\r\n' + MTX,
                ),
            ]
        ),
    ],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(embedded, sent, status, code):
    problem(embedded.api.post("/v1/datasets", **sent), status, code)
    assert is_empty(embedded.store.files.incoming)


def start_upload(stack, n_bytes):
    connection = socket.create_connection(("127.0.0.1", stack.port))
    head = f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {n_bytes}\r\n\r\n"
    connection.sendall(head.encode() + MTX)
    return connection


def test_an_upload_that_breaks_off_leaves_nothing(embedded):
    incoming = embedded.store.files.incoming
    with start_upload(embedded, 10**6):
        eventually(lambda: not is_empty(incoming))
    eventually(lambda: is_empty(incoming))


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(embedded):
    with start_upload(embedded, 10**15) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_limits_hold_for_a_body_of_unknown_length(new_stack):
    stack = new_stack(limits__max_bytes=1000, limits__max_members=2)
    stack.spawn("api", "--port", stack.port)
    api = stack.until("/healthz").api
    assert "1,000 bytes" in problem(api.post("/v1/datasets", content=iter([MTX] * 99)), 413)
    files = [("f", (name, MTX)) for name in "abc"]
    problem(api.post("/v1/datasets", files=files), 413, "too_many_files")
    assert is_empty(stack.store.files.incoming)
