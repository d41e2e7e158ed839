"""The size of the report on a large study."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from semitones_service.client.finished import Order
from semitones_service.client.local import LocalJob


def report_size(n_cells=1_000_000):
    """A comparison of 40 types in 120 samples. Few genes do, as only the best are shown."""
    random = np.random.default_rng(0)
    types, sample = random.integers(40, size=n_cells), random.integers(120, size=n_cells)
    means = np.where(random.random((40, 50)) < 0.06, 6, 0.03)
    parts = [
        sparse.csr_matrix(random.poisson(means[part]), dtype=np.float32)
        for part in np.array_split(types, 20)
    ]
    obs = {"sample": pd.Categorical(sample).rename_categories("s{}".format), "treated": sample < 60}
    data = AnnData(sparse.vstack(parts), pd.DataFrame(obs, np.arange(n_cells).astype(str)))
    data.obsm["X_umap"] = random.normal(0, 8, (40, 2))[types] + random.normal(size=(n_cells, 2))
    request = {"kind": "comparison", "condition": "treated", "baseline": False}
    with tempfile.TemporaryDirectory() as folder:
        data.write_h5ad(path := Path(folder, "study.h5ad"))
        order = Order(
            [path],
            {"name": "study"},
            request
            | {"embedding": {"source": "X_umap", "batch": None}, "testing": {"cross_fit": False}},
        )
        LocalJob(order).save_report(report := Path(folder, "report.html"))
        yield {"cells": n_cells, "MB": report.stat().st_size / 1e6}
