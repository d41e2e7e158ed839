import io

import anndata
import pytest

from tests.client import expect, problem


@pytest.fixture
def job(api, simulated_job):
    return api.run({"from": simulated_job["id"]})


def test_a_dataset_and_a_job_are_renamed(api, job):
    for url in (f"/v1/datasets/{api.upload(b'x')['id']}", f"/v1/jobs/{job['id']}"):
        assert expect(api.patch(url, json={"name": "Donor 1"}))["name"] == "Donor 1"
        assert expect(api.patch(url, json={})) == expect(api.get(url))
        assert expect(api.get(url))["name"] == "Donor 1"
        for name in ("", "a\0b", "x" * 201):
            assert "`name`" in problem(api.patch(url, json={"name": name}), 422)
        assert expect(api.patch(url, json={"name": None}))["name"] is None


def test_names_of_references_show_in_tables_and_exports(api, job):
    def name(names):
        return api.patch(f"/v1/jobs/{job['id']}", json={"reference_names": names})

    before = api.rows(job, "references")
    first, second = (row["reference"] for row in before[:2])
    expect(name({"1": "T cells"}))
    assert expect(name({second: "=B"}))["reference_names"] == {first: "T cells", second: "=B"}
    after = api.rows(job, "references")
    assert [row["name"] for row in after] == ["T cells", "=B", *(r.get("name") for r in before[2:])]
    assert "'=B" in api.table(job, "references", format="csv").text
    assert api.table(job, "scores", format="gmt", top=1).text.startswith(f"{first}\tT cells\t")
    exported = anndata.read_h5ad(io.BytesIO(api.table(job, "h5ad").content))
    assert list(exported.uns["references"]["name"][:2]) == ["T cells", "=B"]

    problem(name({"13": "none"}), 422, "unknown_reference")
    assert expect(name({"2": None}))["reference_names"] == {first: "T cells"}
    expect(name(None))
    assert api.rows(job, "references") == before


def test_a_reference_is_asked_for_by_its_number(api, simulated_job):
    third = api.rows(simulated_job, "references")[2]["reference"]
    by_name = api.rows(simulated_job, "scores", reference=third)
    assert by_name
    assert api.rows(simulated_job, "scores", reference=[3, third]) == by_name
    for number in ("0", "13", "-1"):
        problem(api.table(simulated_job, "scores", reference=number), 422, "unknown_reference")


def test_a_cells_name_goes_before_a_number(api, simulated_h5ad, tmp_path):
    cells = anndata.read_h5ad(simulated_h5ad)
    cells.obs_names = list(map(str, range(len(cells))))
    cells.write_h5ad(tmp_path / "cells.h5ad")
    dataset = api.ready(tmp_path / "cells.h5ad")["id"]
    job = api.run(kind="scoring", dataset=dataset, selection={"cells": ["2", "50", "70"]})
    asked = {key: api.rows(job, "scores", reference=key, top=1)[0]["reference"] for key in "123"}
    assert asked == {"1": "2", "2": "2", "3": "70"}
