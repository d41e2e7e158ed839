"""Contrasts: siblings told apart on pbmc3k, and nothing found where there is nothing."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from benchmarks.public_data import load
from benchmarks.quality.marker_free import one_type, shuffled
from semitones_engine import contrast, find_markers, from_anndata

_BOTH_WAYS = [("Memory CD4 T", "Naive CD4 T"), ("CD14+ Mono", "FCGR3A+ Mono"), ("NK", "CD8 T")]
SIBLINGS = [*_BOTH_WAYS, *(pair[::-1] for pair in _BOTH_WAYS), ("DC", "CD14+ Mono")]
_SEEDS = (0, 8, 9, 10)
"""The rule for parents was chosen on seeds 0 to 7."""
_TOP = 20
_PAIRS = 10


def siblings():
    """The share of the 20 genes that best tell a type from its sibling that are in a top 20."""
    data = load("pbmc3k")
    dataset, labels = from_anndata(data), data.obs["cell_type"].to_numpy()
    truths = [_telling_genes(data, labels, *pair) for pair in SIBLINGS]
    for seed in _SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            options = {"seed": seed, "cache": Path(folder)}
            plain = find_markers(dataset, **options)
            sides = {name: _best_reference(plain, labels == name) for name in set(labels)}
            within = _tops(contrast(dataset, **options))
            found = {
                "against all cells": [_tops(plain)] * len(SIBLINGS),
                "within the parent": [within] * len(SIBLINGS),
                "two references": [
                    _tops(contrast(dataset, sides[a], sides[b], **options)) for a, b in SIBLINGS
                ],
            }
        yield {"seed": seed} | {
            way: np.mean(
                [
                    max(len(top & truth) for top in tops) / _TOP
                    for tops, truth in zip(own, truths, strict=True)
                ]
            )
            for way, own in found.items()
        }


def false_contrasts():
    """Bonferroni hits: the most in any contrast, but for the sum over references within parents."""
    for name, make in (("pbmc3k", shuffled), ("pbmc3k", one_type), ("granja", one_type)):
        data = clustered(make(load(name), 0), 4)
        dataset, rng = from_anndata(data), np.random.default_rng(0)
        pairs = [rng.choice(50, 2, replace=False) + 1 for _ in range(_PAIRS)]
        references = [[{"reference": int(number)} for number in pair] for pair in pairs]
        clusters = [[{"where": {"cluster": [c]}} for c in pair] for pair in ((0, 1), (2, 3))]
        ends = data.obs_names[np.argsort(data.obsm["X_own"][:, 1])]
        lassos = [[{"cells": list(ends[:n])}, {"cells": list(ends[-n:])}] for n in (30, 300)]
        for cross_fit in (True, False):
            with tempfile.TemporaryDirectory() as folder:
                options = {"testing": {"cross_fit": cross_fit}, "cache": Path(folder)}
                ways = {"references": references, "clusters": clusters, "lassos": lassos}
                yield {"input": f"{name}, {make.__name__}", "cross-fitted": cross_fit} | {
                    way: max(hits(contrast(dataset, *sides, **options)) for sides in own)
                    for way, own in (ways | {"within parents": [()]}).items()
                }


def hits(analysis):
    """Pairs that pass Bonferroni at 0.05 within their contrast."""
    scores = analysis.tables["scores"].select(["reference", "p_value"]).to_pandas()
    tested = scores.groupby("reference", observed=True).p_value.transform("size")
    return int((scores.p_value <= 0.05 / tested).sum())


def clustered(data, n_clusters):
    """With `X_own`, components of its own values, and the k-means `cluster` of those."""
    common = np.argsort(-np.ravel((data.X > 0).sum(axis=0)), kind="stable")[:2000]
    data.obsm["X_own"] = PCA(10, random_state=0).fit_transform(_lognorm(data, common))
    # The first component follows depth, which would give the test an easy way out.
    found = KMeans(n_clusters, n_init=1, random_state=0).fit_predict(data.obsm["X_own"][:, 1:])
    data.obs["cluster"] = pd.Categorical(found.astype(str))
    return data


def _lognorm(data, features):
    return np.log1p(data.X[:, features].toarray() * 10_000 / np.asarray(data.X.sum(axis=1)))


def _telling_genes(data, labels, own, sibling):
    """Those that correlate best with the label, among the cells of the two types."""
    both = np.isin(labels, [own, sibling])
    detected = np.flatnonzero(np.ravel((data.X[both] > 0).sum(axis=0)) >= 3)
    values, is_own = _lognorm(data[both], detected), labels[both] == own
    fit = (is_own - is_own.mean()) @ values / values.std(axis=0)
    return set(data.var_names[detected[np.argsort(-fit)[:_TOP]]])


def _best_reference(analysis, cells):
    """The side whose neighbourhood has the best F1 with these cells."""
    similarities = analysis.pipeline.similarities
    f1 = similarities[cells].sum(axis=0) / (similarities.sum(axis=0) + cells.sum())
    return {"reference": int(f1.argmax()) + 1}


def _tops(analysis):
    scores = analysis.tables["scores"].select(["reference", "feature", "rank"]).to_pandas()
    best = scores[scores["rank"] <= _TOP].groupby("reference", observed=True).feature
    return [set(features) for _, features in best]
