"""The embeddings and the walk, against slow and obvious formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist

from semitones_engine.stages.embedding.components import components
from semitones_engine.stages.embedding.graph import build_graph
from semitones_engine.stages.embedding.niches import neighbour_weights
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.matrix.columns import columns_of
from semitones_engine.stages.significance.design import design_for
from semitones_engine.stages.significance.residuals import residuals_of
from semitones_engine.stages.similarity.walk import walk_similarities
from tests.engine.made import dense_of, entries_of


def four_types(seed):
    rng = np.random.default_rng(seed)
    return rng.poisson(rng.lognormal(-1, 1, (4, 200))[rng.integers(4, size=400)])


def without_diagonal(matrix, n):
    """The rows of `matrix` on the first eigenvectors of its Gram matrix less the diagonal."""
    gram = matrix.T @ matrix
    return matrix @ np.linalg.eigh(gram - np.diag(gram.diagonal())).eigenvectors[:, ::-1][:, :n]


@pytest.mark.parametrize("seed", range(3))
def test_pca_is_that_of_centred_features_over_the_root_of_their_deviation(seed):
    values = np.log1p(four_types(seed))
    expected = without_diagonal((values - values.mean(axis=0)) / values.std(axis=0) ** 0.5, 3)
    found = components(columns_of(entries_of(values)), "pca", 3, seed=seed)
    assert_allclose(np.abs(found), np.abs(expected), atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_lsi_is_that_of_idf_weighted_unit_rows_without_its_first_component(seed):
    present = four_types(seed) > 0
    weighted = present * np.log2(len(present) / present.sum(axis=0))
    expected = without_diagonal(weighted / np.linalg.norm(weighted, axis=1, keepdims=True), 4)[
        :, 1:
    ]
    found = components(columns_of(entries_of(present)), "lsi", 3, seed=seed)
    assert subspace_angles(found, expected - expected.mean(axis=0)).max() < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_the_walk_is_a_power_of_the_shared_neighbour_graph(seed):
    points = np.random.default_rng(seed).normal(size=(200, 4)).astype(np.float32)
    near = (cdist(points, points).argsort(axis=1).argsort(axis=1) < 15).astype(float)
    shared = near @ near.T
    links = np.maximum(near, near.T) * shared / (30 - shared) * (1 - np.eye(200))
    links += np.diag(links.max(axis=1))
    transitions = links / links.sum(axis=1, keepdims=True)
    cells, steps = np.array([5, 60, 61]), np.array([8, 1, 32])
    found = walk_similarities(build_graph(points, seed=0), cells, steps)
    for column, (cell, n) in enumerate(zip(cells, steps, strict=True)):
        arrivals = np.linalg.matrix_power(transitions, n)[:, cell]
        odds = (4 * arrivals / arrivals.max()) ** 3
        assert_allclose(found[:, column], odds / (1 + odds) * 65 / 64, atol=1e-4)


def test_a_niche_is_of_the_nearest_others_on_the_same_slide():
    rng = np.random.default_rng(0)
    positions, slide = rng.random((150, 2)), rng.integers(3, size=150)
    distances = np.where(slide[:, None] == slide, cdist(positions, positions), np.inf)
    np.fill_diagonal(distances, np.inf)
    ordered = np.sort(distances, axis=0)
    weights = np.exp(-1.5 * np.minimum(distances / ordered[3], 5) ** 2) * (distances <= ordered[11])
    found = neighbour_weights(Space(positions, False, slide, build_graph))
    assert_allclose(dense_of(found), weights / weights.sum(axis=0), atol=1e-6)


def test_residuals_are_those_of_a_regression_within_each_stratum():
    rng = np.random.default_rng(0)
    depth, age, similarities = rng.lognormal(7, 1, 900), rng.random(900), rng.random((900, 20))
    design = design_for(900, depth=depth, categories=[np.arange(900) % 2], numbers=[age])
    terms = np.column_stack([np.ones(900), age, np.log(depth), np.log(depth) ** 2])
    found = residuals_of(similarities, design).values[:, :20]
    for stratum in range(design.n_strata):
        own = design.stratum == stratum
        fit = terms[own] @ np.linalg.lstsq(terms[own], similarities[own])[0]
        assert_allclose(found[own], similarities[own] - fit, atol=1e-5)
    assert_allclose(design.residuals(similarities), found, atol=1e-5)
