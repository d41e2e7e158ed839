import io
from xml.etree import ElementTree

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from semitones_engine.simulation import simulate
from tests.client import expect, problem

ODD = "<b>$\\x$&"


@pytest.fixture(scope="module")
def cells():
    made = simulate(n_cells=300, n_features=200, n_groups=3, log_factor=1, seed=1)
    made.var_names = [ODD + name for name in made.var_names]
    made.obsm["X_solid"] = np.random.default_rng(0).normal(size=(300, 3))
    made.obs["kept"] = np.arange(300) >= 10
    made.obs["age"] = np.arange(300) / 2
    made.obs["cluster"] = [["c10", "c2", None][i % 3] for i in range(300)]
    return made


@pytest.fixture(scope="module")
def job(api, cells, tmp_path_factory):
    path = tmp_path_factory.mktemp("views") / "cells.h5ad"
    cells.write_h5ad(path)
    return api.run(
        dataset=api.ready(path)["id"],
        subset={"where": {"kept": [True]}},
        embedding={"source": "computed"},
        selection={"n_references": 4},
    )


def floats(api, path, **query):
    response = api.get(f"/v1/{path}", params=query)
    assert response.status_code == 200, response.text
    return np.frombuffer(response.content, "<f4")


def test_coordinates_and_columns_are_the_files(api, job, cells):
    path = f"datasets/{job['dataset']}"
    solid = cells.obsm["X_solid"].astype(np.float32)
    assert np.array_equal(floats(api, f"{path}/coordinates"), solid[:, :2].ravel())
    assert np.array_equal(floats(api, f"{path}/coordinates", dimensions=3), solid.ravel())
    assert np.array_equal(floats(api, f"{path}/values", column="age"), cells.obs["age"])
    groups = expect(api.get(f"/v1/{path}/groups", params={"column": "cluster"}))
    assert groups == {"levels": ["c2", "c10"], "codes": [1, 0, -1] * 100}


def test_a_features_counts_are_normalised_and_missing_for_cells_left_out(api, job, cells):
    counts = cells.to_df()
    expected = np.log1p(counts.iloc[:, 7] / counts.sum(axis=1) * 10_000).where(cells.obs["kept"])
    values = floats(api, f"jobs/{job['id']}/values", feature=cells.var_names[7])
    np.testing.assert_allclose(values, expected, rtol=1e-5)


def test_each_type_of_feature_is_normalised_within_itself(api, cells, tmp_path):
    mixed = cells.copy()
    kinds = ["Antibody Capture"] * 10 + ["Gene Expression"] * 170 + ["Peaks"] * 10
    mixed.var["feature_types"] = kinds = np.array([*kinds, *["Antibody Capture"] * 10])
    mixed.write_h5ad(tmp_path / "mixed.h5ad")
    job = api.run(dataset=api.ready(tmp_path / "mixed.h5ad")["id"], kind="scoring")
    path, counts = f"jobs/{job['id']}/values", mixed.to_df()
    for name in mixed.var_names[[3, 20, 195]]:
        totals = counts.loc[:, kinds == mixed.var["feature_types"][name]].sum(axis=1)
        expected = np.log1p(counts[name] / totals * 10_000)
        np.testing.assert_allclose(floats(api, path, feature=name), expected, rtol=1e-5)
    peak = mixed.var_names[185]
    assert np.array_equal(floats(api, path, feature=peak), counts[peak] > 0)


def test_a_plan_gives_the_settings_and_starts_nothing(api, job):
    before = expect(api.get("/v1/jobs", params={"dataset": job["dataset"]}))["total"]
    request = {"kind": "testing", "from": job["id"], "testing": {"alpha": 0.01}}
    planned = expect(api.post("/v1/jobs/plan", json=request))
    assert planned["testing"] == job["resolved"]["testing"] | {"alpha": 0.01}
    assert planned["subset"] == job["resolved"]["subset"]
    assert expect(api.get("/v1/jobs", params={"dataset": job["dataset"]}))["total"] == before
    wrong = request | {"embedding": {"source": "no"}}
    problem(api.post("/v1/jobs/plan", json=wrong), 422, "unknown_embedding")


def test_a_neighbourhoods_make_up_is_its_share_of_membership(api, job, cells):
    path = f"jobs/{job['id']}"
    weights = pd.Series(floats(api, f"{path}/similarities", reference=1), cells.obs_names)
    expected = weights.groupby(cells.obs["cluster"].astype(object).fillna("no value")).sum()
    parts = expect(api.get(f"/v1/{path}/composition?reference=1&column=cluster"))
    found = {part["value"]: part["share"] for part in parts}
    assert found == pytest.approx((expected / weights.sum()).to_dict(), rel=1e-4)
    ranges = expect(api.get(f"/v1/{path}/composition?reference=1&column=age"))
    assert [part["share_of_all"] for part in ranges] == pytest.approx([0.25] * 4, abs=0.02)


def test_similarities_are_the_kernels_to_within_half_a_step(api, job, cells):
    rbf = api.run(
        {"from": job["id"]},
        kind="scoring",
        embedding={"source": "X_solid"},
        selection={"cells": list(cells.obs_names[[50, 20]])},
        similarity={"gamma": 0.5},
    )
    points = cells.obsm["X_solid"]
    expected = np.exp(-0.5 * ((points - points[20]) ** 2).sum(axis=1))[10:]
    found = floats(api, f"jobs/{rbf['id']}/similarities", reference=cells.obs_names[20])
    assert np.isnan(found[:10]).all()
    rescaled = (expected - expected.min()) / np.ptp(expected)
    np.testing.assert_allclose(found[10:], rescaled, atol=0.51 / 255)


def test_a_layout_gives_coordinates_to_a_dataset_without_any(api, simulated_h5ad):
    dataset = api.ready(simulated_h5ad)["id"]
    path = f"datasets/{dataset}/coordinates"
    assert '"kind": "layout"' in problem(api.get(f"/v1/{path}"), 409, "no_coordinates")
    layout = api.run(kind="layout", dataset=dataset)
    places = floats(api, path)
    assert places.size == 2 * anndata.read_h5ad(simulated_h5ad).n_obs
    assert np.isfinite(places).all()
    assert np.array_equal(places, floats(api, path, layout=api.run(layout["resolved"])["id"]))


@pytest.mark.parametrize("plot", ["references", "feature", "markers", "tree"])
def test_plots_are_pictures_in_which_names_stay_text(api, job, cells, plot):
    query = {"references": {"column": "cluster"}, "feature": {"feature": cells.var_names[0]}}
    if plot == "tree":
        job = api.run({"from": job["id"]}, kind="coenrichment")
    path, query = f"/v1/jobs/{job['id']}/plots/{plot}", query.get(plot, {})
    assert imread(io.BytesIO(api.get(path, params=query).content)).std() > 0.05
    svg = ElementTree.fromstring(api.get(path, params=query | {"format": "svg"}).content)
    assert ("c10" if plot == "references" else ODD) in "".join(svg.itertext())


@pytest.mark.parametrize(
    ("path", "status", "code"),
    [
        ("datasets/{dataset}/coordinates?embedding=no", 422, "unknown_embedding"),
        ("datasets/{dataset}/coordinates?layout={id}", 422, "not_a_layout"),
        ("datasets/{dataset}/values?column=cluster", 422, "not_numeric"),
        ("datasets/{dataset}/groups?column=no", 422, "unknown_column"),
        ("jobs/{id}/values?feature=no", 422, "unknown_feature"),
        ("jobs/{id}/similarities?reference=no", 422, "unknown_reference"),
        ("jobs/{id}/plots/markers?reference=no", 422, "unknown_reference"),
        ("jobs/{id}/colours?column=no", 422, "unknown_column"),
        ("jobs/{id}/colours?column=age&reference=1", 422, "invalid_request"),
        ("jobs/{id}/colours?change=abundance", 404, "table_not_found"),
        ("jobs/{id}/plots/references?window=1&window=0&window=0&window=1", 422, "invalid_request"),
        ("jobs/{id}/plots/tree", 404, "table_not_found"),
    ],
)
def test_what_cannot_be_shown_is_a_problem(api, job, path, status, code):
    problem(api.get(f"/v1/{path.format(**job)}"), status, code)
