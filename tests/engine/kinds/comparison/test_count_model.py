"""The statistics, on counts per sample."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, stats

from semitones_engine.kinds.comparison import glm, pseudobulk, variances
from semitones_engine.kinds.comparison.abundance import abundance_of, p_of_both, votes_of
from semitones_engine.kinds.comparison.changes import changes_in, size_factors
from semitones_engine.kinds.comparison.design import Term, Untestable, design_of
from semitones_engine.kinds.comparison.populations import Census, population_effects
from semitones_engine.kinds.comparison.pseudobulk import Pseudobulk, Sums
from semitones_engine.stages.matrix.sparse_products import weighted_sums
from semitones_engine.storage.dataset import SparseMatrix


def design(level, *terms, usable=None):
    usable = np.ones(len(level), bool) if usable is None else np.array(usable, bool)
    return design_of(np.array(level), terms, usable)


def groups(values):
    return Term("group", np.array(values, float), grouping=True)


def entries_of(dense):
    csc = sparse.csc_array(dense.astype(np.float32))
    return SparseMatrix(csc.indptr.astype(np.int64), csc.indices, csc.data, len(dense))


def sums_of(cells_by_sample):
    counts, squares = (
        np.array([(x**power).sum(axis=0) for x in cells_by_sample], np.float32) for power in (1, 2)
    )
    return Sums(counts, squares, np.array([len(x) for x in cells_by_sample], float))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from([1, 40, 8192, 8193]), st.integers(1, 7), st.integers(0, 99))
def test_weighted_sums_equal_the_dense_products(n_cells, n_groups, seed):
    rng = np.random.default_rng(seed)
    x = rng.poisson(0.4, (n_cells, 140))
    w = rng.random((n_cells, n_groups)) * (rng.random((n_cells, n_groups)) < 0.4)
    features = rng.permutation(140)[:130]
    sums, squares = weighted_sums(entries_of(x), sparse.csr_array(w), features)
    np.testing.assert_allclose(sums, w.T @ x[:, features], rtol=1e-4)
    np.testing.assert_allclose(squares, w.T**2 @ x[:, features] ** 2, rtol=1e-4)


def test_soft_sums_have_the_variance_of_counts_in_however_many_passes(monkeypatch):
    rng = np.random.default_rng(0)
    entries, rows = entries_of(rng.poisson(0.5, (90, 4000))), np.arange(90)
    similarities = rng.random((90, 3), np.float32) ** 2
    bulk = Pseudobulk.of(similarities, rows, np.ones(90), rows % 3 - 1, 2)
    (whole,) = bulk.sums(entries, np.arange(4000), np.arange(3))
    for sums in whole.values():
        np.testing.assert_allclose(sums.counts.var(axis=1), sums.counts.mean(axis=1), rtol=0.1)
        assert sums.sampling_variance().mean() == pytest.approx(sums.counts.sum(0).mean(), rel=0.1)

    monkeypatch.setattr(pseudobulk, "MOST_BYTES_OF_SUMS", 1)
    for reference, part in enumerate(bulk.sums(entries, np.arange(4000), np.arange(3))):
        np.testing.assert_array_equal(part[reference].counts, whole[reference].counts)


@pytest.mark.parametrize("mean", [0.5, 20, 1e5])
def test_the_fit_is_that_of_a_general_optimiser(mean):
    rng = np.random.default_rng(1)
    age = Term("age", rng.normal(50, 10, 12), grouping=False)
    model = design(np.arange(12) % 3, groups(np.arange(12) // 3), age)
    sizes = rng.lognormal(0, 0.7, (12, 1)).astype(np.float32)
    dispersion = rng.uniform(0.02, 0.4, (12, 1)).astype(np.float32)
    counts = (rng.poisson(sizes * mean * rng.lognormal(0, 1, (12, 4))) + 0.1).astype(np.float32)
    fit = glm.fit(counts, model, sizes, dispersion)
    leverages = glm.leverages(fit.means, model, dispersion)

    x, shape = np.hstack([model.columns, model.indicators.T]), 1 / dispersion[:, 0].astype(float)
    for feature, y in enumerate(counts.T.astype(float)):

        def loss(beta, y=y):
            m = sizes[:, 0] * mean * np.exp(x @ beta)
            return np.sum((y + shape) * np.log1p(shape / m) + shape * np.log(m))

        best = optimize.minimize(loss, np.zeros(x.shape[1]), jac="3-point").x
        np.testing.assert_allclose(fit.coefficients[:, feature], best[:3], atol=0.01)
        root = x * np.sqrt(1 / (1 / fit.means[:, feature] + 1 / shape))[:, None]
        hat = np.diag(root @ np.linalg.pinv(root))
        np.testing.assert_allclose(leverages[:, feature], hat, atol=1e-3)


def test_deviances_are_twice_the_loss_of_likelihood():
    y, m = np.float32([[3], [2e6]]), np.float32([[7], [2.1e6]])
    at = [stats.nbinom.logpmf(y, 8, 8 / (8 + mean.astype(float))) for mean in (y, m)]
    found = glm.unit_deviances(y, m, np.full((2, 1), 1 / 8, np.float32))
    np.testing.assert_allclose(found, 2 * (at[0] - at[1]), rtol=1e-4)


def test_moderation_recovers_the_prior():
    rng = np.random.default_rng(0)
    own = variances.Scales(2 * rng.f(4, 10, 30_000), np.full(30_000, 4.0))
    found = variances.moderated(own, rng.random(30_000), 30_000)
    assert np.median(found.df) == pytest.approx(14, rel=0.15)
    assert np.median(found.scale / ((20 + 4 * own.scale) / 14)) == pytest.approx(1, rel=0.05)


def test_a_few_features_that_soar_do_not_make_the_others_fall():
    rng = np.random.default_rng(0)
    depth, level = rng.lognormal(0, 0.5, 6), np.arange(6) % 2
    means = depth[:, None] * (2 + rng.lognormal(1, 1.5, 800))
    means[level == 1, :80] *= 20
    found = size_factors(rng.poisson(means).astype(np.float32))
    np.testing.assert_allclose(found, depth / depth.sum(), rtol=0.07)


@pytest.mark.parametrize("paired", [False, True])
def test_p_values_hold_when_one_condition_has_a_fifth_of_the_cells_and_depth(paired):
    rng = np.random.default_rng(2)
    level, means = np.arange(8) % 2, rng.lognormal(-1.5, 1.3, 4000)
    donors = np.repeat(rng.lognormal(0, 0.5 * paired, (4, 4000)), 2, axis=0)
    cells = [
        rng.poisson(means * donor * rng.lognormal(0, 0.15, 4000) * rng.gamma(2, n / 100, (n, 4000)))
        for donor, n in zip(donors, np.where(level, 10, 50), strict=True)
    ]
    found = changes_in(sums_of(cells), design(level, *[groups(np.arange(8) // 2)] * paired))
    assert 0.015 < np.mean(found.effects.p_value < 0.05) < 0.065
    assert np.mean(found.effects.p_value < 0.01) < 0.015


def test_a_feature_absent_from_one_side_is_found_and_a_burst_in_two_cells_is_not():
    rng = np.random.default_rng(3)
    cells = [rng.poisson(0.3, (30, 600)) for _ in range(4)]
    for sample, x in enumerate(cells):
        x[:, 0] = rng.poisson(sample % 2, 30)
        x[:, 1] = 0
        x[0, 1] = 30 * (sample % 2)
    effects = changes_in(sums_of(cells), design([0, 1, 0, 1])).effects
    assert 5 < effects.log2_fold_change[0, 0] < 9
    assert effects.p_value[0, 0] < 1e-4
    assert effects.p_value[0, 1] > 0.05


def test_the_loss_of_the_commonest_population_is_no_gain_of_the_others():
    rng = np.random.default_rng(4)
    population, level = np.repeat([0, 1, 2, 3], [18, 4, 4, 4]), np.arange(10) % 2
    means = (
        200 * rng.lognormal(0, 0.1, (10, 30)) * np.where(np.outer(level, population == 0), 0.3, 1)
    )
    counts = rng.poisson(means * rng.lognormal(0, 0.5, (10, 1))).astype(float)
    votes = votes_of(rng.normal(size=(4, 500))[population] + rng.normal(0, 0.3, (30, 500)))
    found = abundance_of(counts, design(level), counts.sum(axis=1), votes)

    change, p = found.effects.log2_fold_change[0], found.effects.p_value[0]
    np.testing.assert_allclose(change, np.log2(0.3) * (population == 0), atol=0.4)
    assert p[population == 0].max() < 0.01 < p[population > 0].min()
    assert found.log2_share_change[0, population > 0].min() > 0.4


@pytest.mark.parametrize(
    ("markers", "factors", "changed"),
    [
        pytest.param([0, 0, 1, 2, 3], [0.3, 1.7, 1, 1, 1], [], id="cells move between kin"),
        pytest.param([0, 4, 1, 2, 3], [0.3, 1.7, 1, 1, 1], [0, 1], id="a type replaces another"),
        pytest.param([0, 0, 1, 2, 3], [0.3, 1, 1, 1, 1], [0], id="one of two kin is lost"),
        pytest.param([0, 0, 1, 2, 3], [0.3, 1.7, 0.3, 1, 1], [2], id="a loss beside a move"),
        pytest.param([0], [0.3], [], id="a single population"),
    ],
)
def test_kin_are_counted_together_only_if_one_gains_what_the_other_loses(markers, factors, changed):
    rng = np.random.default_rng(5)
    level, n = np.arange(10) % 2, len(markers)
    counts = rng.poisson(300 * np.where(level[:, None], factors, 1)).astype(float)
    scores = rng.normal(size=(5, 500))[markers] + rng.normal(0, 0.2, (n, 500))
    found = abundance_of(counts, design(level), counts.sum(axis=1), votes_of(scores))
    whole = population_effects(found, Census(counts, np.eye(n)), design(level), scores)
    assert np.flatnonzero(p_of_both(found.effects, whole) < 0.01).tolist() == changed


def test_a_sample_that_lost_its_partner_is_not_used():
    model = design([0, 1] * 4, groups([0, 0, 1, 1, 2, 2, 3, 3]), usable=[1, 1, 1, 0, 1, 1, 1, 1])
    assert (model.samples.tolist(), model.residual_df) == ([0, 1, 4, 5, 6, 7], 2)


def test_two_samples_do_not_speak_for_five():
    assert design([0, 0, 1, 1, 1, 1], usable=[1, 1, 1, 1, 0, 0]).residual_df == 2
    assert isinstance(design([0, 0, 1, 1, 1, 1, 1], usable=[1, 1, 1, 1, 0, 0, 0]), Untestable)


def test_a_term_that_repeats_another_costs_nothing():
    donor, sex = groups([0, 0, 1, 1, 2, 2]), groups([0, 0, 0, 0, 1, 1])
    assert design([0, 1] * 3, sex, donor).residual_df == design([0, 1] * 3, donor).residual_df


def test_only_the_levels_that_can_be_told_from_the_batch_are_tested():
    assert design([0, 0, 1, 1, 2, 2], groups([0, 0, 0, 0, 1, 1])).levels.tolist() == [1]


@pytest.mark.parametrize(
    ("terms", "usable", "reason"),
    [
        ([], [0, 1, 1, 1], "too_few_samples"),
        ([groups([0, 0, 1, 1])], None, "confounded"),
        ([groups([0, 1, 0, 1]), Term("x", np.float64([1, 2, 3, 9]), False)], None, "no_residual"),
    ],
)
def test_a_model_that_cannot_be_fitted_says_why(terms, usable, reason):
    assert design([0, 0, 1, 1], *terms, usable=usable) == Untestable(reason)
