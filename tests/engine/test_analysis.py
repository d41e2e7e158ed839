"""The analysis as a whole, as a notebook uses it."""

import gc
import importlib
import warnings
import weakref

import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.public_data import load
from benchmarks.quality.measures import best_rank
from semitones_engine import AnalysisOptions, SemitonesError, analyse, find_markers, from_anndata
from semitones_engine.kinds.registry import KINDS
from semitones_engine.runtime import cache
from tests.engine.made import three_groups, tissue


@pytest.fixture(scope="module")
def data():
    return three_groups()


@pytest.fixture(scope="module")
def dataset(data):
    return from_anndata(data)


def options(**fields):
    return AnalysisOptions.model_validate(fields)


def test_top_markers_are_raised_in_the_references_own_group(data, dataset):
    markers = find_markers(dataset).tables["markers"].to_pandas()
    top = markers[markers["rank"] == 1]
    groups = data.obs.group.cat.codes[top.reference.astype(str)]
    factors = data.varm["factors"][data.var_names.get_indexer(top.feature)]
    assert len(top) >= 30
    assert (factors[np.arange(len(top)), groups] > factors.min(axis=1)).mean() > 0.95
    assert (top.direction == "positive").all()


def test_results_are_the_same_at_any_thread_count():
    dataset = from_anndata(three_groups(3000))
    assert find_markers(dataset, threads=1).tables == find_markers(dataset, threads=5).tables


@pytest.mark.parametrize("make", [three_groups, tissue])
def test_resolved_options_hold_no_auto_and_repeat_the_result(make):
    first = find_markers(make())
    assert "auto" not in first.resolved.model_dump_json()
    again = find_markers(make(), **first.resolved.model_dump())
    assert (again.tables, again.resolved) == (first.tables, first.resolved)


def test_a_new_threshold_takes_every_stage_from_the_cache(dataset, tmp_path):
    first = analyse(dataset, cache=tmp_path)
    stricter = options(testing={"correction": "bonferroni", "alpha": 1e-4})
    second = analyse(dataset, stricter, cache=tmp_path)
    assert (first.reused, second.reused) == ([], ["embedding", "selection", "scoring", "testing"])
    assert 0 < len(second.tables["markers"]) < len(first.tables["markers"])
    assert second.tables == analyse(dataset, stricter).tables


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"matrix": {"transform": "binarize"}},
        {"subset": {"where": {"group": ["group_1", "group_2"]}}},
        {"embedding": {"components": 5}},
        {"selection": {"n_references": 7}},
        {"selection": {"add": ["cell_9"]}},
        {"similarity": {"size": 30}},
        {"similarity": {"gamma": 0.01}},
        {"scoring": {"standardize": False}},
        {"testing": {"covariates": ["group"]}},
        {"testing": {"null": "pooled", "n_sds": 4}},
    ],
)
def test_the_cache_never_answers_for_other_options(dataset, tmp_path, change):
    first = analyse(dataset, cache=tmp_path)
    changed = options(**change)
    assert analyse(dataset, changed, cache=tmp_path).tables == analyse(dataset, changed).tables
    assert analyse(dataset, changed).tables != first.tables


def test_a_damaged_cache_is_built_again(dataset, tmp_path):
    first = analyse(dataset, cache=tmp_path)
    for number, path in enumerate(sorted(tmp_path.iterdir())):
        path.write_bytes(path.read_bytes()[: number * 100])
    assert analyse(dataset, cache=tmp_path).tables == first.tables


def test_many_transformed_values_are_kept_for_later_jobs(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_MANY_VALUES", 1)
    analyse(dataset, cache=tmp_path)
    (kept,) = tmp_path.glob("values-*")
    made = kept.stat().st_ino
    changes = [{"seed": 1}, {"matrix": {"transform": "tfidf"}}, {"subset": {"min_depth": 1}}]
    for changed in (options(**change) for change in changes):
        assert analyse(dataset, changed, cache=tmp_path).tables == analyse(dataset, changed).tables
    assert (kept.stat().st_ino, len(list(tmp_path.glob("values-*")))) == (made, 3)
    kept.write_bytes(b"cut short")
    assert analyse(dataset, cache=tmp_path).tables == analyse(dataset).tables


def test_progress_rises_through_the_stages(dataset):
    seen = []
    analyse(dataset, progress=lambda stage, share: seen.append((stage, share)))
    stages, shares = zip(*seen, strict=True)
    assert list(dict.fromkeys(stages)) == [
        "matrix", "embedding", "selection", "scoring", "testing", "tables",
    ]  # fmt: skip
    assert list(shares) == sorted(shares)
    assert 0.9 < shares[-1] <= 1


def test_marker_measures_are_weighted_by_membership(data, dataset):
    analysis = find_markers(dataset, selection={"cells": ["cell_1"]})
    s = analysis.pipeline.similarities[:, 0]
    inside = (s - s.min()) / np.ptp(s)
    markers = analysis.tables["markers"].to_pandas().head(10)
    counts = data[:, markers.feature.astype(str)].X.toarray()
    logged = np.log1p(1e4 * counts / np.asarray(data.X.sum(axis=1)))
    means = [np.expm1(np.average(logged, 0, weights)) for weights in (inside, 1 - inside)]
    assert_allclose(markers.fraction_in, np.average(counts > 0, 0, inside), atol=1e-4)
    assert_allclose(markers.fraction_out, np.average(counts > 0, 0, 1 - inside), atol=1e-4)
    assert_allclose(markers.log2_fold_change, np.log2(means[0] / means[1]), atol=1e-3)


def test_unusable_features_get_a_status_and_spoil_no_other():
    data = tissue()
    clean = np.log1p(data.X.toarray())
    clean[:, 1:5] = 0
    data.X = clean
    spoilt = data.copy()
    spoilt.X[0, 1], spoilt.X[0, 2], spoilt.X[0, 3], spoilt.X[:, 4] = np.nan, np.inf, 1, 0.5
    first, second = find_markers(data), find_markers(spoilt)
    status = second.tables["features"].to_pandas().set_index("feature").status
    expected = ["not_finite", "not_finite", "too_few_cells", "constant"]
    assert list(status[data.var_names[1:5]]) == expected
    assert second.tables["scores"]["score"] == first.tables["scores"]["score"]


def test_cells_that_cannot_be_used_are_left_out_and_counted():
    data = tissue()
    data.X = data.X.multiply(np.arange(400)[:, None] >= 3).tocsr()
    data.obsm["spatial"][10:12] = np.nan
    analysis = find_markers(data)
    details = [warning.detail for warning in analysis.warnings if warning.code == "cells_left_out"]
    assert details == [
        "Left out 3 of 400 cells that are empty.",
        "Left out 2 of 400 cells that have no place in 'spatial'.",
    ]
    cells, references = (analysis.tables[name].to_pandas() for name in ("cells", "references"))
    assert list(cells.index[cells.nearest_reference.isna()]) == [0, 1, 2, 10, 11]
    assert list(cells.cell[references.cell_index]) == list(references.reference)
    with pytest.raises(SemitonesError, match="'cell_1' cannot be a reference"):
        find_markers(data, selection={"cells": ["cell_1"]})


def test_a_subset_gives_the_result_of_a_file_with_those_cells(data, dataset):
    subset = find_markers(dataset, subset={"where": {"group": ["group_1", "group_3"]}})
    alone = find_markers(data[data.obs.group != "group_2"].copy())
    assert subset.tables["scores"] == alone.tables["scores"]


def test_cells_in_no_neighbourhood_are_reported(data, dataset):
    analysis = find_markers(dataset, selection={"cells": ["cell_1"]})
    covered = analysis.tables["cells"]["covered"].to_numpy()
    assert (covered == (data.obs.group == data.obs.group["cell_1"])).mean() > 0.9
    assert f"{(~covered).sum()} of 600 cells" in analysis.warnings[0].detail


@pytest.mark.parametrize(("n_cells", "n_features"), [(10, 400), (70, 400), (600, 30), (12, 12)])
def test_defaults_shrink_to_fit(data, n_cells, n_features):
    commonest = np.argsort(-np.ravel(data.X.sum(axis=0)))[:n_features]
    scores = find_markers(data[:n_cells, commonest].copy()).tables["scores"].to_pandas()
    assert np.isfinite(scores[["score", "z", "neg_log10_p", "q_value"]]).all(axis=None)


def test_only_what_cannot_be_cross_fitted_warns_of_it():
    data = tissue()
    data.obsm["X_umap"] = data.obsm["spatial"]
    cases = [({"embedding": {"source": name}}, False) for name in ("spatial", "computed", "X_umap")]
    cases += [
        ({"similarity": {"source": "X_umap"}}, True),
        ({"testing": {"cross_fit": False}}, True),
    ]
    for fields, expected in cases:
        warnings = find_markers(data, **fields).warnings
        assert ("not_cross_fitted" in [warning.code for warning in warnings]) == expected


def test_the_paper_preset_runs_the_published_pipeline_and_given_fields_win(public_data):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        # UMAP is handed its neighbours, but its search would compile for a minute on import.
        patch.setattr(numba.config, "DISABLE_JIT", True)
        importlib.import_module("pynndescent")
    data = load("pbmc3k")[:800].copy()
    analysis = find_markers(data, preset="paper", selection={"n_references": 20})
    resolved = analysis.resolved
    assert analysis.pipeline.embedder.space.coordinates.shape == (800, 25)
    assert (resolved.selection.method, resolved.selection.n_references) == ("dissimilar", 20)
    assert (resolved.similarity.gamma, resolved.testing.null) == (0.8, "pooled")
    assert max(best_rank(analysis, gene) for gene in ("CD79A", "NKG7", "S100A8")) <= 10
    spatial = KINDS["testing"].parse({"preset": "paper"}).checked(from_anndata(tissue()))
    assert (spatial.selection.grid, spatial.similarity.gamma) == ([6, 6], 0.001)


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"embedding": {"source": "X_tsne"}}, "unknown_embedding", "'X_tsne'"),
        ({"matrix": {"source": "raw"}}, "unknown_matrix", "It has: 'X'"),
        ({"matrix": {"min_cells": 601}}, "no_features", "min_cells"),
        ({"selection": {"cells": ["nobody"]}}, "unknown_cell", "'nobody'"),
        ({"selection": {"n_references": 601}}, "invalid_option", "600 cells"),
        ({"selection": {"method": "manual"}}, "invalid_option", "`cells`"),
        ({"selection": {"method": "grid"}}, "invalid_option", "2-D"),
        ({"similarity": {"kernel": "cosine", "gamma": 1}}, "invalid_option", "no `gamma`"),
        ({"subset": {"where": {"group": ["B"]}}}, "unknown_column_value", "'group_1'"),
        ({"subset": {"min_depth": 1e9}}, "too_few_cells", "at least 10"),
        ({"testing": {"covariates": ["donor"]}}, "unknown_cell_column", "'group'"),
        ({"selection": {"n_references": 0}}, "invalid_option", "`selection.n_references`"),
        ({"selektion": {}}, "invalid_option", "`selektion`"),
    ],
)
def test_options_that_do_not_fit_are_refused_with_the_cause(dataset, fields, code, words):
    with pytest.raises(SemitonesError) as refusal:
        find_markers(dataset, **fields)
    assert refusal.value.code == code
    assert words in refusal.value.detail


def test_numbered_clusters_can_be_chosen_by_number(data):
    numbered = data.copy()
    numbered.obs["cluster"] = pd.Categorical(data.obs.group.cat.codes.astype(str))
    analysis = find_markers(numbered, until="embedding", subset={"where": {"cluster": [1]}})
    assert analysis.tables["cells"]["analysed"].to_numpy().sum() == 200


def test_an_analysis_frees_its_values_without_waiting_for_the_collector(dataset):
    gc.disable()
    try:
        prepared = weakref.ref(analyse(dataset).pipeline.prepared)
        assert prepared() is None
    finally:
        gc.enable()
