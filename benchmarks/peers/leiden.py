"""Scanpy's Leiden clusters, as its tutorial finds them. This runs in the peers' environment.

leiden.py PATH ...      for each h5ad, a cluster for every cell, once per seed
"""

import json
import sys
import warnings

import scanpy as sc

SEEDS = range(3)


def clusters(path):
    data = sc.read_h5ad(path)
    if data.X.min() >= 0:  # else it is scaled, and its genes are chosen
        sc.pp.filter_genes(data, min_cells=3)
        sc.pp.normalize_total(data)
        sc.pp.log1p(data)
        if data.n_vars > 2000:
            sc.pp.highly_variable_genes(data, n_top_genes=2000)
    sc.pp.pca(data)
    sc.pp.neighbors(data)
    for seed in SEEDS:
        sc.tl.leiden(data, flavor="igraph", n_iterations=2, random_state=seed)
        yield data.obs["leiden"].cat.codes.tolist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("\n" + json.dumps({path: list(clusters(path)) for path in sys.argv[1:]}))
