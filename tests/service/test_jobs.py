import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.client import expect, problem


def test_a_job_is_accepted_at_once_and_can_be_waited_for(api, simulated):
    request = {"kind": "scoring", "dataset": simulated["id"], "selection": {"n_references": 5}}
    response = api.post("/v1/jobs", json=request)
    queued = expect(response, 202)
    assert (queued["status"], queued["request"], queued["resolved"]) == ("queued", request, None)
    job = expect(
        api.get(response.headers["location"], headers={"Prefer": "respond-async, wait=60"})
    )
    assert (job["status"], job["progress"]["fraction"], job["attempts"]) == ("succeeded", 1, 1)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["timings"]["total"] > 0
    assert "semitones-service" in job["versions"]


@pytest.mark.parametrize(
    ("kind", "has", "lacks"),
    [
        ("embedding", "cells", "references"),
        ("selection", "references", "scores"),
        ("scoring", "scores", "markers"),
        ("testing", "markers", "edges"),
    ],
)
def test_the_kind_says_how_far_a_job_runs(api, simulated, kind, has, lacks):
    job = api.run(kind=kind, dataset=simulated["id"])
    assert '"auto"' not in json.dumps(job["resolved"])
    tables = {t["name"]: t for t in expect(api.get(f"/v1/jobs/{job['id']}/results"))["tables"]}
    assert expect(api.get(tables[has]["url"]))["total"] == tables[has]["n_rows"] > 0
    assert has in problem(api.table(job, lacks), 404, "table_not_found")


def test_posting_resolved_repeats_the_result(api, simulated_h5ad, simulated_job):
    resolved = simulated_job["resolved"]
    # On a new copy of the data, where no cached stage can answer.
    again = api.run(resolved, dataset=api.ready(simulated_h5ad)["id"])
    assert again["resolved"] | {"dataset": resolved["dataset"]} == resolved
    assert api.rows(again, "scores") == api.rows(simulated_job, "scores")


def test_from_keeps_the_earlier_settings_and_outlives_its_source(api, simulated):
    options = {"selection": {"n_references": 7}, "testing": {"alpha": 0.01}}
    first = api.run(options, kind="selection", dataset=simulated["id"])
    references = [row["reference"] for row in api.rows(first, "references")]
    second = api.run({"from": first["id"]}, testing={"correction": "bonferroni"})
    assert api.delete(f"/v1/jobs/{first['id']}").status_code == 204
    problem(api.get(f"/v1/jobs/{first['id']}"), 404, "job_not_found")
    assert [row["reference"] for row in api.rows(second, "references")] == references
    testing = second["resolved"]["testing"]
    assert (testing["alpha"], testing["correction"]) == (0.01, "bonferroni")


def test_from_refuses_another_dataset(api, simulated_h5ad, simulated_job):
    other = api.ready(simulated_h5ad)["id"]
    request = {"kind": "testing", "from": simulated_job["id"], "dataset": other}
    problem(api.post("/v1/jobs", json=request), 422, "dataset_mismatch")


@pytest.mark.parametrize(
    ("fields", "status", "code", "named"),
    [
        ({"embedding": {"source": "X_tsne"}}, 422, "unknown_embedding", "X_tsne"),
        ({"selection": {"cells": ["nobody"]}}, 422, "unknown_cell", "nobody"),
        ({"selection": {"n_references": 1999}}, 422, "invalid_option", "400 cells"),
        ({"selection": {"n_references": 0}}, 422, "invalid_request", "`selection.n_references`"),
        ({"similarity": {"gamma": -1}}, 422, "invalid_request", "`similarity.gamma`"),
        ({"testing": {"alpha": float("nan")}}, 422, "invalid_request", "`testing.alpha`"),
        ({"gama": 1}, 422, "invalid_request", "`gama`"),
        ({"kind": "clustering"}, 422, "invalid_request", "'testing'"),
        ({"dataset": None}, 422, "invalid_request", "`from`"),
        ({"dataset": "ds_\x00"}, 404, "dataset_not_found", "/v1/datasets"),
        ({"from": "job_0"}, 404, "job_not_found", "job_0"),
        ({"selection": {"cells": ["\ud800"]}}, 422, "invalid_request", "Unicode"),
    ],
)
def test_a_bad_request_is_refused_at_once_with_its_cause(
    api, simulated, fields, status, code, named
):
    body = json.dumps({"kind": "testing", "dataset": simulated["id"]} | fields)
    response = api.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
    assert named in problem(response, status, code)


def test_a_body_that_is_no_request_at_all_is_explained(api):
    assert "application/json" in problem(api.post("/v1/jobs", data={"kind": "testing"}), 422)
    assert "`kind` is missing" in problem(api.post("/v1/jobs", json={}), 422)
    cut = api.post("/v1/jobs", content='{"kind":', headers={"Content-Type": "application/json"})
    assert "JSON" in problem(cut, 422)


def test_unknown_routes_and_methods_are_problems_too(api):
    problem(api.get("/v2/jobs"), 404, "not_found")
    response = api.put("/v1/jobs")
    problem(response, 405, "method_not_allowed")
    assert response.headers["allow"] == "GET, POST"


def test_what_only_the_worker_can_see_fails_the_job_with_a_problem(api, simulated):
    request = {"kind": "testing", "dataset": simulated["id"], "subset": {"min_depth": 1e30}}
    job = api.job(expect(api.post("/v1/jobs", json=request), 202)["id"], wait=True)
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert (job["error"]["status"], job["error"]["code"]) == (422, "too_few_cells")
    assert job["error"]["detail"] in problem(api.table(job, "markers"), 409, "job_failed")


def test_a_finished_job_cannot_be_cancelled(api, simulated_job):
    problem(api.post(f"/v1/jobs/{simulated_job['id']}/cancel"), 409, "job_finished")


def test_many_clients_get_one_result_and_a_paged_list(stack, simulated_h5ad):
    api, dataset = stack.api, stack.api.ready(simulated_h5ad)["id"]
    with ThreadPoolExecutor(12) as clients:
        jobs = list(clients.map(lambda _: api.run(dataset=dataset), range(12)))
    assert len({api.table(job, "markers", format="csv").text for job in jobs}) == 1

    page = expect(api.get("/v1/jobs", params={"dataset": dataset, "limit": 5}))
    assert page["total"] == 12
    listed = page["items"]
    while page["next"]:
        api.delete(f"/v1/jobs/{listed[-1]['id']}")
        page = expect(api.get(page["next"]))
        listed += page["items"]
    assert listed == sorted(jobs, key=lambda job: (job["created_at"], job["id"]), reverse=True)


def test_adding_a_reference_gives_the_tables_of_a_fresh_job_with_it(api, simulated, simulated_job):
    taken = {row["reference"] for row in api.rows(simulated_job, "references")}
    added = {"add": [next(cell for i in range(1, 99) if (cell := f"cell_{i}") not in taken)]}
    extended = api.run({"from": simulated_job["id"], "selection": added})
    fresh = api.run(dataset=simulated["id"], selection={"n_references": 12, **added})
    assert extended["resolved"] == fresh["resolved"]
    for table in ("scores", "markers", "features", "references"):
        assert (
            api.table(extended, table, format="csv").text
            == api.table(fresh, table, format="csv").text
        )
