"""With no options, on simulated data: real markers are found, and none are invented."""

import numpy as np
import pytest

from benchmarks.quality import measures, rare, tissue
from benchmarks.quality.marker_free import one_type, one_type_per_sample, shuffled, with_own_pca
from semitones_engine import SemitonesError, find_markers, simulate


@pytest.fixture(scope="module")
def cells():
    data = simulate(1200, 2000, 6, log_factor=1, log_depth=6.5)
    data.obsm["spatial"] = np.random.default_rng(0).random((1200, 2))
    return data


def without_positions(data):
    data.obsm = {}
    return data


MARKER_FREE = {
    "shuffled": (lambda data, seed: without_positions(shuffled(data.copy(), seed)), {}),
    "one type": (one_type, {}),
    "one type per sample": (
        lambda data, seed: one_type_per_sample(data, "group", seed),
        {"testing": {"covariates": ["group"]}},
    ),
    "its own PCA": (
        lambda data, seed: with_own_pca(one_type(data, seed)),
        {"embedding": {"source": "X_pca"}},
    ),
    "flat slides": (tissue.flat_slides, {}),
    "types at random positions": (tissue.moved, {}),
}


@pytest.mark.parametrize("name", MARKER_FREE)
def test_data_without_markers_gives_no_more_hits_than_chance(cells, name):
    make, options = MARKER_FREE[name]
    analyses = [find_markers(make(cells, seed), **options) for seed in range(5)]
    per_50 = [measures.bonferroni_hits(a) * 50 / len(a.tables["references"]) for a in analyses]
    # An exact test gives 2.5 on average, and more than 20 in five runs once in fifty times.
    assert sum(per_50) <= 20


@pytest.mark.parametrize("source", ["computed", "X_pca"])
def test_the_markers_of_common_types_are_recovered_and_point_one_way(cells, source):
    analysis = find_markers(with_own_pca(cells.copy()), embedding={"source": source})
    assert analysis.resolved.selection.method == "cover"
    assert measures.marker_recovery(analysis, cells.obs.group) > 0.9
    assert measures.bonferroni_hits(analysis) > 1000
    scores = analysis.tables["scores"].to_pandas()
    assert (scores.z * scores.score >= 0).all()
    markers = analysis.tables["markers"].to_pandas()
    assert ((markers.direction == "positive") == (markers.score > 0)).all()


def test_a_covariate_that_leaves_nothing_to_test_is_refused(cells):
    data = without_positions(cells.copy())
    data.obs["well"] = (np.arange(1200) // 2).astype(str)
    with pytest.raises(SemitonesError, match="'well' splits 1,200 cells into 600 groups"):
        find_markers(data, testing={"covariates": ["well"]})


@pytest.mark.parametrize(
    ("n_cells", "n_rare", "n_markers", "peaks"),
    [(10_000, 10, 20, False), (35_000, 35, 30, True), (40_000, 150, 20, False)],
)
def test_a_planted_rare_population_is_found_with_its_markers(n_cells, n_rare, n_markers, peaks):
    data, truth = rare.planted(n_cells, n_rare, n_markers, peaks=peaks, seed=1)
    analysis = find_markers(data)
    assert rare.best_jaccard(analysis, truth) > 0.8
    assert rare.markers_found(analysis, n_markers) >= 0.8 * n_markers
    assert "rare" in analysis.tables["references"]["shape"].to_pylist()


def test_a_rare_group_is_rebuilt_from_the_other_features_alone():
    data, truth = rare.planted(3000, 10, 20)
    pipeline = find_markers(data, until="scoring").pipeline
    column = pipeline.options.selection.n_references - pipeline.options.selection.rare
    assert pipeline.similarities[truth, column].all()
    allowed = pipeline.columns.index >= 20
    space = pipeline.embedder.space_from(np.flatnonzero(allowed))
    assert pipeline.neighbourhoods.rebuilt_in(space, allowed)[truth, column].sum() <= 2


@pytest.fixture(scope="module")
def layered():
    """Two slides at the same positions. On each, three thin layers repeat twice."""
    data = simulate(1152, 300, 3, log_factor=0.7, log_depth=6)
    rows = np.argsort(data.obs.group.cat.codes.to_numpy(), kind="stable")
    slide, y, x = np.indices((2, 24, 24)).reshape(3, -1)
    data = data[rows[np.argsort(np.argsort(y // 4 % 3, kind="stable"))]].copy()
    data.obs["slide"], data.obsm["spatial"] = slide.astype(str), np.column_stack([x, y]) * 1.0
    return data


def test_neighbourhoods_follow_layers_across_slides_and_round_ones_stay_on_theirs(layered):
    analysis = find_markers(layered)
    assert (analysis.resolved.embedding.method, analysis.resolved.embedding.batch) == (
        "niche",
        "slide",
    )
    assert measures.f1(analysis, layered.obs.group) > 0.85
    references = analysis.tables["references"].to_pandas()
    assert set(references.n_samples[references["shape"] == "round"]) == {1}
    assert measures.f1(find_markers(layered, similarity={"kernel": "rbf"}), layered.obs.group) < 0.4


@pytest.mark.parametrize("seed", range(3))
def test_a_gene_alone_in_a_round_patch_is_found(layered, seed):
    slide = layered[layered.obs.slide == "0"].copy()
    assert "lone" in tissue.found(find_markers(tissue.with_patch(slide, seed)))


@pytest.mark.parametrize("options", [{}, {"similarity": {"kernel": "rbf"}}])
@pytest.mark.parametrize("unit", [2.0**-70, 2.0**70])
def test_the_unit_of_positions_does_not_matter(layered, unit, options):
    scaled = layered.copy()
    scaled.obsm["spatial"] = scaled.obsm["spatial"] * unit
    first, second = (find_markers(data, **options).pipeline.scores for data in (layered, scaled))
    np.testing.assert_allclose(first, second, atol=1e-5)
