"""`embedding.batch`, and the evidence by sample, on simulated studies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.quality import rare
from benchmarks.quality.measures import f1_by_label
from benchmarks.quality.samples import one_sided
from benchmarks.quality.samples import study as real_study
from benchmarks.quality.simulated_study import simulated_study
from semitones_engine import find_markers
from semitones_engine.stages.embedding.neighbours import nearest
from tests.engine.studies import study

FEW = {"selection": {"n_references": 12}}


def codes(analysis):
    return {notice.code for notice in analysis.warnings}


@pytest.fixture(scope="module")
def donors():
    return study()


@pytest.fixture(scope="module")
def integrated(donors):
    return find_markers(donors, **FEW)


def test_samples_are_found_integrated_and_adjusted_for(donors, integrated):
    assert integrated.resolved.embedding.batch == "sample"
    assert integrated.resolved.testing.covariates == ["sample"]
    assert "batch_chosen" in codes(integrated)
    assert one_sided(integrated, donors.obs["sample"]) == 0
    assert f1_by_label(integrated, donors.obs["group"]).min() > 0.9


def test_null_turns_it_off_and_the_evidence_shows_the_harm():
    apart = find_markers(study(effect=1), until="scoring", embedding={"batch": None}, **FEW)
    assert apart.resolved.testing.covariates == []
    assert not codes(apart) & {"batch_chosen", "batch_not_used"}
    assert np.median(apart.tables["references"]["largest_sample_share"]) > 0.9


def test_each_fold_of_the_cross_fit_is_integrated(donors, integrated):
    cross_fit = integrated.pipeline.cross_fit
    samples = pd.get_dummies(donors.obs["sample"], dtype=float).to_numpy()
    for _, similarities in cross_fit.similarities(cross_fit.feature_folds()):
        assert ((samples.T @ similarities) / similarities.sum(axis=0)).max() < 0.6


def test_the_resolved_options_repeat_the_result(donors, integrated):
    again = find_markers(donors, threads=1, **integrated.resolved.model_dump())
    assert again.tables["markers"].equals(integrated.tables["markers"])


def test_a_batch_effect_stronger_than_the_types_is_removed():
    data = study(2, effect=1.5)
    analysis = find_markers(data, until="scoring", **FEW)
    assert f1_by_label(analysis, data.obs["group"]).min() > 0.9


def sorted_cells():
    data = study(effect=0)
    data.obs["sample"] = data.obs["group"]
    return data


def time_points():
    data = study(effect=0, n_groups=1, kind="paths", differential=0.3)
    data.obs["sample"] = (data.obs["position"] * 4).astype(int)
    return data


@pytest.mark.parametrize("make", [sorted_cells, time_points])
def test_samples_that_are_the_populations_are_left_alone(make):
    data = make()
    analysis = find_markers(data, **FEW)
    assert analysis.resolved.embedding.batch is None
    assert analysis.resolved.testing.covariates == []
    assert "batch_not_used" in codes(analysis)
    plain = find_markers(data, embedding={"batch": None}, **FEW)
    assert analysis.tables["markers"].equals(plain.tables["markers"])


def test_a_column_that_is_named_is_used_whatever_it_holds():
    analysis = find_markers(sorted_cells(), until="embedding", embedding={"batch": "sample"})
    assert analysis.resolved.embedding.batch == "sample"


def test_a_population_of_one_condition_alone_is_found_with_its_markers(donors):
    planted, control = donors.obs["group"] == "group_1", donors.obs["sample"].isin(["s0", "s1"])
    data = donors[~(planted & control)].copy()
    analysis = find_markers(data, **FEW)
    assert analysis.resolved.embedding.batch == "sample"
    assert f1_by_label(analysis, data.obs["group"])["group_1"] > 0.9
    markers = analysis.tables["markers"].to_pandas().query("rank <= 5")
    own = markers[data.obs["group"][markers.reference.astype(str)].to_numpy() == "group_1"]
    assert len(own) >= 5
    assert (own.samples_agreeing == 2).all()
    assert (own.samples_tested == 2).all()


def test_the_users_embedding_is_left_as_it_is(donors):
    data = donors.copy()
    rng = np.random.default_rng(0)
    data.obsm["X_own"] = rng.normal(size=(800, 2)) + 9 * data.obs["group"].cat.codes.values[:, None]
    options = {"until": "scoring", **FEW}
    adjusted = find_markers(data, embedding={"source": "X_own"}, **options)
    plain = find_markers(data, embedding={"source": "X_own", "batch": None}, **options)
    assert adjusted.resolved.testing.covariates == ["sample"]
    assert np.array_equal(adjusted.pipeline.scores, plain.pipeline.scores)
    data.obs["sample"] = data.obs["group"]
    sorted_ = find_markers(data, embedding={"source": "X_own"}, **options)
    assert sorted_.resolved.testing.covariates == []


def test_one_sample_and_a_number_for_each_cell_are_no_batch(donors):
    numbered = donors.copy()
    numbered.obs["sample"] = np.arange(800)
    for data, subset in ((donors, {"where": {"sample": ["s0"]}}), (numbered, {})):
        analysis = find_markers(data, until="scoring", subset=subset, **FEW)
        assert analysis.resolved.embedding.batch is None
        assert "n_samples" not in analysis.tables["references"].column_names


def test_the_evidence_is_that_of_the_obvious_formulas():
    data = study(30, n_cells=1500)
    analysis = find_markers(data, **FEW)
    similarities = analysis.pipeline.similarities.astype(np.float64)
    membership = (similarities - similarities.min(axis=0)) / np.ptp(similarities, axis=0)
    counts = data.X.toarray().astype(np.float64)
    values = np.log1p(counts * 1e4 / counts.sum(axis=1, keepdims=True))
    samples = list(data.obs.groupby("sample", observed=True).indices.values())
    inside = np.array([membership[cells].sum(axis=0) for cells in samples])
    outside = np.array([(1 - membership[cells]).sum(axis=0) for cells in samples])
    slopes = np.array([values[c].T @ (membership[c] - membership[c].mean(axis=0)) for c in samples])

    references, markers = (analysis.tables[name].to_pandas() for name in ("references", "markers"))
    assert list(references.n_samples) == list((inside >= 1).sum(axis=0))
    assert_allclose(references.largest_sample_share, inside.max(0) / inside.sum(0), rtol=1e-4)
    reference = pd.Index(references.reference).get_indexer(markers.reference.astype(str))
    feature = data.var_names.get_indexer(markers.feature.astype(str))
    tested = ((inside >= 3) & (outside >= 3))[:, reference]
    signs = np.where(markers.direction == "positive", 1, -1)
    agreeing = (tested & (slopes[:, feature, reference] * signs > 0)).sum(axis=0)
    assert list(markers.samples_tested) == list(tested.sum(axis=0))
    assert list(markers.samples_agreeing) == list(agreeing)
    assert (markers.samples_agreeing < markers.samples_tested).any()


def test_a_job_without_markers_has_the_columns_too(donors):
    markers = find_markers(donors, testing={"n_sds": 1e6}, **FEW).tables["markers"]
    assert markers.select(["samples_tested", "samples_agreeing"]).num_rows == 0


def test_a_change_in_one_population_does_not_split_the_others():
    data = simulated_study(5, changed=0.1, cells=200, n_features=1000, seed=1)
    points = find_markers(data, until="embedding").pipeline.embedder.space.points
    condition = pd.factorize(data.obs["condition"])[0]
    alike = condition[nearest(points, points, 16)[:, 1:]] == condition[:, None]
    assert alike[data.obs["type"] != "type_0"].mean() < 0.58


def test_few_references_of_a_real_study_hold_one_condition(public_data):
    data = real_study("ifnb_8donors")
    assert one_sided(find_markers(data, until="scoring"), data.obs["condition"]) <= 3


def test_a_rare_population_of_one_sample_alone_is_found():
    data, truth = rare.planted(4000, 10, 20)
    data.obs["sample"] = np.where(truth, 0, np.arange(4000) % 4).astype(str)
    analysis = find_markers(data, embedding={"batch": "sample"})
    assert rare.best_jaccard(analysis, truth) > 0.8
