"""The whole kind, on simulated studies."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.quality.comparison import discoveries, own_share
from benchmarks.quality.simulated_study import depleted, simulated_study
from semitones_engine import SemitonesError, compare, from_anndata
from semitones_engine.kinds.registry import kind_named

SMALL = {"selection": {"n_references": 12}, "threads": 1}


def table(analysis, name):
    return analysis.tables[name].to_pandas()


def warning(analysis, code):
    return " ".join(notice.detail for notice in analysis.warnings if notice.code == code)


def with_columns(data, **columns):
    data = data.copy()
    data.obs = data.obs.assign(**columns)
    return data


@pytest.fixture(scope="module")
def study():
    return simulated_study(paired=True, last_depth=0.5)


@pytest.fixture(scope="module")
def paired(study):
    return compare(study, "condition", adjust_for=["donor"], **SMALL)


def test_changes_are_found_where_they_are_and_at_their_size(study, paired):
    found = discoveries(paired, study)
    # In one study, a single false gene at a few overlapping references makes several percent.
    assert found["false discovery rate"] < 0.12
    assert found["power"] > 0.5
    changes = table(paired, "changes")
    shares = changes.reference.astype(str).map(own_share(paired, study.obs.type == "type_0"))
    changes = changes[shares > 0.95]
    truth = study.var.change[changes.feature].to_numpy()
    ratios = changes.log2_fold_change[truth != 0] / truth[truth != 0]
    assert ratios.median() == pytest.approx(1, abs=0.15)
    assert not table(paired, "abundance").significant.any()
    assert (paired.own.baseline, paired.own.sample) == ("ctrl", "sample")


def test_changes_run_from_the_surest_rise_to_the_surest_fall(paired):
    for _, rows in table(paired, "changes").groupby("reference", observed=True):
        assert rows.z.is_monotonic_decreasing
        assert (rows.z * rows.log2_fold_change >= 0).all()


def test_threads_change_nothing(study, paired):
    again = compare(study, "condition", adjust_for=["donor"], **SMALL | {"threads": 3})
    for name in ("changes", "abundance", "samples"):
        assert again.tables[name].equals(paired.tables[name])


def test_the_other_baseline_mirrors_the_result(study, paired):
    mirrored = compare(study, "condition", baseline="stim", adjust_for=["donor"], **SMALL)
    both = table(paired, "changes").merge(table(mirrored, "changes"), on=["reference", "feature"])
    assert len(both) == len(paired.tables["changes"])
    np.testing.assert_allclose(both.log2_fold_change_x, -both.log2_fold_change_y, atol=0.01)
    np.testing.assert_allclose(both.z_x, -both.z_y, atol=0.02)


def test_numbered_donors_that_hold_both_conditions_are_pairs(study, paired):
    data = with_columns(study, donor=study.obs.donor.cat.codes + 101)
    numbered = compare(data, "condition", adjust_for=["donor"], **SMALL)
    assert "names of groups" in warning(numbered, "numeric_term")
    assert numbered.tables["changes"].equals(paired.tables["changes"])

    del data.obs["sample"]
    by_donor = compare(data, "condition", sample="donor", **SMALL)
    assert warning(by_donor, "paired")
    embedding = by_donor.resolved.embedding
    assert (embedding.batch, embedding.split_by) == ("donor", "condition")
    assert set(table(by_donor, "samples")["sample"]) == {"101", "102", "103", "104"}
    assert discoveries(by_donor, study)["power"] > 0.5


@pytest.mark.parametrize("lost", ["type_0", "type_2"])
def test_a_depleted_type_is_a_loss_and_no_other_gains(lost):
    data = simulated_study(5, paired=True, changed=0, cells=300, n_features=200)
    data = depleted(data, (data.obs.type == lost) & (data.obs.condition == "stim"))
    analysis = compare(data, "condition", adjust_for=["donor"], **SMALL)
    rows = table(analysis, "abundance")
    inside = rows.reference.map(own_share(analysis, data.obs.type == lost)).astype(float) > 0.5
    assert rows.significant[inside].mean() > 0.7
    assert rows.log2_fold_change[inside].median() == pytest.approx(np.log2(0.3), abs=0.5)
    assert not rows.significant[~inside].any()
    assert rows.log2_population_change[inside].median() == pytest.approx(np.log2(0.3), abs=0.5)


def test_a_type_whose_genes_change_neither_grows_nor_shrinks():
    data = simulated_study(5, cells=200, n_features=1000, last_depth=0.5)
    rows = table(compare(data, "condition", threads=1), "abundance")
    assert rows.log2_fold_change.min() < -2 < 2 < rows.log2_fold_change.max()
    assert rows.log2_population_change.abs().median() < 0.3
    assert not rows.significant.any()


def test_a_population_of_one_condition_has_a_change_of_abundance_and_none_of_features(study):
    data = depleted(study, (study.obs.type == "type_1") & (study.obs.condition == "ctrl"), share=1)
    analysis = compare(data, "condition", **SMALL)
    theirs = own_share(analysis, data.obs.type == "type_1").loc[lambda share: share > 0.95].index
    references, abundance, samples = (
        table(analysis, name).set_index("reference").loc[theirs]
        for name in ("references", "abundance", "samples")
    )
    assert set(references.reason) == {"too_few_samples"}
    assert not references.tested.any()
    assert not samples.used.any()
    assert abundance.significant.all()
    assert abundance.log2_fold_change.between(3, 12).all()
    assert "min_sample_cells" in warning(analysis, "references_not_tested")


def test_each_level_is_set_against_the_baseline():
    data = simulated_study(3, conditions=("0", "6", "12", "24"), cells=120)
    data = data[~data.obs["sample"].isin(["12_0", "12_1"])]
    data = with_columns(data, hours=data.obs.condition.astype(float))
    analysis = compare(data, "hours", baseline=0, **SMALL)
    changes = table(analysis, "changes")
    assert list(table(analysis, "abundance").level.unique()) == ["6", "24"]
    found = changes[changes.significant].groupby("level", observed=False).feature.nunique()
    assert found["6"] <= 3 < 15 < found["24"]
    assert "'12'" in warning(analysis, "level_not_tested")


def test_a_numeric_term_takes_its_own_effect_and_a_missing_one_its_sample():
    data = simulated_study(6, changed=0, cells=80, n_features=300)
    ages = [20, 31, 25, 52, 47, np.nan, 44, 58, 66, 71, 62, 39]
    age = np.take(ages, data.obs["sample"].cat.codes)
    counts = data.X.toarray()
    counts[:, :30] = (
        np.random.default_rng(0).poisson(np.exp(np.nan_to_num(age) / 25), (30, len(age))).T
    )
    data = with_columns(data, age=age)
    data.X = counts

    def share_below_5_percent(analysis):
        changes = table(analysis, "changes")
        return np.mean(changes.p_value[changes.feature.isin(data.var_names[:30])] < 0.05)

    adjusted = compare(data, "condition", adjust_for=["age"], **SMALL)
    assert share_below_5_percent(adjusted) < 0.1
    assert share_below_5_percent(compare(data, "condition", **SMALL)) > 0.5
    assert "linear" in warning(adjusted, "numeric_term")
    assert "'age'" in warning(adjusted, "cells_not_compared")
    assert "ctrl_5" not in set(table(adjusted, "samples")["sample"])


def test_with_no_testable_reference_the_table_of_changes_is_empty(study, paired):
    analysis = compare(study, "condition", min_sample_cells=10_000, **SMALL)
    assert analysis.tables["changes"].schema == paired.tables["changes"].schema
    assert (len(analysis.tables["changes"]), len(analysis.tables["abundance"])) == (0, 12)


@pytest.fixture(scope="module")
def awkward(study):
    obs = study.obs
    strays = obs.condition.copy()
    strays.iloc[:3] = "stim"
    data = with_columns(
        study,
        run=obs.condition.map({"ctrl": "monday", "stim": "friday"}),
        strays=strays,
        noise=np.random.default_rng(0).random(len(obs)),
        unknown=np.nan,
        treated=obs.condition == "stim",
        weight=obs["sample"].cat.codes ** 2 / 7,
        pooled=pd.Categorical(np.where(obs.condition == "ctrl", "pool", obs["sample"])),
    )
    data.layers["logged"] = data.X.log1p()
    return from_anndata(data)


def checked(dataset, **fields):
    """As the API checks a request, before any work."""
    job = kind_named("comparison").parse({"condition": "condition"} | fields)
    job.checked(dataset)
    return job.settled(dataset)


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"condition": None}, "invalid_option", "Give `condition`"),
        ({"condition": "group"}, "unknown_cell_column", "'condition'"),
        ({"condition": "noise"}, "invalid_option", "2 to 20 values"),
        ({"subset": {"where": {"run": ["monday"]}}}, "invalid_option", "has 1 among"),
        ({"condition": "run"}, "unknown_baseline", "'friday', 'monday'"),
        ({"baseline": "control"}, "unknown_baseline", "'ctrl', 'stim'"),
        ({"sample": "condition"}, "too_few_replicates", "Give `sample`"),
        ({"sample": "run"}, "too_few_replicates", "only one sample of 'ctrl', 'stim'"),
        ({"sample": "pooled"}, "too_few_replicates", "only one sample of 'ctrl',"),
        ({"subset": {"where": {"donor": ["d0"]}}}, "too_few_replicates", "only one sample"),
        (
            {"subset": {"where": {"donor": ["d0", "d1"]}}, "adjust_for": ["donor", "weight"]},
            "too_few_replicates",
            "uses up all 4 samples",
        ),
        ({"adjust_for": ["donor", "run"]}, "confounded", "confounded with 'run':"),
        ({"adjust_for": ["sample"]}, "confounded", "confounded with 'sample':"),
        ({"adjust_for": ["condition"]}, "confounded", "out of `adjust_for`"),
        ({"adjust_for": ["type"]}, "term_varies_in_sample", "'type' varies"),
        ({"adjust_for": ["unknown"]}, "invalid_option", "a value in 'unknown'"),
        ({"condition": "strays"}, "condition_varies_in_sample", "1 of the 8 samples"),
        ({"matrix": {"source": "layers/logged"}}, "not_counts", "`matrix.source` to 'X'"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_the_reason(awkward, fields, code, words):
    with pytest.raises(SemitonesError) as caught:
        checked(awkward, **fields)
    assert caught.value.code == code
    assert words in caught.value.detail


def test_a_model_too_large_to_fit_is_refused(study):
    sample = np.arange(study.n_obs) % 900
    names = {"sample": sample, "donor": sample // 2, "litter": sample // 4, "treated": sample % 2}
    data = from_anndata(with_columns(study, **{k: v.astype(str) for k, v in names.items()}))
    fields = {"condition": "treated", "sample": "sample"}
    checked(data, adjust_for=["donor"], **fields)
    with pytest.raises(SemitonesError, match="225 groups"):
        checked(data, adjust_for=["donor", "litter"], **fields)


@pytest.mark.parametrize("baseline", ["auto", False, "FALSE"])
def test_a_boolean_is_a_condition(awkward, baseline):
    assert checked(awkward, condition="treated", baseline=baseline).own.sample == "sample"


def test_a_condition_that_is_the_batch_is_not_taken_for_the_sample(awkward):
    assert checked(awkward, embedding={"batch": "condition"}).own.sample == "sample"
