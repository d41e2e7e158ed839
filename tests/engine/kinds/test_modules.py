import numpy as np
import pandas as pd
import pytest

from benchmarks.quality.marker_free import one_type, shuffled
from benchmarks.quality.modules import scattered
from benchmarks.quality.planted import LAYOUTS, modules_of, planted, recovery
from semitones_engine import SemitonesError, find_modules
from semitones_engine.kinds.modules.modules import merged

SMALL = {"n_cells": 800, "n_genes": 600, "effect": 1.5, "seed": 7}


@pytest.fixture(scope="module")
def types():
    data = planted("types", **SMALL)
    return data, find_modules(data, threads=1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_planted_modules_are_recovered(layout):
    data = planted(layout, **SMALL)
    found = recovery(data.var.module, modules_of(find_modules(data, threads=1), data))
    assert found["F1"] > 0.75
    assert found["ARI"] > 0.6


def test_an_activity_is_the_weighted_mean_of_the_standardised_features(types):
    data, analysis = types
    counts = data.to_df()
    values = np.log1p(counts.div(counts.sum(axis=1), axis=0) * 10_000)
    standard = (values - values.mean()) / values.std(ddof=0)
    features = analysis.tables["features"].to_pandas()
    modules = analysis.tables["modules"].to_pylist()
    for module, activity in zip(modules, analysis.arrays["activities"].T, strict=True):
        own = features[features.module == module["module"]]
        assert len(own) == module["n_features"]
        assert own.weight.is_monotonic_decreasing
        assert module["name"] == ", ".join(own.feature_name[:3])
        expected = np.average(standard[own.feature], axis=1, weights=own.weight)
        assert activity == pytest.approx(expected, abs=1e-4)
    assert len(features) == data.n_vars
    assert features.weight.isna().equals(features.module.isna())


def test_each_planted_activity_is_followed_by_a_module_and_its_best_reference(types):
    data, analysis = types
    truth, references = data.obsm["activities"], analysis.tables["references"]["reference"]
    correlations = np.corrcoef(truth.T, analysis.arrays["activities"].T)[:8, 8:]
    assert correlations.max(axis=1).min() > 0.75
    rare = analysis.tables["modules"]["best_reference"][correlations[5].argmax()].as_py()
    assert rare in references.to_pylist()
    assert truth[data.obs_names.get_loc(rare), 5] == 1


def test_the_same_seed_gives_the_same_modules_on_any_threads(types):
    data, analysis = types
    again = find_modules(data, threads=2)
    assert all(again.tables[name] == analysis.tables[name] for name in ("modules", "features"))
    assert np.array_equal(again.arrays["activities"], analysis.arrays["activities"])


def test_the_options_make_modules_fewer(types):
    data, analysis = types
    n = len(analysis.tables["modules"])
    large = find_modules(data, min_features=45, threads=1).tables["modules"]
    assert 0 < len(large) < n
    assert min(large["n_features"].to_pylist()) >= 45
    assert 0 < len(find_modules(data, max_correlation=0.2, threads=1).tables["modules"]) < n


@pytest.mark.parametrize("make", [shuffled, one_type, lambda *_: scattered(**SMALL)])
def test_marker_free_data_has_no_module(types, make):
    analysis = find_modules(make(types[0], 0), threads=1)
    assert not len(analysis.tables["modules"])
    assert analysis.tables["features"]["module"].null_count == types[0].n_vars
    assert analysis.arrays["activities"].shape == (types[0].n_obs, 0)
    assert "no_modules" in [warning.code for warning in analysis.warnings]


def test_a_covariate_makes_no_module(types):
    data = one_type(types[0], 0, second_batch=0.3)
    data.obs = pd.DataFrame({"lane": data.obs.batch})
    plain = {"embedding": {"batch": None}, "threads": 1}
    assert len(find_modules(data, **plain).tables["modules"])
    assert not len(find_modules(data, testing={"covariates": ["lane"]}, **plain).tables["modules"])


def test_the_pooled_test_is_refused(types):
    with pytest.raises(SemitonesError, match="calibrated"):
        find_modules(types[0], testing={"null": "pooled"})


def test_merging_leaves_no_two_sums_correlated_above_the_limit():
    rng = np.random.default_rng(0)
    patterns = rng.normal(size=(4, 30))[rng.integers(4, size=25)] + rng.normal(size=(25, 30)) / 2
    group = merged(patterns @ patterns.T, 0.6)
    sums = pd.DataFrame(patterns).groupby(group).sum().to_numpy()
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    assert len(sums) == 4
    assert np.triu(sums @ sums.T, 1).max() <= 0.6
