"""A label for each cell, from known markers."""

import numpy as np
import pytest
from anndata import AnnData
from pydantic import ValidationError
from scipy.spatial.distance import cdist

from semitones_engine import annotate
from semitones_engine.kinds.annotation import neighbourhoods
from semitones_engine.kinds.annotation.spec import AnnotationOptions
from semitones_engine.spec.options import SimilarityOptions
from semitones_engine.stages.embedding.space import Space
from tests.engine.made import dense_of, tissue

PANEL = {name: [f"{name}{n}" for n in range(4)] for name in "abc"}


def panel(n_cells=600):
    """Three types that differ in their four markers alone."""
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=n_cells)
    rates = np.hstack([0.3 + 6 * np.eye(3).repeat(4, axis=1), np.full((3, 60), 2)])
    data = AnnData(rng.poisson(rates[kind]).astype(np.float32))
    data.var_names = [*np.concatenate(list(PANEL.values())), *(f"other{n}" for n in range(60))]
    data.obs["kind"] = np.array(list(PANEL))[kind]
    return data


def labels_of(analysis):
    return np.array(analysis.tables["cells"]["label"].to_pylist())


def test_markers_that_are_all_the_structure_there_is_still_label_their_cells():
    data = panel()
    assert np.mean(labels_of(annotate(data, PANEL)) == data.obs["kind"]) > 0.97


def test_a_type_without_markers_stays_unlabelled_and_missing_markers_are_listed():
    data = panel()
    analysis = annotate(data, {"none": ["absent"], "a": [*PANEL["a"], "lost"], "b": PANEL["b"]})
    expected = np.where(data.obs["kind"] == "c", None, data.obs["kind"])
    assert np.mean(labels_of(analysis) == expected) > 0.97
    assert "'absent', 'lost'" in analysis.warnings[-1].detail
    assert analysis.tables["labels"]["n_markers"].to_pylist() == [0, 4, 4]


def test_the_best_of_many_labels_wins_at_any_number_of_threads():
    data = panel()
    markers = {f"noise{n}": [f"other{n}"] for n in range(31)} | PANEL
    one, two = (annotate(data, markers, threads=threads) for threads in (1, 2))
    assert one.tables["cells"].equals(two.tables["cells"])
    assert np.mean(labels_of(one) == data.obs["kind"]) > 0.95


def test_strength_is_the_correlation_of_marker_and_neighbourhood_in_deviations():
    data = tissue(n_side=12)
    options = {"similarity": {"gamma": 1e-4}, "testing": {"null": "pooled"}}
    analysis = annotate(data, {"corner": ["gene_1"]}, matrix={"transform": "none"}, **options)
    similarities = np.exp(-1e-4 * cdist(*[data.obsm["spatial"]] * 2, "sqeuclidean"))
    correlations = np.corrcoef(data.X[:, 0].toarray().T, similarities)[0, 1:]
    strength = analysis.tables["cells"]["strength"].to_numpy()
    np.testing.assert_allclose(strength, correlations * np.sqrt(144 - 1), atol=1e-3)


def test_the_papers_preset_cuts_at_eight_deviations():
    resolved = annotate(tissue(), {"corner": ["gene_1"]}, preset="paper").resolved
    assert (resolved.testing.n_sds, resolved.similarity.gamma) == (8, 0.01)


@pytest.mark.parametrize("dimensions", [2, 10])
def test_neighbourhoods_hold_the_nearest_cells_of_the_same_batch(dimensions):
    rng = np.random.default_rng(0)
    points, batch = rng.normal(size=(300, dimensions)), np.arange(300) // 148
    space = Space(points, False, batch, None)
    found = dense_of(neighbourhoods.neighbourhoods_of(space, SimilarityOptions(size=9), seed=0))
    same = batch[:, None] == batch
    rank = np.where(same, cdist(points, points), np.inf).argsort(axis=0).argsort(axis=0)
    np.testing.assert_allclose(
        found, np.exp(-2 * rank / np.minimum(same.sum(0), 9)) * (rank < 9) * same, rtol=1e-6
    )


def test_many_cells_are_compared_within_regions_only(monkeypatch):
    monkeypatch.setattr(neighbourhoods, "_REGION", 400)
    data = panel(3000)
    assert np.mean(labels_of(annotate(data, PANEL)) == data.obs["kind"]) > 0.97
    crowded = np.zeros((3000, 10), np.float32)
    crowded[:10] = np.eye(10)
    regions = list(neighbourhoods._regions(crowded, np.arange(3000), 20, 0))
    assert max(map(len, regions)) <= 400
    assert sorted(np.concatenate(regions)) == list(range(3000))


def test_gmt_is_read_as_spreadsheets_save_it():
    text = "\ufeffB cell\t\tMS4A1\tCD79A \tMS4A1\t\t\r\n\r\nNK\tkillers\tGNLY\r\n"
    assert AnnotationOptions(markers=text).markers == {"B cell": ["MS4A1", "CD79A"], "NK": ["GNLY"]}


@pytest.mark.parametrize("text", ["B MS4A1 CD79A", "B\tMS4A1", "B\t\tMS4A1\nB\t\tCD79A"])
def test_gmt_that_would_lose_markers_is_refused(text):
    with pytest.raises(ValidationError, match=r"line \d of the GMT"):
        AnnotationOptions(markers=text)
