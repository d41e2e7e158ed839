"""The kernels that find rare groups, against dense arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from semitones_engine.stages.matrix.columns import columns_of
from semitones_engine.stages.rare.extremes import extremes_of
from semitones_engine.stages.rare.partners import Profiles
from tests.engine.made import entries_of


def sparse_values(rng, n_cells, n_features):
    present = rng.random((n_cells, n_features)) < rng.random(n_features) ** 3
    return (rng.lognormal(0, 2, present.shape) * present).astype(np.float32)


@pytest.mark.parametrize("seed", range(6))
def test_extremes_are_each_features_highest_cells(seed):
    values = sparse_values(np.random.default_rng(seed), [90, 9000][seed % 2], 60)
    values = [values, np.ceil(values), -values][seed % 3]
    extremes = extremes_of(columns_of(entries_of(values)), binary=False)
    for own, cells in zip(
        values.T, np.split(extremes.cells, extremes.feature_starts[1:-1]), strict=True
    ):
        stored = np.flatnonzero(own)
        assert_array_equal(cells, stored[np.argsort(-own[stored], kind="stable")][:40])


@pytest.mark.parametrize("seed", range(3))
def test_likeness_and_partners_follow_the_allowed_features_alone(seed):
    rng = np.random.default_rng(seed)
    extremes = extremes_of(columns_of(entries_of(sparse_values(rng, 300, 200))), binary=False)
    allowed, cells = rng.random(200) < 0.5, rng.permutation(300)[:50]
    lists = extremes.weights, extremes.cells, extremes.feature_starts
    weights = sparse.csc_array(lists, (300, 200)).toarray()[:, allowed]
    weights /= np.sqrt(np.square(weights).sum(axis=1, keepdims=True) + 40)
    exact = weights @ weights.T * (1 - np.eye(300))
    profiles = Profiles(extremes, allowed)
    assert_allclose(profiles.likeness(cells), exact[np.ix_(cells, cells)], atol=1e-6)
    assert_allclose(profiles.partners(cells, 5)[1], -np.sort(-exact[cells])[:, :5], atol=1e-6)
