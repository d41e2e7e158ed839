"""Small made-up inputs for the engine's tests."""

import numpy as np
from scipy import sparse

from semitones_engine import simulate
from semitones_engine.storage.dataset import SparseMatrix


def entries_of(dense):
    matrix = sparse.csc_array(np.asarray(dense, np.float32))
    return SparseMatrix(
        matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data, len(dense)
    )


def dense_of(entries):
    shape = (entries.n_cells, entries.n_features)
    return sparse.csc_array((entries.values, entries.indices, entries.indptr), shape).toarray()


def random_counts(rng, n_cells, n_features):
    """Features from nearly empty to dense."""
    return rng.poisson(rng.lognormal(-1, 2, n_features), (n_cells, n_features)).astype(np.float32)


def three_groups(n_cells=600, seed=0):
    return simulate(n_cells, 400, 3, log_factor=1, log_depth=7, seed=seed)


def tissue(n_side=20, seed=0):
    """A square of spots in which `gene_1` marks one corner."""
    data = simulate(n_side**2, 100, 1, log_depth=6, seed=seed)
    data.obsm["spatial"] = 100.0 * np.indices((n_side, n_side)).reshape(2, -1).T
    counts = data.X.toarray()
    counts[:, 0] = 10 * (data.obsm["spatial"].sum(axis=1) < 50 * n_side)
    data.X = sparse.csr_matrix(counts)
    return data
