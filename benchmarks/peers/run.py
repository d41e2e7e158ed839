"""The peers, each used as its own tutorial does. This runs in the peers' environment.

run.py rank FOLDER      replaces each h5ad by each method's evidence for every gene
"""

import json
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import scanpy as sc

THREADS = int(os.environ["OMP_NUM_THREADS"])


def normalised(data):
    """Logged values in X and counts in a layer, for the genes in 3 or more cells."""
    sc.pp.filter_genes(data, min_cells=3)
    data.layers["counts"] = data.X.tocsc()
    data.obs["depth"] = np.ravel(data.X.sum(axis=1))
    sc.pp.normalize_total(data, target_sum=10_000)
    sc.pp.log1p(data)
    return data


def embedded(data):
    """30 principal components of the scaled variable genes."""
    sc.pp.highly_variable_genes(data, n_top_genes=2000)
    variable = data[:, data.var.highly_variable].copy()
    sc.pp.scale(variable, max_value=10)
    data.obsm["X_pca"] = sc.pp.pca(variable.X, n_comps=30)
    return data


def wilcoxon(data, groups="group"):
    sc.tl.rank_genes_groups(data, groups, method="wilcoxon")
    table = sc.get.rank_genes_groups_df(data, None)
    return table.scores.abs().groupby(table.names).max()


def morans_i(data):
    sc.pp.neighbors(data, use_rep="X_pca")
    return data.var.assign(i=sc.metrics.morans_i(data)).i


def hotspot(data):
    from hotspot import Hotspot

    model = Hotspot(data, "counts", latent_obsm_key="X_pca", umi_counts_obs_key="depth")
    model.create_knn_graph(weighted_graph=False, n_neighbors=30)
    return model.compute_autocorrelations(jobs=THREADS).Z


def haystack(data):
    from singleCellHaystack import haystack

    result = haystack(data, "pca", random_state=0, verbose=False).result
    return -result.set_index("gene").logpval


def rank(folder):
    """One process for all files, as the peers compile for minutes when they start."""
    for path in sorted(Path(folder).glob("*.h5ad")):
        data = sc.read_h5ad(path)
        genes = data.var_names.copy()
        data = embedded(normalised(data))
        methods = (wilcoxon, hotspot, haystack, morans_i)
        evidence = {method.__name__: method(data).reindex(genes).tolist() for method in methods}
        path.with_suffix(".json").write_text(json.dumps(evidence))
        path.unlink()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sc.settings.n_jobs = THREADS
    command, *arguments = sys.argv[1:]
    print("\n" + json.dumps({"rank": rank}[command](*arguments)))
