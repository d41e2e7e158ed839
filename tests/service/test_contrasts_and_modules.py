"""Contrasts, modules and activities, through HTTP."""

import numpy as np
import pytest

from benchmarks.quality.planted import planted
from semitones_engine import score_sets, set_activities
from tests.client import problem

SUBSET = {"where": {"kept": [True]}}


@pytest.fixture(scope="module")
def data():
    data = planted("types", n_cells=600, n_genes=500, effect=1.5)
    data.obs["kind"] = data.obsm["activities"][:, 1:6].argmax(axis=1).astype(str)
    data.obs["kept"] = np.arange(data.n_obs) % 10 > 0
    return data


@pytest.fixture(scope="module")
def first(api, data, tmp_path_factory):
    path = tmp_path_factory.mktemp("planted") / "planted.h5ad"
    data.write_h5ad(path)
    return api.run(dataset=api.ready(path)["id"], subset=SUBSET)


def values(api, job, feature):
    response = api.get(f"/v1/jobs/{job['id']}/values", params={"feature": feature})
    assert response.status_code == 200, response.text
    return np.frombuffer(response.content, "<f4")


def test_with_no_sides_each_reference_is_set_against_its_parent(api, first):
    job = api.run({"kind": "contrast", "from": first["id"]})
    parents = {row["reference"]: row["parent"] for row in api.rows(first, "references")}
    assert any(parents.values())
    assert {row["reference"]: row["against"] for row in api.rows(job, "scores", top=1)} == parents


def test_two_sides_count_as_the_reference_a(api, data, first):
    sides = {
        "a": {"where": {"kind": [0]}},
        "b": {"cells": list(data.obs_names[data.obs.kind == "1"])},
    }
    job = api.run({"kind": "contrast", "from": first["id"], **sides})
    best = api.rows(job, "markers", reference="a", top=10)
    assert set(data.var.module[[row["feature"] for row in best]]) == {1}
    assert api.rows(api.run(job["resolved"]), "markers", top=10) == best
    assert api.table(job, "h5ad").status_code == 200

    request = {"kind": "contrast", "from": job["id"]}
    overlapping = api.post("/v1/jobs", json=request | {"b": {"where": {"kind": [0, 1]}}})
    assert "overlap" in problem(overlapping, 422, "overlapping_sides")
    assert "`b`" in problem(
        api.post("/v1/jobs", json=request | {"b": {"cells": []}}), 422, "empty_side"
    )


def test_a_module_has_an_activity_in_each_analysed_cell(api, data, first):
    job = api.run({"kind": "modules", "from": first["id"]})
    modules, features = api.rows(job, "modules"), api.rows(job, "features")
    assert len(modules) >= 6
    for module in modules[:3]:
        heaviest = next(row["feature"] for row in features if row["module"] == module["module"])
        activity, kept = values(api, job, module["module"]), data.obs.kept.to_numpy()
        assert np.array_equal(np.isnan(activity), ~kept)
        assert np.corrcoef(activity[kept], values(api, job, heaviest)[kept])[0, 1] > 0.6
        assert np.array_equal(activity, values(api, job, module["name"]), equal_nan=True)
    missing = api.get(f"/v1/jobs/{job['id']}/values", params={"feature": "module_99"})
    problem(missing, 422, "unknown_feature")
    assert api.table(job, "h5ad").status_code == 200


@pytest.mark.parametrize("way", ["min", "max", "median", "product", "mean", "any"])
def test_a_sets_activity_is_what_was_scored(api, data, first, way):
    common = list(data.var_names[np.argsort(np.ravel(data.X.sum(axis=0)))[-200::50]])
    sets = {"gene_1": [*common, "absent"], "nothing": ["absent"]}
    options = {"combine": way, "subset": SUBSET, "testing": {"cross_fit": False}}
    job = api.run({"kind": "feature_sets", "from": first["id"], "sets": sets, **options})
    expected = set_activities(score_sets(data, sets, threads=1, **options))
    assert expected[:, 0].std() > 0
    for name, own in zip(sets, expected.T, strict=True):
        assert values(api, job, name)[data.obs.kept] == pytest.approx(own, rel=1e-4)
