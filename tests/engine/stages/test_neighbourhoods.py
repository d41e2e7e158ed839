"""Embedding, selection and similarity."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from semitones_engine import find_markers, simulate
from semitones_engine.stages.embedding import graph
from semitones_engine.stages.embedding.kmeans import kmeans_centres
from semitones_engine.stages.embedding.neighbours import distinct_nearest, nearest
from semitones_engine.stages.embedding.regions import Regions
from semitones_engine.stages.selection import geometric
from tests.engine.made import three_groups, tissue


@pytest.mark.parametrize("seed", range(4))
def test_nearest_neighbours_are_exact(seed):
    rng = np.random.default_rng(seed)
    queries, targets = rng.normal(size=(600, 8)), rng.normal(size=(rng.integers(20, 1500), 8))
    distances = cdist(queries, targets)
    found = np.take_along_axis(distances, nearest(queries, targets, 15), axis=1)
    assert_allclose(found, np.sort(distances)[:, :15], rtol=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_of_equally_near_targets_the_first_wins_for_any_shape(seed):
    rng = np.random.default_rng(seed)
    n_queries, n_targets, width = rng.integers(1, [70, 70, 40])
    queries, targets = (rng.integers(-2, 3, (n, width)) * 1.0 for n in (n_queries, n_targets))
    k = rng.integers(1, n_targets + 1)
    expected = cdist(queries, targets, "sqeuclidean").argsort(kind="stable")[:, :k]
    assert_array_equal(nearest(queries, targets, k), expected)


def test_a_search_by_regions_finds_nearly_all_the_nearest():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(8000, 8)) + 4 * rng.normal(size=(10, 8)).repeat(800, 0)).astype("f4")
    regions = Regions.of(points, seed=0)
    found, exact = regions.nearest(points, 15), nearest(points, points, 15)
    assert len(regions.centres) > 1
    assert (exact[:, :, None] == found[:, None]).any(axis=2).mean() > 0.98


@pytest.mark.parametrize("seed", range(12))
def test_selections_give_exactly_n_distinct_cells_even_when_cells_coincide(seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, [2, 50][seed % 2], (rng.integers(10, 120), 2)).astype(np.float32)
    for n in (1, rng.integers(2, len(points)), len(points)):
        assert len(set(geometric.dissimilar(points, n))) == n
        assert len(set(geometric.farthest(points, n))) == n
        assert len(set(distinct_nearest(kmeans_centres(points, n, seed=seed), points))) == n


def test_farthest_takes_the_cell_farthest_from_all_chosen():
    points = np.array([[0.0], [1], [5], [9], [10], [20]])
    assert list(geometric.farthest(points, 4)) == [5, 0, 4, 2]


def test_kernels_follow_their_formulas():
    data = three_groups(100)
    data.obsm["X_map"] = points = np.random.default_rng(0).normal(size=(100, 3))
    near = cdist(points, points).argsort()[:, :10]
    shared = np.array([np.isin(row, near[7]).sum() for row in near])
    gaps = points - points[7]
    for similarity, expected in [
        ({"gamma": 0.3}, np.exp(-0.3 * (gaps**2).sum(axis=1))),
        ({"kernel": "laplacian", "gamma": 0.3}, np.exp(-0.3 * np.abs(gaps).sum(axis=1))),
        ({"kernel": "inverse_distance"}, 1 / (1 + np.linalg.norm(gaps, axis=1))),
        ({"kernel": "knn_jaccard", "size": 10}, shared / (20 - shared)),
    ]:
        analysis = find_markers(
            data,
            embedding={"source": "X_map"},
            selection={"cells": ["cell_8"]},
            similarity=similarity,
        )
        assert_allclose(analysis.pipeline.similarities[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "graph"])
def test_a_size_is_asked_for_in_cells(kernel):
    analysis = find_markers(tissue(30), similarity={"kernel": kernel, "size": 80})
    assert np.median(analysis.tables["references"]["effective_cells"]) == pytest.approx(80, rel=0.2)


@pytest.mark.parametrize("kernel", ["auto", "graph"])
def test_rescaling_coordinates_changes_nothing(kernel):
    data, rescaled = tissue(), tissue()
    rescaled.obsm["spatial"] = data.obsm["spatial"] * 0.00037 + 5
    first, second = (find_markers(d, similarity={"kernel": kernel}) for d in (data, rescaled))
    assert first.tables["references"]["reference"] == second.tables["references"]["reference"]
    assert_allclose(first.pipeline.scores, second.pipeline.scores, atol=1e-6)


@pytest.mark.parametrize("selection", [{}, {"grid": [3, 3]}])
def test_cells_of_different_slides_are_never_neighbours(selection):
    data = tissue()
    data.obs["slide"] = pd.Categorical(np.where(np.arange(400) % 4, "a", "b"))
    analysis = find_markers(
        data, selection=selection, similarity={"kernel": "rbf"}, scoring={"composition": ["slide"]}
    )
    composition = analysis.tables["composition"].to_pandas()
    assert (composition.share == 1).all()
    assert set(composition.value) == {"a", "b"}
    assert list(composition.value) == list(data.obs.slide[composition.reference])
    cells = analysis.tables["cells"].to_pandas()
    assert list(data.obs.slide[cells.nearest_reference.astype(str)]) == list(data.obs.slide)
    assert analysis.resolved.testing.covariates == ["slide"]


def test_references_are_taken_at_coordinates_and_added_by_name():
    analysis = find_markers(tissue(), selection={"coordinates": [[110, 190]], "add": ["cell_9"]})
    assert analysis.tables["references"]["reference"].to_pylist() == ["cell_23", "cell_9"]


def test_adding_a_reference_leaves_the_others_alone():
    data = three_groups()
    before, after = find_markers(data), find_markers(data, selection={"add": ["cell_9"]})
    assert len(after.pipeline.neighbourhoods.references) == 51
    assert_allclose(after.pipeline.scores[:50], before.pipeline.scores, atol=1e-6)


@pytest.mark.parametrize("similarity", [{"source": "X_member"}, {"columns": ["in_1", "in_2"]}])
def test_supplied_similarities_are_scored_as_they_are(similarity):
    data = three_groups()
    members = pd.get_dummies(data.obs.group, dtype=float).to_numpy()[:, :2]
    data.obsm["X_member"], data.obs[["in_1", "in_2"]] = members, members
    analysis = find_markers(data, similarity=similarity)
    assert_array_equal(analysis.pipeline.similarities, members)
    assert list(data.obs.group.iloc[analysis.pipeline.neighbourhoods.references]) == [
        "group_1",
        "group_2",
    ]
    assert "not_cross_fitted" in [warning.code for warning in analysis.warnings]


def test_a_rare_population_keeps_its_markers_on_a_graph_of_landmarks(monkeypatch):
    monkeypatch.setattr(graph, "MAX_LANDMARKS", 1500)
    data = simulate(8000, 300, 4, log_factor=1, log_depth=6, seed=0)
    counts = data.X.toarray()
    counts[:, :12] = (
        np.random.default_rng(0).poisson(0.02 + 4 * (np.arange(8000) < 40), (12, 8000)).T
    )
    data.X = counts
    analysis = find_markers(data)
    assert len(analysis.pipeline.embedder.space.graph.landmarks) == 1500
    markers = analysis.tables["markers"].to_pandas()
    planted = markers[markers.feature.isin(data.var_names[:12]) & (markers["rank"] <= 12)]
    assert planted.groupby("reference", observed=True).size().max() == 12
