"""Quick versions of benchmarks/quality: real markers are found and none are invented."""

import numpy as np
import pytest

from benchmarks.public_data import LABELLED, load
from benchmarks.quality import measures, tissue
from benchmarks.quality.false_markers import MARKER_FREE
from benchmarks.quality.marker_free import one_type, shuffled
from semitones_engine import find_markers, simulate

pytestmark = pytest.mark.usefixtures("public_data")


def test_p_values_of_shuffled_genes_are_calibrated_where_the_pooled_test_finds_hundreds():
    data = shuffled(load("pbmc3k"), seed=0)
    calibrated = find_markers(data, testing={"cross_fit": False}, **measures.PAPER_NEIGHBOURHOODS)
    pooled = find_markers(data, testing={"null": "pooled"}, **measures.PAPER_NEIGHBOURHOODS)
    assert measures.bonferroni_hits(calibrated) <= 10
    assert measures.bonferroni_hits(pooled) >= 200
    p = measures.p_values(calibrated)
    assert 0.005 <= (p < 0.01).mean() <= 0.015
    assert (p < 1e-3).mean() <= 1.5e-3
    assert (p < 1e-4).mean() <= 1.5e-4


@pytest.mark.parametrize("name", MARKER_FREE)
def test_data_without_structure_gives_no_markers(name):
    make, options = MARKER_FREE[name]
    analyses = [find_markers(make(seed), **options) for seed in range(5)]
    hits = list(map(measures.bonferroni_hits, analyses))
    assert max(hits) <= 5
    assert np.mean(hits) <= 2.5
    global_p = analyses[0].tables["features"]["p_value"].drop_null().to_numpy()
    assert (global_p < 0.01).mean() <= 0.01


def test_the_layers_of_the_olfactory_bulb_are_found_and_only_where_they_are():
    data = load("bulb")
    analysis = find_markers(data)
    assert len(tissue.found(analysis)) >= 600
    assert tissue.found(analysis) >= set(tissue.KNOWN["bulb"])
    assert measures.f1(analysis, data.obs.layer) >= 0.55
    assert len(tissue.found(find_markers(tissue.moved(data, seed=0)))) <= 3


def test_a_batch_effect_gives_markers_unless_batch_is_a_covariate():
    data = one_type(load("pbmc3k"), seed=0, second_batch=0.3)
    assert measures.bonferroni_hits(find_markers(data)) > 1000
    assert measures.bonferroni_hits(find_markers(data, testing={"covariates": ["batch"]})) <= 10
    data.obs["run"] = np.where(data.obs.batch == "1", 2, np.arange(data.n_obs) % 2 * 2 + 1)
    assert measures.bonferroni_hits(find_markers(data, testing={"covariates": ["run"]})) <= 10


@pytest.mark.parametrize("values", ["logged", "scaled"])
def test_depth_makes_no_markers_when_the_file_has_no_counts(values):
    data = one_type(load("pbmc3k"), seed=0)
    counts = data.X.toarray()
    logged = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    data = data[:, (counts > 0).sum(axis=0) >= 100].copy()
    data.X = logged = logged[:, (counts > 0).sum(axis=0) >= 100]
    if values == "scaled":
        data.X = (logged - logged.mean(axis=0)) / logged.std(axis=0)
    analysis = find_markers(data)
    assert analysis.pipeline.prepared.values == values
    assert measures.bonferroni_hits(analysis) <= 10


def test_adjusting_keeps_the_power_and_rare_types_get_a_reference():
    data = load("pbmc3k")
    default = find_markers(data)
    unadjusted = find_markers(data, testing={"adjust_depth": False, "cross_fit": False})
    assert len(default.tables["markers"]) >= 0.8 * len(unadjusted.tables["markers"])
    assert measures.best_rank(default, "PPBP") <= 10
    assert measures.best_rank(default, "FCER1A") <= 10


def test_the_markers_of_published_cell_types_are_recovered():
    papers = {"pbmc3k": 0.81, "worm": 0.71, "pbmc_facs": 0.78, "granja": 0.59}
    recovery = {}
    for name in papers:
        data = load(name)
        analysis = find_markers(data, until="scoring")
        recovery[name] = measures.marker_recovery(analysis, data.obs[LABELLED[name][1]])
        assert recovery[name] >= papers[name] - 0.03
    assert np.mean(list(recovery.values())) >= 0.78


@pytest.mark.parametrize(("kind", "floor"), [("groups", 0.75), ("paths", 0.65)])
def test_differential_genes_of_a_simulation_rank_first(kind, floor):
    data = simulate(1000, 5000, 2, kind=kind, seed=0)
    features = find_markers(data).tables["features"].to_pandas().set_index("feature")
    evidence = features.neg_log10_p[data.var_names].to_numpy()
    assert measures.auroc(evidence, data.var.differential.to_numpy()) > floor
