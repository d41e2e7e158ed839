"""Feature sets and co-enrichment."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from benchmarks.public_data import load
from benchmarks.quality.applications import false_finds
from benchmarks.quality.marker_free import one_type, shuffled
from semitones_engine import (
    SemitonesError,
    find_coenrichment,
    find_markers,
    from_anndata,
    read,
    score_sets,
)
from semitones_engine.kinds.feature_sets.combining import combine
from tests.engine.made import dense_of, entries_of, random_counts, three_groups

SLOWLY = {
    "min": np.min,
    "max": np.max,
    "median": np.median,
    "product": np.prod,
    "mean": np.mean,
    "any": np.any,
}


@pytest.fixture(scope="module")
def pbmc3k(public_data):
    return read(public_data / "rna/pbmc3k_labelled_umap.h5ad")


@pytest.fixture(scope="module")
def groups():
    return from_anndata(three_groups())


@pytest.mark.parametrize("way", SLOWLY)
@pytest.mark.parametrize("signs", [[1], [-1, 1]])
def test_combining_matches_the_dense_formula(way, signs):
    rng = np.random.default_rng(0)
    values = random_counts(rng, 80, 30) * rng.choice(signs, (80, 30))
    sets = [rng.choice(30, size, replace=False) for size in rng.integers(1, 12, 100)]
    entries = combine(entries_of(values), sets, way)
    expected = np.column_stack([SLOWLY[way](values[:, members], axis=1) for members in sets])
    np.testing.assert_allclose(dense_of(entries), expected, rtol=1e-6)
    assert entries.values.all()


@pytest.mark.parametrize("way", ["min", "max", "median", "product"])
def test_set_scores_match_the_authors(public_data, pbmc3k, way):
    golden = pd.read_csv(public_data / "golden/pbmc3k_set_scores.csv")
    golden = golden[golden["combine"] == way].rename(columns={"features": "feature"})
    analysis = score_sets(
        pbmc3k,
        {name: name.split("+") for name in golden.feature},
        combine=way,
        embedding={"source": "X_umap"},
        selection={"cells": list(golden.reference.unique())},
        similarity={"kernel": "rbf", "gamma": 0.8},
    )
    both = golden.merge(analysis.tables["scores"].to_pandas(), on=["feature", "reference"])
    assert len(both) == len(golden) == 48
    assert (both.score_x - both.score_y).abs().max() <= 1e-5 * golden.score.abs().max()


@pytest.mark.parametrize("testing", [{"cross_fit": False}, {"null": "pooled"}])
def test_a_set_of_one_is_scored_and_tested_as_its_feature(groups, testing):
    single = find_markers(groups, testing=testing).tables["scores"].to_pandas()
    sets = {name: [name] for name in single.feature[:3]}
    scores = score_sets(groups, sets, testing=testing).tables["scores"].to_pandas()
    both = scores.merge(single, on=["feature", "reference"])
    assert len(both) == 3 * single.reference.nunique()
    np.testing.assert_allclose(both.score_x, both.score_y, atol=1e-6)
    np.testing.assert_allclose(both.z_x, both.z_y, atol=1e-3)


def test_an_undetected_member_counts_and_a_missing_one_is_listed():
    data = three_groups()
    data.X = data.X.toarray()
    data.X[:, :2] = np.column_stack([np.zeros(600), np.arange(600) % 7])
    analysis = score_sets(data, {"never": ["gene_1", "gene_2"], "half": ["gene_2", "absent"]})
    features = analysis.tables["features"].to_pydict()
    assert dict(zip(features["feature"], features["status"], strict=True)) == {
        "half": "scored",
        "never": "too_few_cells",
    }
    assert analysis.tables["members"]["used"].to_pylist() == [True, True, True, False]
    assert "'absent'" in analysis.warnings[-1].detail


def test_a_set_that_leaves_nothing_to_build_the_embedding_is_refused(groups):
    with pytest.raises(SemitonesError, match="too few others"):
        score_sets(groups, {"all": [f"gene_{n}" for n in range(1, 401)]}, combine="mean")


@pytest.mark.parametrize("options", [{}, {"testing": {"null": "pooled"}}])
def test_edges_are_the_maximum_spanning_tree_of_the_pairs_scores(groups, options):
    options |= {"selection": {"n_references": 3}}
    analysis = find_coenrichment(groups, top=6, **options)
    edges, nodes = (analysis.tables[name].to_pandas() for name in ("edges", "nodes"))
    assert nodes.reference.nunique() == 3
    for reference, own in nodes.groupby("reference"):
        graph = nx.complete_graph(own.feature)
        sets = {f"{a} {b}": [a, b] for a, b in graph.edges}
        scores = score_sets(groups, sets, **options).tables["scores"].to_pandas()
        for row in scores[scores.reference == reference].itertuples():
            graph.add_edge(*sets[row.feature], weight=row.score)
        tree, found = nx.maximum_spanning_tree(graph), edges[edges.reference == reference]
        assert len(found) == 5
        assert nx.utils.edges_equal(tree.edges, zip(found.source, found.target, strict=True))
        assert dict(own[["feature", "betweenness"]].values) == nx.betweenness_centrality(tree)
        assert own.betweenness.is_monotonic_decreasing


@pytest.mark.parametrize("make", [shuffled, one_type])
def test_nothing_is_found_where_there_is_nothing(public_data, make):
    found = false_finds(make(load("pbmc3k"), 0))
    assert found["labelled cells"] <= 0.01 * 2638
    assert found["significant sets"] <= 10
    assert found["edges"] == 0
    assert found["cells with p < 0.01"] <= 0.02
    assert 0.005 <= found["sets with p < 0.01"] <= 0.015
