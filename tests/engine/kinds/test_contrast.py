import numpy as np
import pandas as pd
import pytest

from benchmarks.quality.contrasts import clustered, hits
from benchmarks.quality.marker_free import one_type
from benchmarks.quality.planted import planted
from semitones_engine import SemitonesError, contrast, find_markers, from_anndata

LINEAGE, LEFT, RIGHT = 0, 1, 2
"""The planted modules of a lineage, and of the two types in it."""
FEW = {"selection": {"n_references": 20}, "threads": 1}


def of_type(*names):
    return {"where": {"type": list(names)}}


@pytest.fixture(scope="module")
def data():
    data = planted("types", n_cells=900, n_genes=600, effect=1.2, seed=3)
    data = data[:, data.var.module < 6].copy()
    kinds = np.array(["left", "right", "third", "fourth", "rare"])
    data.obs["type"] = pd.Categorical(kinds[data.obsm["activities"][:, 1:6].argmax(axis=1)])
    return data


@pytest.fixture(scope="module")
def plain(data):
    return find_markers(data, **FEW)


def best_reference(analysis, cells):
    """The number and the name of the neighbourhood most like these cells."""
    similarities = analysis.pipeline.similarities
    position = int((similarities[cells].sum(0) / (similarities.sum(0) + cells.sum())).argmax())
    return position + 1, analysis.tables["references"]["reference"][position].as_py()


def codes(analysis):
    return {warning.code for warning in analysis.warnings}


def assert_left_against_right(data, analysis):
    markers = analysis.tables["markers"].to_pandas()
    module = data.var.module[markers.feature].to_numpy()
    assert set(module[:20]) == {LEFT}
    assert set(module[-20:]) == {RIGHT}
    assert (markers.direction[module == RIGHT] == "negative").all()
    assert np.count_nonzero(module == LINEAGE) < 15
    assert (set(markers.reference), set(markers.against)) == ({"a"}, {"b"})


def test_every_form_of_side_tells_two_siblings_apart(data, plain):
    left, right = ((data.obs.type == name).to_numpy() for name in ("left", "right"))
    (number, _), (_, name) = best_reference(plain, left), best_reference(plain, right)
    for a, b in [
        ({"reference": number}, {"reference": name}),
        ({"reference": str(number)}, of_type("right")),
        ({"cells": list(data.obs_names[left])}, of_type("right")),
    ]:
        assert_left_against_right(data, contrast(data, a, b, **FEW))


def test_scores_and_measures_are_those_of_the_sides_cells_alone(data):
    analysis = contrast(data, of_type("left"), of_type("right"), **FEW)
    counts = data.to_df()[data.obs.type.isin(["left", "right"])]
    values = np.log1p(counts.div(counts.sum(axis=1), axis=0) * 10_000)
    is_a = data.obs.type[counts.index] == "left"
    markers = analysis.tables["markers"].to_pandas()
    own = values[markers.feature]
    expected = own.corrwith(is_a.astype(float)) * is_a.std(ddof=0)
    assert markers.score.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-4)
    for column, cells in (("fraction_in", is_a), ("fraction_out", ~is_a)):
        assert list(markers[column]) == pytest.approx(list((own[cells] > 0).mean()), abs=1e-4)
    sides = [{"left": "a", "right": "b"}.get(name) for name in data.obs.type]
    assert analysis.tables["cells"]["side"].to_pylist() == sides
    assert analysis.tables["references"]["name"].to_pylist() == ["left against right"]


def test_within_its_parent_a_type_loses_its_lineages_markers(data):
    left, right = (data.obs.type == name for name in ("left", "right"))
    data = data.copy()
    data.obs["in_left"], data.obs["in_lineage"] = left * 1.0, (left | right) * 1.0
    options = {"similarity": {"kernel": "supplied", "columns": ["in_lineage", "in_left"]}}
    within, everywhere = (
        find(data, threads=1, **options).tables["markers"].to_pandas()
        for find in (contrast, find_markers)
    )
    parent, child = within.reference.unique()
    assert set(within.against[within.reference == child]) == {parent}
    assert within.against[within.reference == parent].isna().all()

    def positive(markers, reference):
        return list(markers.feature[(markers.reference == reference) & (markers.z > 0)])

    assert positive(within, parent) == positive(everywhere, parent)
    assert (data.var.module[positive(everywhere, child)] == LINEAGE).sum() > 50
    assert (data.var.module[positive(within, child)] == LINEAGE).sum() < 5
    assert (data.var.module[positive(within, child)] == LEFT).sum() > 40


def test_a_few_cells_can_be_a_side(data):
    few = list(data.obs_names[data.obs.type == "rare"][:8])
    markers = contrast(data, {"cells": few}, of_type("third"), **FEW).tables["markers"].to_pandas()
    assert set(data.var.module[markers.feature[:8]]) == {5}


@pytest.fixture(scope="module")
def marker_free(data):
    return clustered(one_type(data, 0), 3)


def test_marker_free_references_differ_in_nothing(marker_free, tmp_path):
    dataset, options = from_anndata(marker_free), FEW | {"cache": tmp_path}
    for a, b in [(1, 2), (3, 9), (20, 5)]:
        assert hits(contrast(dataset, {"reference": a}, {"reference": b}, **options)) <= 1
    assert hits(contrast(dataset, **options)) <= 3


@pytest.mark.parametrize("source", ["computed", "X_own", "spatial"])
def test_clusters_of_noise_differ_in_nothing_unless_cross_fitting_is_off(marker_free, source):
    marker_free.obsm["spatial"] = np.random.default_rng(0).random((marker_free.n_obs, 2))
    marker_free, options = marker_free.copy(), {"embedding": {"source": source}, "threads": 1}
    sides = [{"where": {"cluster": [cluster]}} for cluster in (0, 1)]
    assert hits(contrast(marker_free, *sides, **options)) <= 1
    circular = contrast(marker_free, *sides, testing={"cross_fit": False}, **options)
    assert hits(circular) > 3
    assert "not_cross_fitted" in codes(circular)


def test_sides_that_a_covariate_explains_are_said_to_be(data):
    options = FEW | {"testing": {"covariates": ["type"]}}
    analysis = contrast(data, of_type("left"), of_type("right"), **options)
    assert not len(analysis.tables["markers"])
    assert "confounded_sides" in codes(analysis)


@pytest.mark.parametrize(
    ("a", "b", "options", "code"),
    [
        ({"cells": []}, of_type("left"), {}, "empty_side"),
        (of_type(), of_type("left"), {}, "empty_side"),
        (of_type("right"), of_type("left"), {"subset": of_type("left", "third")}, "empty_side"),
        (of_type("left", "right"), of_type("left"), {}, "overlapping_sides"),
        ({"reference": 2}, {"reference": 2}, {}, "overlapping_sides"),
        ({"reference": 2}, {"reference": "2"}, {}, "overlapping_sides"),
        (
            {"reference": 1},
            of_type("left", "right", "third", "fourth", "rare"),
            {},
            "overlapping_sides",
        ),
        ({"reference": 0}, {"reference": 2}, {}, "unknown_reference"),
        ({"reference": 21}, {"reference": 2}, {}, "unknown_reference"),
        ({"reference": "nobody"}, {"reference": 2}, {}, "unknown_reference"),
        ({"cells": ["nobody"]}, {"reference": 2}, {}, "unknown_cell"),
        ({"reference": 1}, None, {}, "invalid_option"),
        ({"reference": 1, "cells": ["cell_1"]}, {"reference": 2}, {}, "invalid_option"),
        (None, None, {"testing": {"null": "pooled"}}, "invalid_option"),
    ],
)
def test_sides_that_cannot_be_contrasted_are_refused(data, a, b, options, code):
    with pytest.raises(SemitonesError) as raised:
        contrast(data, a, b, **FEW | options)
    assert raised.value.code == code


@pytest.mark.parametrize("pattern", ["cell_{}", "{}"])
def test_a_cell_that_is_no_reference_is_refused_even_if_named_like_a_number(data, pattern):
    data = data.copy()
    data.obs_names = names = [pattern.format(n) for n in range(data.n_obs)]
    with pytest.raises(SemitonesError, match=f"cell '{names[2]}' is not a reference") as raised:
        contrast(data, {"reference": names[2]}, {"reference": 1}, selection={"cells": names[5:9]})
    assert raised.value.code == "unknown_reference"


def test_markers_count_the_samples_that_hold_both_sides(data):
    data = data.copy()
    lacks_left = (np.arange(data.n_obs) % 4 == 3) & (data.obs.type != "left")
    data.obs["sample"] = pd.Categorical(
        np.where(lacks_left, 3, np.arange(data.n_obs) % 3).astype(str)
    )
    best = contrast(data, of_type("left"), of_type("right"), **FEW).tables["markers"].to_pylist()[0]
    assert (best["samples_tested"], best["samples_agreeing"]) == (3, 3)
