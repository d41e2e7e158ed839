"""Each matrix kernel against the slow, obvious formula."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from semitones_engine.runtime import parallel
from semitones_engine.stages.matrix import transforms
from semitones_engine.stages.matrix.columns import columns_of
from semitones_engine.stages.matrix.dense import mean_of_rows
from semitones_engine.stages.matrix.products import cell_sums, feature_sums, sums_with_pattern
from semitones_engine.stages.matrix.slicing import take_cells
from semitones_engine.stages.scoring import score
from tests.engine.made import dense_of, entries_of, random_counts


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def counts(rng):
    return random_counts(rng, rng.choice([11, 700, 9000]), rng.integers(1, 600))


@pytest.mark.parametrize("width", [1, 16, 17, 40, 64, 75, 170])
def test_products_match_dense_ones(rng, counts, width):
    entries, exact = entries_of(counts), counts.astype(np.float64)
    by_cell, by_feature = rng.random((len(counts), width)), rng.random((counts.shape[1], width))
    assert_allclose(feature_sums(entries, by_cell), exact.T @ by_cell, rtol=1e-5)
    both = sums_with_pattern(entries, by_cell, features=np.arange(counts.shape[1]))
    assert_allclose(both, [exact.T @ by_cell, (exact > 0).T @ by_cell], rtol=1e-5)
    assert_allclose(cell_sums(entries, by_feature), exact @ by_feature, rtol=1e-5)


def test_mean_of_rows_takes_rows_in_any_order(rng):
    dense, rows = rng.random((9000, 50)), rng.random((40, 9000)).argsort()[:, :7].astype(np.int32)
    assert_allclose(mean_of_rows(dense, rows), dense[rows].mean(axis=1), rtol=1e-5)


@pytest.mark.parametrize("standardize", [True, False])
def test_the_score_is_the_least_squares_slope(rng, counts, standardize):
    counts = counts[:, counts.std(axis=0) > 0].astype(np.float64)
    similarities = rng.random((len(counts), 5)) ** 4
    x = counts / counts.std(axis=0) if standardize else counts
    slopes = np.array([np.polyfit(feature, similarities, 1)[0] for feature in x.T]).T
    found = score(columns_of(entries_of(counts)), similarities, standardize=standardize)
    assert_allclose(found, slopes, atol=2e-5 * np.abs(slopes).max())


def test_transforms_follow_their_formulas(counts):
    entries = entries_of(counts)
    totals = transforms.cell_totals(entries, np.arange(counts.shape[1]))
    assert_array_equal(totals, counts.sum(axis=1, dtype=np.float64))
    shares = counts / np.maximum(totals, 1)[:, None]
    idf = np.log2(len(counts) / np.maximum((counts > 0).sum(axis=0), 1))
    for transform, expected in (
        (transforms.lognorm(totals), np.log1p(1e4 * shares)),
        (transforms.tfidf(entries, totals), shares * idf),
        (transforms.binarize(), counts > 0),
    ):
        transform.fill(entries, values := np.empty_like(entries.values))
        assert_allclose(dense_of(replace(entries, values=values)), expected, rtol=1e-5)


@pytest.mark.parametrize("spill_bytes", [1, 2**29])
def test_slices_hold_the_chosen_cells(rng, counts, spill_bytes, monkeypatch):
    monkeypatch.setattr(parallel, "_SPILL_BYTES", spill_bytes)
    cells = rng.random(len(counts)) < 0.6
    assert_array_equal(dense_of(take_cells(entries_of(counts), cells)), counts[cells])


def test_variance_survives_a_large_mean_and_constants_do_not_vary(rng):
    values = np.column_stack([1e4 + rng.random(500), np.full(500, 0.1), np.zeros(500)])
    columns = columns_of(entries_of(values))
    assert columns.variance[0] == pytest.approx(values[:, 0].astype("f4").var(dtype="f8"))
    assert list(columns.varies) == [True, False, False]
