"""Keys, owners, and what a web page may do."""

import subprocess

import pytest

from tests.client import expect, problem
from tests.stacks import SEMITONES, environment

OPEN_PATHS = {"/healthz", "/readyz", "/metrics"}


def every_request(api, **ids):
    """One for each operation in the OpenAPI document, with examples for what it requires."""
    for path, operations in expect(api.get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            given = {"path": {}, "query": {}, "header": {}}
            for parameter in operation.get("parameters", []):
                if parameter.get("required"):
                    example = parameter["schema"].get("examples", ["0"])[0]
                    given[parameter["in"]][parameter["name"]] = ids.get(parameter["name"], example)
            url = path.format(**given["path"])
            yield path, (method, url), {"params": given["query"], "headers": given["header"]}


def test_every_data_route_needs_a_key_before_it_takes_a_body(institute):
    before = expect(institute.api.get("/v1/account"))
    for path, line, parts in every_request(institute.api):
        response = institute.keyless.request(*line, **parts, content=b"{ not JSON")
        assert (response.status_code == 401) == (path not in OPEN_PATHS), line
    assert expect(institute.api.get("/v1/account")) == before
    assert institute.keyless.get("/").status_code == 200


def test_another_owners_things_do_not_exist(institute, simulated_h5ad):
    api, stranger = institute.api, institute.client("stranger")
    dataset = api.ready(simulated_h5ad)["id"]
    job = api.run(dataset=dataset)["id"]
    upload = api.post("/v1/uploads", headers={"Upload-Length": "0"}).headers["location"]
    ids = {"dataset_id": dataset, "job_id": job, "upload_id": upload.rpartition("/")[2]}
    for path, line, parts in every_request(api, **ids):
        if "{" in path:
            body = {"name": "mine"} if line[0] == "patch" else None
            assert stranger.request(*line, **parts, json=body).status_code == 404, line
    own = stranger.ready(simulated_h5ad)["id"]
    for source in ({"dataset": dataset}, {"from": job}, {"from": job, "dataset": own}):
        problem(stranger.post("/v1/jobs", json={"kind": "testing", **source}), 404)
    problem(stranger.post("/v1/datasets", params={"upload": ids["upload_id"]}), 404)
    assert dataset not in stranger.get("/v1/datasets").text + stranger.get("/v1/jobs").text
    assert api.job(job)["status"] == "succeeded"


def test_keys_take_effect_at_once_and_revoking_the_last_opens_nothing(new_stack):
    stack = new_stack()
    stack.spawn("api", "--port", stack.port)
    api = stack.until("/healthz").api

    def keys(*arguments):
        command = [*SEMITONES, "keys", *arguments]
        return subprocess.check_output(command, env=environment(**stack.settings), text=True)

    expect(api.get("/v1/jobs"))
    key = keys("create", "lab").strip()
    problem(api.get("/v1/jobs"), 401, "key_required")
    headers = {"Authorization": f"Bearer {key}", "Host": "markers.example.org"}
    expect(api.get("/v1/jobs", headers=headers))
    assert not any(key.encode() in file.read_bytes() for file in stack.data_dir.glob("*.db*"))
    keys("revoke", keys("list").split()[0])
    problem(api.get("/v1/jobs", headers=headers), 401, "invalid_key")
    problem(api.get("/v1/jobs"), 401, "key_required")


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "example.org"}, "foreign_host"),
        ({"Host": "127.0.0.1.example.org"}, "foreign_host"),
        ({"Origin": "https://example.org"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
def test_without_keys_a_foreign_page_is_refused(stack, headers, code):
    problem(stack.api.post("/v1/datasets", content=b"x", headers=headers), 403, code)
    expect(stack.api.get("/v1/jobs", headers={"Origin": stack.url}))


def test_a_prefix_and_origins_are_settings(new_stack):
    portal = "https://portal.example.org"
    stack = new_stack(path_prefix="/tools/markers", cors_origins=portal)
    stack.spawn("api", "--port", stack.port)
    api = stack.until("/healthz").api
    for prefix in ("", "/tools/markers"):
        for origin in (stack.url, portal):
            response = api.post(f"{prefix}/v1/datasets", content=b"x", headers={"Origin": origin})
            assert response.headers["location"].startswith("/tools/markers/v1/datasets/")
        assert response.headers["access-control-allow-origin"] == portal
        assert api.get(f"{prefix}/").status_code == 200
    expect(api.get(expect(api.get("/v1/datasets?limit=1"))["next"]))
    asked = {"Origin": portal, "Access-Control-Request-Method": "DELETE"}
    assert api.options("/v1/jobs", headers=asked).status_code == 200
