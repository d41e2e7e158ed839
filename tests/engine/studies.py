"""Simulated studies of several samples."""

import numpy as np
import pandas as pd
from scipy import sparse

from semitones_engine.simulation import simulate


def study(n_samples=4, *, effect=0.5, n_cells=800, n_groups=4, seed=0, **settings):
    """Every `sample` holds every `group`, and captures a third of the genes at its own rate."""
    data = simulate(n_cells, 600, n_groups, log_factor=1, log_depth=8, seed=seed, **settings)
    rng = np.random.default_rng(seed + 1)
    sample = rng.integers(n_samples, size=n_cells)
    rates = np.exp(rng.normal(0, effect, (n_samples, 600)) * (rng.random(600) < 1 / 3))
    counts = rng.binomial(data.X.toarray().astype(int), (rates / rates.max(axis=0))[sample])
    data.X = sparse.csr_matrix(counts, dtype=np.float32)
    data.obs["sample"] = pd.Categorical([f"s{number}" for number in sample])
    return data
