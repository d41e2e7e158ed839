"""Agreement with the outputs of the authors' package."""

import json

import numpy as np
import pandas as pd
import pytest

from semitones_engine import find_markers, read
from semitones_engine.stages.selection import geometric


@pytest.fixture(scope="module")
def pbmc3k(public_data):
    return read(public_data / "rna/pbmc3k_labelled_umap.h5ad")


@pytest.mark.parametrize("number", range(6))
def test_selections_match_exactly(public_data, number):
    case = json.loads((public_data / "golden/selections.json").read_text())[number]
    path = public_data / case["file"]
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            points = arrays[case["embedding"]]
    else:
        points = read(path).embeddings[case["embedding"]]
    if case["method"] == "grid":
        chosen = sorted(geometric.grid(points, case["grid"], min_distance=case["min_distance"]))
    else:
        chosen = list(geometric.dissimilar(points, case["n_references"], start=case["start"]))
    assert chosen == case["cell_indices"]


@pytest.mark.parametrize(
    ("kernel", "gamma", "standardize"),
    [("rbf", 0.8, True), ("rbf", 0.8, False), ("laplacian", 0.5, True), ("cosine", None, True)],
)
def test_scores_match(public_data, pbmc3k, kernel, gamma, standardize):
    golden = pd.read_csv(public_data / "golden/pbmc3k_scores.csv")
    golden = golden[(golden.kernel == kernel) & (golden.standardize == standardize)]
    analysis = find_markers(
        pbmc3k,
        until="scoring",
        matrix={"min_cells": 1},
        embedding={"source": "X_umap"},
        selection={"cells": list(golden.reference.unique())},
        similarity={"kernel": kernel, "gamma": gamma},
        scoring={"standardize": standardize},
    )
    both = golden.merge(analysis.tables["scores"].to_pandas(), on=["feature", "reference"])
    assert len(both) == len(golden) == 1800
    assert (both.score_x - both.score_y).abs().max() <= 1e-5 * golden.score.abs().max()
