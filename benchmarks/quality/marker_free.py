"""Inputs with no markers in them, made from real counts."""

import numpy as np
import pandas as pd
from anndata import AnnData, concat
from scipy import linalg, sparse


def shuffled(data: AnnData, seed: int) -> AnnData:
    """Each feature's counts dealt out to other cells. Embeddings stay."""
    rng = np.random.default_rng(seed)
    counts = sparse.csc_matrix(data.X, copy=True)
    for start, stop in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        counts.indices[start:stop] = rng.choice(data.n_obs, stop - start, replace=False)
    counts.has_sorted_indices = False
    return AnnData(counts, obs=data.obs[[]], var=data.var[[]], obsm=data.obsm)


def one_type_per_sample(data: AnnData, column: str, seed: int) -> AnnData:
    """Each sample's cells drawn from that sample's own mean profile."""
    samples = data.obs.groupby(column, observed=True).indices.values()
    made = concat([one_type(data[cells], seed) for cells in samples])
    made.obs = data.obs.loc[made.obs_names, [column]]
    return made


def with_own_pca(data: AnnData) -> AnnData:
    """With `X_pca` as scanpy would make it: of the 2,000 most variable genes, scaled."""
    logged = sparse.csc_matrix(data.X.multiply(1e4 / data.X.sum(axis=1))).log1p()
    mean = np.ravel(logged.mean(axis=0))
    dispersion = (np.ravel(logged.power(2).mean(axis=0)) - mean**2) / (mean + 0.01)
    values = logged[:, np.argsort(-dispersion)[:2000]].toarray().astype(np.float32)
    scaled = np.clip((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9), -10, 10)
    n = scaled.shape[1]
    data.obsm["X_pca"] = scaled @ linalg.eigh(scaled.T @ scaled, subset_by_index=(n - 30, n - 1))[1]
    return data


def one_type(data: AnnData, seed: int, *, second_batch: float = 0) -> AnnData:
    """Poisson counts from the mean profile, at the cells' real depths.

    A share `second_batch` of the cells gets every feature scaled by LogNormal(0, 0.5), and one
    feature in fifty by a further 10.
    """
    rng = np.random.default_rng(seed)
    depth, profile = np.ravel(data.X.sum(axis=1)), np.ravel(data.X.sum(axis=0))
    effect = rng.lognormal(0, 0.5, data.n_vars) * np.where(rng.random(data.n_vars) < 0.02, 10, 1)
    batch = (rng.random(data.n_obs) < second_batch).astype(int)
    cells, features = [], []
    for number, weights in enumerate((profile * 1.0, profile * effect)):
        members = np.flatnonzero(batch == number)
        cells.append(np.repeat(members, rng.poisson(depth[members])))
        features.append(rng.choice(data.n_vars, len(cells[-1]), p=weights / weights.sum()))
    reads = (np.concatenate(cells), np.concatenate(features))
    counts = sparse.csr_matrix((np.ones(len(reads[0]), np.float32), reads), data.shape)
    obs = pd.DataFrame({"batch": pd.Categorical(batch.astype(str))}, index=data.obs_names)
    return AnnData(counts, obs=obs, var=data.var[[]])
