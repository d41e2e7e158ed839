"""Simulated counts with planted modules, and how well a grouping of the genes recovers them."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

LAYOUTS = ("types", "path", "tissue")
_SIZES = (60, 50, 40, 40, 30, 30, 25, 25)


def planted(layout, *, n_cells=1500, n_genes=1500, effect=1.0, seed=0):
    """Gamma-Poisson counts in which eight modules each scale their genes by exp(effect x activity).

    `var` gets `module`, -1 for the other genes, and `obsm` gets the true `activities`.
    """
    rng = np.random.default_rng(seed)
    places = rng.random((n_cells, 2))
    activities = {"types": _types, "path": _path, "tissue": _tissue}[layout](places, rng)
    module = np.full(n_genes, -1)
    module[: sum(_SIZES)] = np.repeat(np.arange(len(_SIZES)), _SIZES)
    module = rng.permutation(module)
    effects = np.where(module >= 0, effect * rng.uniform(0.6, 1.8, n_genes), 0)
    expected = rng.lognormal(-0.7, 1, n_genes) * np.exp(activities[:, module] * effects)
    expected *= rng.lognormal(0, 0.35, (n_cells, 1))
    counts = rng.poisson(rng.gamma(5, expected / 5)).astype(np.float32)
    return AnnData(
        sparse.csr_matrix(counts),
        obs=pd.DataFrame(index=[f"cell_{i + 1}" for i in range(n_cells)]),
        var=pd.DataFrame({"module": module}, index=[f"gene_{i + 1}" for i in range(n_genes)]),
        obsm={"activities": activities} | ({"spatial": places} if layout == "tissue" else {}),
    )


def _types(places, rng):
    """A lineage, its two types, two more types, a rare one, and two programmes that cut across."""
    bounds = [(0, 0.45), (0, 0.2), (0.2, 0.45), (0.45, 0.75), (0.75, 0.97), (0.97, 1)]
    types = [(low <= places[:, 0]) & (places[:, 0] < high) for low, high in bounds]
    return np.column_stack([*types, rng.beta(0.5, 1.5, (len(places), 2)) * 1.3])


def _path(places, rng):
    """Six waves along a trajectory, and two programmes that cut across."""
    waves = np.exp(-0.5 * ((places[:, :1] - np.linspace(0, 1, 6)) / 0.1) ** 2)
    return np.column_stack([waves, rng.beta(0.5, 1.5, (len(places), 2)) * 1.3])


def _tissue(places, rng):
    """Four layers, three patches and a gradient."""
    layers = np.exp(-0.5 * ((places[:, :1] - np.linspace(0.1, 0.9, 4)) / 0.08) ** 2)
    distances = np.linalg.norm(places[:, None] - rng.uniform(0.15, 0.85, (3, 2)), axis=2)
    return np.column_stack([layers, np.exp(-0.5 * (distances / 0.12) ** 2), places[:, 1]])


def recovery(truth, found):
    """Both hold each gene's module, or -1. F1 is each planted module's best, averaged."""
    truth, found = np.asarray(truth), np.asarray(found)
    planted_, reported = (
        labels == np.unique(labels[labels >= 0])[:, None] for labels in (truth, found)
    )
    shared = planted_.astype(int) @ reported.T
    f1 = 2 * shared / (planted_.sum(axis=1)[:, None] + reported.sum(axis=1))
    return {
        "F1": float(f1.max(axis=1, initial=0).mean()),
        "ARI": float(adjusted_rand_score(truth, found)),
        "modules": len(reported),
    }


def modules_of(analysis, data):
    """Each gene's module in a modules job, as a number, or -1."""
    features = analysis.tables["features"].to_pandas().set_index("feature")
    return pd.factorize(features.module[data.var_names])[0]
