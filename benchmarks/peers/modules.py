"""Hotspot's modules, found as its tutorials do. This runs in the peers' environment.

modules.py find FOLDER          each gene's module in each h5ad, with `core_only` on and off
modules.py time PATH N_GENES    seconds of the pair and module steps on the most patterned genes
"""

import json
import sys
import time
import warnings
from pathlib import Path

import scanpy as sc
from hotspot import Hotspot
from run import THREADS, embedded, normalised

FEWEST_GENES = 15
MOST_GENES = 500


def autocorrelated(data):
    """A model with its graph, and its genes with the most patterned first."""
    data = normalised(data)
    place = "spatial" if "spatial" in data.obsm else "X_pca"
    if place == "X_pca":
        data = embedded(data)
    model = Hotspot(data, "counts", latent_obsm_key=place, umi_counts_obs_key="depth")
    model.create_knn_graph(weighted_graph=False, n_neighbors=30, approx_neighbors=False)
    return model, model.compute_autocorrelations(jobs=THREADS).sort_values("Z", ascending=False)


def find(folder):
    found = {}
    for path in sorted(Path(folder).glob("*.h5ad")):
        data = sc.read_h5ad(path)
        names = data.var_names.copy()
        model, genes = autocorrelated(data)
        found[path.stem] = [[-1] * len(names)]
        if len(patterned := genes.index[genes.FDR < 0.05][:MOST_GENES]) >= FEWEST_GENES:
            model.compute_local_correlations(patterned, jobs=THREADS)
            found[path.stem] = [
                model.create_modules(FEWEST_GENES, core_only).reindex(names, fill_value=-1).tolist()
                for core_only in (True, False)
            ]
    return found


def measure(path, n_genes):
    model, genes = autocorrelated(sc.read_h5ad(path))
    # The first call compiles.
    model.compute_local_correlations(genes.index[:10], jobs=1)
    began = time.perf_counter()
    model.compute_local_correlations(genes.index[: int(n_genes)], jobs=THREADS)
    model.create_modules(FEWEST_GENES)
    return {"seconds": time.perf_counter() - began}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    command, *arguments = sys.argv[1:]
    print("\n" + json.dumps({"find": find, "time": measure}[command](*arguments)))
