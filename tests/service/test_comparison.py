"""A comparison over HTTP: its refusals, tables and plots."""

import io
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks.quality.simulated_study import depleted, simulated_study
from semitones_service.views import palette
from tests.client import problem

ODD = "<i>$\\x$&"


@pytest.fixture(scope="module")
def study():
    made = simulated_study(
        4, paired=True, conditions=("ctrl", "low", ODD), cells=120, n_features=200
    )
    made = depleted(made, (made.obs.type == "type_1") & (made.obs.condition == ODD), share=0.9)
    made.X = made.X.multiply(np.arange(200) > 0).tocsr()
    made.obsm["X_umap"] = np.random.default_rng(0).normal(size=(made.n_obs, 2))
    return made


@pytest.fixture(scope="module")
def job(api, study, tmp_path_factory):
    path = tmp_path_factory.mktemp("comparison") / "study.h5ad"
    study.write_h5ad(path)
    return api.run(
        kind="comparison",
        dataset=api.ready(path)["id"],
        condition="condition",
        sample="sample",
        adjust_for=["donor"],
        selection={"n_references": 8},
    )


def drawn(api, job, name, **query):
    response = api.get(f"/v1/jobs/{job['id']}/plots/{name}", params=query | {"format": "svg"})
    assert response.status_code == 200, response.text
    return response.text, " | ".join(ElementTree.fromstring(response.text).itertext())


def test_a_confounded_request_is_refused_before_it_is_queued(api, job):
    body = {"kind": "comparison", "from": job["id"], "adjust_for": ["sample"]}
    assert "'sample'" in problem(api.post("/v1/jobs", json=body), 422, "confounded")


def test_resolved_repeats_the_job(api, job):
    assert job["resolved"]["baseline"] == "ctrl"
    again = api.run(job["resolved"], kind="comparison", dataset=job["dataset"])
    assert api.rows(again, "changes") == api.rows(job, "changes")


def test_a_job_from_a_comparison_has_its_neighbourhoods(api, job):
    by_donor = api.run(
        {"kind": "comparison", "from": job["id"]}, sample="donor", embedding={"batch": "donor"}
    )
    later = api.run({"kind": "selection", "from": by_donor["id"]})
    assert later["resolved"]["embedding"] == by_donor["resolved"]["embedding"]
    assert later["resolved"]["embedding"]["split_by"] == "condition"


def test_changes_are_filtered_by_level_and_direction(api, job, study):
    query = {"level": ODD, "direction": "negative", "max_q": 0.001, "top": 2}
    rows = api.rows(job, "changes", **query)
    assert {row["level"] for row in rows} == {ODD}
    assert (study.var.change[[row["feature"] for row in rows]] < 0).all()
    lines = api.table(job, "changes", format="gmt", **query).text.splitlines()
    assert sum(len(line.split("\t")) - 2 for line in lines) == len(rows)
    assert "'low'" in problem(api.table(job, "changes", level="high"), 422, "unknown_level")


def test_a_feature_that_was_tested_nowhere_has_no_rows(api, job):
    assert api.rows(job, "changes", feature="gene_0") == []
    problem(api.table(job, "changes", feature="gene"), 422, "unknown_feature")


@pytest.mark.parametrize("name", ["changes", "abundance", "samples"])
def test_each_table_downloads_whole(api, job, name):
    n_rows = len(api.rows(job, name))
    assert len(pq.read_table(io.BytesIO(api.table(job, name, format="parquet").content))) == n_rows
    assert len(api.table(job, name, format="tsv").text.splitlines()) == n_rows + 1 > 1


def test_the_volcano_counts_and_names_the_changes(api, job):
    rows = api.rows(job, "changes", level=ODD, max_q=0.05)
    best = min(rows, key=lambda row: row["p_value"])
    n_up = sum(row["reference"] == best["reference"] and row["z"] > 0 for row in rows)
    _, words = drawn(api, job, "volcano", level=ODD, reference=best["reference"])
    for expected in (f"{ODD} against ctrl", f"| {n_up} up |", f"| {best['feature']} |"):
        assert expected in words
    assert "| 0 up |" not in drawn(api, job, "volcano", level=ODD)[1]


def test_the_map_shows_a_loss_only_in_the_level_that_has_one(api, job):
    loss = f"fill: {palette.CHANGE[0]}"
    assert loss in drawn(api, job, "changes", level=ODD)[0]
    assert loss not in drawn(api, job, "changes", level="low")[0]
    assert "not tested" in drawn(api, job, "changes", feature="gene_0")[1]
