"""The fastest peers, from an h5ad to markers. This runs in the peers' environment.

fastest.py METHOD PATH REPEATS      seconds of each warm run, and peak private memory
"""

import json
import os
import re
import sys
import threading
import time
import warnings
from pathlib import Path

THREADS = int(os.environ["OMP_NUM_THREADS"])


def brisc(path):
    from brisc import SingleCell

    cells = SingleCell(path, num_threads=THREADS).skip_qc().hvg().normalize().pca(num_PCs=30)
    return cells.neighbors().shared_neighbors().cluster().find_markers("cluster")


def scranpy(path):
    import anndata
    import numpy as np
    import scranpy as scran

    counts, threads = anndata.read_h5ad(path).X.T, {"num_threads": THREADS}
    logged = scran.normalize_counts(counts, scran.center_size_factors(np.ravel(counts.sum(axis=0))))
    excess = scran.model_gene_variances(logged, **threads)["statistics"]["residual"]
    variable = scran.choose_highly_variable_genes(excess, top=2000)
    points = scran.run_pca(logged[variable, :], number=30, **threads)["components"]
    clusters = scran.cluster_graph(scran.build_snn_graph(points, **threads))["membership"]
    return scran.score_markers(logged, clusters, compute_auc=False, **threads)


def squidpy(path):
    """Moran's I with its graph, and analytic p-values."""
    import scanpy as sc
    import squidpy as sq

    data = sc.read_h5ad(path)
    sc.pp.normalize_total(data, target_sum=10_000)
    sc.pp.log1p(data)
    sq.gr.spatial_neighbors(data, coord_type="generic", n_neighs=6)
    return sq.gr.spatial_autocorr(data, mode="moran", copy=True)


def measure(method, path, repeats):
    """After a run on the small file `warm-up.h5ad` beside it."""
    peak, seconds = 0, []

    def watch():
        nonlocal peak
        while True:
            kilobytes = re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]
            peak = max(peak, int(kilobytes) * 1024)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    method(Path(path).with_name("warm-up.h5ad"))
    for _ in range(int(repeats)):
        began = time.perf_counter()
        method(path)
        seconds.append(time.perf_counter() - began)
    return {"seconds": seconds, "peak_bytes": peak}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, *arguments = sys.argv[1:]
    method = {"brisc": brisc, "scranpy": scranpy, "squidpy": squidpy}[name]
    print("\n" + json.dumps(measure(method, *arguments)))
