import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from semitones_engine.stages.matrix.columns import columns_of
from semitones_engine.stages.scoring import score
from semitones_engine.stages.significance.calibrated import calibrated_test
from semitones_engine.stages.significance.correction import global_tail, q_values
from semitones_engine.stages.significance.design import design_for
from semitones_engine.stages.significance.pooled import pooled_test
from semitones_engine.stages.significance.tails import normal_tail
from tests.engine.made import entries_of, random_counts


def varying(rng, n_cells, n_features):
    values = np.log1p(random_counts(rng, n_cells, n_features))
    return values[:, (values > 0).sum(axis=0) >= 3]


def tails_of(values, similarities, **design):
    columns = columns_of(entries_of(values))
    return calibrated_test(columns, similarities, design_for(len(values), **design))


def slow_tail(x, s):
    """The r* tail with no bins and no tables."""
    x, s = x - x.mean(), s - s.mean()
    observed, blur = x @ s, (0.002 * np.ptp(s)) ** 2 * (x @ x)

    def cumulants(t):
        exponents = t * np.outer(x, s)
        weights = special.softmax(exponents, axis=1)
        mean = weights @ s
        total = (special.logsumexp(exponents, axis=1) - np.log(len(s))).sum()
        curvature = x**2 @ (weights @ s**2 - mean**2)
        return total + blur * t**2 / 2, x @ mean + blur * t, curvature + blur

    t = optimize.brentq(lambda t: cumulants(t)[1] - observed, -500, 500, xtol=1e-4)
    total, _, curvature = cumulants(t)
    w, v = np.sqrt(2 * (t * observed - total)), abs(t) * np.sqrt(curvature)
    return -np.log10(2 * stats.norm.sf(w + min(np.log(v / w) / w, 0.5)))


def test_z_is_the_correlation_times_the_root_of_n_less_one():
    rng = np.random.default_rng(0)
    values, similarities = varying(rng, 400, 60), rng.random((400, 90)) ** 6
    blurred = np.sqrt(1 + (0.002 * np.ptp(similarities, axis=0)) ** 2 / similarities.var(axis=0))
    correlation = np.corrcoef(similarities.T, values.T)[:90, 90:] / blurred[:, None]
    assert_allclose(tails_of(values, similarities).z, correlation * np.sqrt(399), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_tabulated_tails_match_the_slow_formula(seed):
    rng = np.random.default_rng(seed)
    similarity = np.exp(-rng.random(200) * [3, 10, 30][seed])
    rates = rng.lognormal(-1, 1.5, 16) * np.exp(np.outer(similarity, rng.normal(0, 3, 16)))
    values = np.log1p(rng.poisson(rates))
    values = values[:, (values > 0).sum(axis=0) >= 3]
    tails = tails_of(values, similarity[:, None])
    clear = np.abs(tails.z[0]) > 1
    expected = [slow_tail(x, similarity) for x in values.T[clear]]
    assert len(expected) >= 5
    assert_allclose(tails.neg_log10_p[0, clear], expected, rtol=0.04, atol=0.03)


@pytest.mark.parametrize("direction", [1, -1])
def test_tails_of_a_sparse_feature_agree_with_real_shuffles(direction):
    rng = np.random.default_rng(1)
    similarity = np.exp(-rng.random(500) * 12)
    x = np.zeros(500)
    x[:40] = rng.gamma(4, 0.5, 40)
    draws = np.array([rng.choice(500, 40, replace=False) for _ in range(40_000)])
    order = np.argsort(direction * similarity[draws] @ x[:40])
    placed = np.zeros((500, 1))
    placed[draws[order[-80]], 0] = x[:40]
    p = 10 ** -tails_of(placed, similarity[:, None]).neg_log10_p[0, 0]
    assert 0.8 < p / (2 * 80 / 40_000) < 2


def test_a_rare_feature_outside_a_tiny_neighbourhood_is_never_significant():
    rng = np.random.default_rng(0)
    n = 200_000
    depth = rng.lognormal(8, 0.5, n)
    similarities = rng.random((n, 4)) * [0, 1e-4, 1e-3, 1e-2]
    similarities[np.argsort(depth)[:15]] = 1
    values = np.zeros((n, 100), np.float32)
    for column in values.T:
        column[rng.choice(np.flatnonzero(similarities[:, 0] == 0), 3)] = 1
    assert tails_of(values, similarities, depth=depth).neg_log10_p.max() < 4


def test_a_perfect_marker_has_a_large_finite_tail_of_either_sign():
    inside = (np.arange(5000) < 1000).astype(float)[:, None]
    tails = tails_of(np.hstack([inside, 1 - inside]), inside)
    assert list(np.sign(tails.z[0])) == [1, -1]
    assert ((tails.neg_log10_p > 400) & np.isfinite(tails.neg_log10_p)).all()


def test_a_feature_that_varies_in_one_small_batch_only_stays_calibrated():
    rng = np.random.default_rng(0)
    batch = (np.arange(3000) < 200).astype(np.int64)
    values = rng.poisson(3, (3000, 2000)) * batch[:, None]
    similarities = rng.random((3000, 5)) ** 3 * batch[:, None]
    p = 10 ** -tails_of(values, similarities, categories=[batch]).neg_log10_p
    assert 0.005 < (p < 0.01).mean() < 0.015


def test_what_the_covariates_explain_is_no_evidence():
    rng = np.random.default_rng(0)
    age, batch = rng.random(300), rng.integers(0, 2, 300)
    values = np.column_stack([rng.poisson(10 * age), rng.poisson(1 + 5 * batch)])
    tails = tails_of(values, np.column_stack([age, batch]), numbers=[age], categories=[batch])
    assert not tails.neg_log10_p.any()


def test_corrections_match_scipy():
    p = np.random.default_rng(0).random(500).round(2) ** 4
    assert_allclose(q_values(p, "bh"), stats.false_discovery_control(p))
    assert_allclose(q_values(p, "bonferroni"), np.minimum(500 * p, 1))


@pytest.mark.parametrize("n_references", [1, 5, 50, 300])
@pytest.mark.parametrize("overlap", [0, 0.3, 0.6, 0.9, 1])
def test_the_global_p_value_is_valid_at_any_overlap(n_references, overlap):
    rng = np.random.default_rng(0)
    shared, own = rng.normal(size=30_000), rng.normal(size=(n_references, 30_000))
    p = 10.0 ** -global_tail(normal_tail(overlap**0.5 * shared + (1 - overlap) ** 0.5 * own))
    for alpha in (0.5, 0.1, 0.05, 0.01):
        assert 0.1 * alpha < (p < alpha).mean() < alpha + 3 * np.sqrt(alpha / len(p))


def test_the_global_p_value_keeps_evidence_beyond_the_smallest_float():
    tails = np.array([[900, 0], [0, 0], [1, 0], [0, 0], [0, 0]], np.float32)
    assert_allclose(global_tail(tails), [899, 0])


def test_the_pooled_test_is_the_papers():
    rng = np.random.default_rng(0)
    columns = columns_of(entries_of(varying(rng, 300, 80)))
    similarities = rng.random((300, 12), np.float32)
    scores = score(columns, similarities)
    shuffled = score(columns, similarities[np.random.default_rng(5).permutation(300)])
    tails = pooled_test(columns, similarities, scores, standardize=True, seed=5)
    z = (scores - shuffled.mean(axis=1, keepdims=True)) / shuffled.std(axis=1, keepdims=True)
    assert_allclose(10.0**-tails.neg_log10_p, 2 * stats.norm.sf(np.abs(z)), rtol=1e-4)
    assert_allclose(tails.ks_statistic, stats.ks_2samp(scores, shuffled).statistic, rtol=1e-6)
