import numpy as np
import pytest

from semitones_engine.runtime.parallel import runtime
from semitones_engine.stages.embedding.harmony import harmonised
from semitones_engine.stages.embedding.neighbours import nearest
from semitones_engine.stages.embedding.space import unit


def clouds(n_cells, n_samples, seed=0):
    """Points of five types, shifted by sample, with each point's type and sample."""
    rng = np.random.default_rng(seed)
    type_, sample = rng.integers(5, size=n_cells), np.arange(n_cells) % n_samples
    points = 1.5 * rng.normal(size=(5, 30))[type_] + rng.normal(size=(n_cells, 30))
    points += 0.8 * rng.normal(size=(n_samples, 30))[sample]
    return points.astype(np.float32), type_, sample


def alike(points, labels):
    """For each of the first cells, the share of its neighbours that have its label."""
    points = unit(points - points.mean(axis=0))
    return (labels[nearest(points[:1000], points, 11)[:, 1:]] == labels[:1000, None]).mean(axis=1)


@pytest.mark.parametrize(("n_cells", "n_samples"), [(1500, 3), (3000, 30), (24_000, 2)])
def test_samples_mix_and_types_do_not(n_cells, n_samples):
    points, type_, sample = clouds(n_cells, n_samples)
    corrected = harmonised(points, sample, seed=0)
    assert alike(points, sample).mean() > 1 / n_samples + 0.4
    assert alike(corrected, sample).mean() < 1 / n_samples + 0.1
    assert alike(corrected, type_).mean() > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_a_type_that_one_sample_has_alone_stays_apart(seed):
    points, type_, sample = clouds(2000, 2, seed)
    kept = (type_ != 0) | (sample == 0)
    purity = alike(harmonised(points[kept], sample[kept], seed=seed), type_[kept])
    assert purity[type_[kept][:1000] == 0].mean() > 0.98


def test_a_sample_of_unrelated_cells_stays_apart():
    points, type_, sample = clouds(2000, 3)
    sample[type_ == 0] = 3
    assert alike(harmonised(points, sample, seed=0), sample)[sample[:1000] == 3].mean() > 0.98


def test_threads_do_not_change_the_result():
    points, _, sample = clouds(10_000, 7)
    with runtime(threads=1):
        first = harmonised(points, sample, seed=0)
    with runtime(threads=3):
        assert np.array_equal(harmonised(points, sample, seed=0), first)


@pytest.mark.parametrize("n_samples", [2, 12])
def test_a_dozen_cells_stay_finite_even_as_a_sample_each(n_samples):
    points, _, sample = clouds(12, n_samples)
    assert np.isfinite(harmonised(points, sample, seed=0)).all()
    assert np.isfinite(harmonised(np.zeros_like(points), sample, seed=0)).all()
