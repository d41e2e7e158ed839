"""A job `from` another inherits what was asked of that one, and is planned anew."""

import random

import numpy as np
import pytest

from semitones_engine import SemitonesError, from_anndata
from semitones_engine.kinds.registry import KINDS
from tests.engine.made import three_groups

TESTING = KINDS["testing"]
CHOICES = {
    ("matrix", "feature_type"): ["Gene Expression", "Peaks"],
    ("matrix", "transform"): ["none", "binarize"],
    ("subset", "min_depth"): [0, 10],
    ("embedding", "source"): ["computed", "X_map", "spatial"],
    ("embedding", "method"): ["pca", "lsi"],
    ("embedding", "components"): [5, 12],
    ("embedding", "batch"): [None, "group"],
    ("selection", "method"): ["kmeans", "cover", "farthest"],
    ("selection", "n_references"): [7, 600],
    ("selection", "cells"): [["cell_1"], ["cell_2", "cell_3"]],
    ("similarity", "kernel"): ["rbf", "graph", "cosine"],
    ("similarity", "gamma"): [0.1, 2],
    ("similarity", "size"): [20, 50],
    ("testing", "null"): ["pooled", "calibrated"],
    ("testing", "covariates"): [[], ["position"]],
    ("testing", "n_sds"): [None, 5],
    ("testing", "alpha"): [0.01, 0.1],
}


@pytest.fixture(scope="module")
def dataset():
    data = three_groups(700)
    data.var["feature_types"] = np.where(np.arange(400) < 250, "Gene Expression", "Peaks")
    data.obsm["X_map"], data.obsm["spatial"] = np.random.default_rng(0).random((2, 700, 2))
    return from_anndata(data)


def request(chosen):
    fields = {}
    for (section, field), value in chosen.items():
        fields.setdefault(section, {})[field] = value
    return fields


def following(first, second, dataset):
    job = TESTING.parse(second).following(TESTING.parse(first), dataset.summary)
    return TESTING.load(job.dump()).checked(dataset)


def test_b_from_a_resolves_as_a_fresh_request_with_the_fields_of_both(dataset):
    rng, n_compared = random.Random(0), 0
    for _ in range(600):
        a, b = (
            {key: rng.choice(CHOICES[key]) for key in rng.sample(list(CHOICES), 3)} for _ in "ab"
        )
        preset_a, preset_b = ({"preset": "paper"} if rng.random() < 0.15 else {} for _ in "ab")
        try:
            TESTING.parse(request(a) | preset_a).checked(dataset)
            TESTING.parse(request(b))
            fresh = TESTING.parse(request(a | b) | preset_a | preset_b).checked(dataset)
        except SemitonesError:
            continue
        assert following(request(a) | preset_a, request(b) | preset_b, dataset) == fresh
        n_compared += 1
    assert n_compared > 200


def test_automatic_choices_are_made_again(dataset):
    computed = {"embedding": {"source": "computed"}}
    assert (
        following(computed, {"matrix": {"feature_type": "Peaks"}}, dataset).embedding.method
        == "lsi"
    )
    assert (
        following(computed, {"selection": {"n_references": 600}}, dataset).selection.method
        == "kmeans"
    )
    with_batch = {"embedding": {"batch": "group"}}
    assert following(with_batch, {"embedding": {"batch": None}}, dataset).testing.covariates == []


def test_an_earlier_field_gives_way_to_one_that_it_cannot_go_with(dataset):
    earlier = {"similarity": {"kernel": "laplacian", "gamma": 1}, "selection": {"grid": [3, 3]}}
    later = {"similarity": {"size": 20}, "selection": {"coordinates": [[0.5, 0.5]]}}
    resolved = following(earlier, later, dataset)
    assert (resolved.similarity.kernel, resolved.similarity.size) == ("laplacian", 20)
    assert resolved.selection.method == "manual"


def test_a_fault_of_the_later_request_is_still_refused(dataset):
    with pytest.raises(SemitonesError, match="'nowhere'"):
        following({"embedding": {"components": 5}}, {"embedding": {"source": "nowhere"}}, dataset)
