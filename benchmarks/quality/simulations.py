"""The paper's benchmark: ranking the differential genes of Splatter simulations, beside peers."""

import itertools
import json
import os

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.stats import rankdata

from benchmarks import peers
from benchmarks.quality.measures import auroc
from semitones_engine import find_markers, simulate

SIZES = {1000: 2, 3000: 6, 5000: 10, 7000: 14, 10_000: 20}
"""Cells to groups."""
_RANKINGS = peers.ENVIRONMENT / "rankings"
"""The peers take most of an hour, so their results are kept under each simulation's totals."""


def auroc_of_simulations():
    """The median over sizes, at one seed, beside Wilcoxon's test on the true groups."""
    return _medians(
        {case: _aurocs(_own_evidence(data), data.var.differential) for case, data in _cases(1)}
    )


def auroc_of_peers():
    """As `auroc_of_simulations`, with three seeds and every peer."""
    _RANKINGS.mkdir(parents=True, exist_ok=True)
    runs = {}
    for case, data in _cases(3):
        total = data.X.sum(dtype=np.float64)
        ranked = _RANKINGS / f"{case[2]}-{data.n_obs}-{data.X.nnz}-{total:.0f}.json"
        if not ranked.exists():
            data.write_h5ad(ranked.with_suffix(".h5ad"))
        runs[case] = _own_evidence(data), ranked, data.var.differential
    peers.call("rank", _RANKINGS, threads=os.cpu_count())
    return _medians(
        {
            case: _aurocs(own | json.loads(ranked.read_text()), truth)
            for case, (own, ranked, truth) in runs.items()
        }
    )


def _cases(n_seeds: int):
    for kind, n_cells, seed in itertools.product(("groups", "paths"), SIZES, range(n_seeds)):
        yield (kind, n_cells, seed), simulate(n_cells, 10_000, SIZES[n_cells], kind=kind, seed=seed)


def _own_evidence(data: AnnData) -> dict:
    features = find_markers(data).tables["features"].to_pandas().set_index("feature")
    return {
        "semitones": features.neg_log10_p[data.var_names],
        "wilcoxon, ties corrected": _tie_corrected_wilcoxon(data),
    }


def _aurocs(evidence: dict, truth: pd.Series) -> dict:
    return {name: auroc(np.asarray(own, float), truth.to_numpy()) for name, own in evidence.items()}


def _medians(by_case: dict):
    table = pd.DataFrame.from_dict(by_case, orient="index").rename_axis(["kind", "cells", "seed"])
    for kind, rows in (*table.groupby("kind"), ("both", table)):
        yield {"simulation": kind} | rows.median().map("{:.3f}".format).to_dict()


def _tie_corrected_wilcoxon(data: AnnData) -> np.ndarray:
    """Each gene's largest |z|, up to a constant. scanpy's default does not correct for ties."""
    shares = data.X.toarray() / np.asarray(data.X.sum(axis=1))
    ranks = rankdata(np.ascontiguousarray(shares.T), axis=1)
    members = pd.get_dummies(data.obs.group, dtype=float).to_numpy()
    members = (members - members.mean(axis=0)) / members.std(axis=0)
    return np.abs(ranks @ members).max(axis=1) / np.maximum(ranks.std(axis=1), 1e-3)
