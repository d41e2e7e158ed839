"""Every reader, job kind, export, query and plot at three sizes, to find the slow corner."""

import os
import subprocess
from collections import defaultdict

import anndata
import h5py
import pandas as pd

from benchmarks.speed import data
from benchmarks.speed.harness import LONG_WAIT, fresh_seeds, scratch, seconds, service, upload
from semitones_engine import find_markers, read
from tests.client import expect
from tests.stacks import SEMITONES, environment

SIZES = [int(n) for n in os.environ.get("CELLS", "3000,30000,300000").split(",")]


def sweep():
    """Seconds of one run each, at 15,000 genes and 500 non-zeros a cell. No job reuses a stage."""
    table = defaultdict(dict)
    for n_cells in SIZES:
        with scratch() as folder, service() as stack:
            h5ad = data.write_h5ad(folder / "cells.h5ad", n_cells, 15_000, 500, seed=n_cells)
            for name, work in _steps(stack.api, h5ad):
                table[name][f"{n_cells:,} cells"] = seconds(work)
    return ({"step": name} | row for name, row in table.items())


def _steps(api, h5ad):
    """Names and work, made as they are needed: later steps use the results of earlier ones."""
    for name, path in _forms(h5ad):
        yield f"Upload and read: {name}", lambda path=path: upload(api, path)
    dataset = upload(api, h5ad)
    cells = anndata.read_h5ad(h5ad, backed="r").obs_names
    table = pd.DataFrame({"age": range(len(cells))}, index=cells).to_csv(index_label="cell")
    route = f"/v1/datasets/{dataset}/cells"
    yield "Add a cell table", lambda: expect(api.post(route, content=table, headers=LONG_WAIT), 201)

    jobs = {}
    for name, request in _requests().items():

        def run(name=name, request=request):
            jobs[name] = api.run(request, dataset=dataset, seed=next(fresh_seeds))

        yield f"Job: {name}", run
    job = jobs["testing"]
    later = {
        "a new threshold": {"testing": {"alpha": 0.01}},
        "one more reference": {"selection": {"add": [cells[1]]}},
    }
    for name, request in later.items():
        yield f"Job from an earlier one: {name}", lambda r=request: api.run(r | {"from": job["id"]})

    for name, (path, query) in _requests_to_read(api, dataset, job, jobs["coenrichment"]).items():
        yield name, lambda path=path, query=query: api.get(path, params=query).raise_for_status()

    command = [*SEMITONES, "run", h5ad, "-o", h5ad.parent / "results"]
    quiet = {"env": environment(), "capture_output": True, "check": True}
    yield "Command line: `run`, with no server", lambda: subprocess.run(command, **quiet)
    find_markers(in_memory := read(h5ad), until="embedding")
    yield "Engine: `find_markers`", lambda: find_markers(in_memory)


def _forms(h5ad):
    yield "h5ad, CSR", h5ad
    cells = anndata.read_h5ad(h5ad)
    cells.write_h5ad(path := h5ad.with_name("gzip.h5ad"), compression="gzip", compression_opts=1)
    yield "h5ad, CSR, gzip", path
    with h5py.File(path := h5ad.with_name("10x.h5"), "w") as file:
        for name in ("data", "indices", "indptr"):
            file[f"matrix/{name}"] = getattr(cells.X, name)
        file["matrix/shape"], file["matrix/barcodes"] = cells.shape[::-1], list(cells.obs_names)
        file["matrix/features/id"] = file["matrix/features/name"] = list(cells.var_names)
    yield "10x h5", path
    cells.X = cells.X.tocsc()
    cells.write_h5ad(path := h5ad.with_name("csc.h5ad"))
    yield "h5ad, CSC", path
    cells = cells[:, :500].copy()
    cells.X = cells.X.toarray()
    cells.write_h5ad(path := h5ad.with_name("dense.h5ad"))
    yield "h5ad, dense, 500 genes", path
    yield "gzipped mtx", data.write_mtx(h5ad, h5ad.with_name("mtx"))


def _requests():
    sets = {f"set_{i}": [f"gene_{100 + 5 * i + j}" for j in range(5)] for i in range(20)}
    on_map = {"embedding": {"source": "X_map"}, "similarity": {"kernel": "rbf"}}
    kinds = (
        "embedding",
        "selection",
        "scoring",
        "testing",
        "coenrichment",
        "contrast",
        "modules",
        "layout",
    )
    return {kind: {"kind": kind} for kind in kinds} | {
        "testing, pooled": {"testing": {"null": "pooled"}},
        "testing, a covariate of 20 groups": {"testing": {"covariates": ["group"]}},
        "testing, `rbf` and `dissimilar`": on_map | {"selection": {"method": "dissimilar"}},
        "annotation, 20 labels": {"kind": "annotation", "markers": sets},
        "feature_sets, 20 sets": {"kind": "feature_sets", "sets": sets, "combine": "mean"},
    }


def _requests_to_read(api, dataset, job, trees):
    reference = {"reference": api.rows(trees, "edges", limit=1)[0]["reference"]}
    own = {"reference": api.rows(job, "references")[0]["reference"]}
    gene, on_map = {"feature": "gene_100"}, {"embedding": "X_map"}
    at, trees_at = f"/v1/jobs/{job['id']}", f"/v1/jobs/{trees['id']}"
    return {
        "Query: top 10 markers of each reference": (f"{at}/results/markers", {"top": 10}),
        "Query: one feature": (f"{at}/results/scores", gene),
        "Query: `max_q`": (f"{at}/results/scores", {"max_q": 0.01}),
        "Export: scores, Parquet": (f"{at}/results/scores", {"format": "parquet"}),
        "Export: scores, CSV": (f"{at}/results/scores", {"format": "csv"}),
        "Export: cells, TSV": (f"{at}/results/cells", {"format": "tsv"}),
        "Export: markers, GMT": (f"{at}/results/markers", {"format": "gmt"}),
        "Export: trees, GraphML": (f"{trees_at}/results/edges", {"format": "graphml"}),
        "Export: h5ad": (f"{at}/results/h5ad", {}),
        "View: coordinates": (f"/v1/datasets/{dataset}/coordinates", on_map),
        "View: a feature's values": (f"{at}/values", gene),
        "View: a neighbourhood": (f"{at}/similarities", own),
        "Plot: references (the first plot)": (f"{at}/plots/references", on_map),
        "Plot: a feature": (f"{at}/plots/feature", gene | on_map),
        "Plot: a feature, SVG": (f"{at}/plots/feature", gene | on_map | {"format": "svg"}),
        "Plot: dots": (f"{at}/plots/dots", {}),
        "Report": (f"{at}/report", {}),
        "Plot: markers": (f"{at}/plots/markers", {}),
        "Plot: a tree": (f"{trees_at}/plots/tree", reference),
    }
