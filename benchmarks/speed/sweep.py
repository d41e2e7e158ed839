"""Every reader, job kind, export, query and plot at three sizes, to find the slow corner."""

import os
import shutil
import tarfile
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd

from benchmarks.speed import data
from benchmarks.speed.harness import (
    LONG_WAIT,
    fresh_seeds,
    run_command,
    scratch,
    seconds,
    service,
    upload,
)
from semitones_engine import read, run_job
from semitones_engine.warmup import warm_up
from tests.client import expect

SIZES = [int(n) for n in os.environ.get("CELLS", "3000,30000,300000").split(",")]
_ON_THE_COMMAND_LINE = ("testing", "modules", "comparison, 8 samples")


def sweep():
    """Seconds at each size, with 15,000 genes and 500 non-zeros a cell. Jobs differ in seed."""
    warm_up()
    table = defaultdict(lambda: defaultdict(list))
    for n_cells in SIZES:
        with scratch() as folder, service() as stack:
            h5ad = data.write_h5ad(folder / "cells.h5ad", n_cells, 15_000, 500, seed=n_cells)
            for name, interface, work in _steps(stack.api, h5ad):
                table[name][interface].append(f"{seconds(work):.2f}")
    for name, row in table.items():
        yield {"step": name} | {by: " / ".join(row[by]) for by in ("HTTP", "engine", "`run`")}


def _steps(api, h5ad):
    """Work, made as it is needed: later steps use the results of earlier ones."""
    for name, path in _forms(h5ad):
        made = []
        yield f"Read: {name}", "HTTP", lambda p=path, made=made: made.append(upload(api, p))
        api.delete(f"/v1/datasets/{made[0]}")
        yield f"Read: {name}", "engine", partial(read, path)
        if path != h5ad:
            path.unlink()

    cells = anndata.read_h5ad(h5ad, backed="r").obs_names
    tube = np.arange(len(cells)) % 8
    sheet = h5ad.with_name("tubes.csv")
    pd.DataFrame({"tube": tube, "arm": np.array(["control", "treated"])[tube % 2]}, cells).to_csv(
        sheet
    )
    dataset, in_memory = upload(api, h5ad), read([h5ad, sheet])
    route, text = f"/v1/datasets/{dataset}/cells", sheet.read_text()
    yield (
        "Add a cell table",
        "HTTP",
        lambda: expect(api.post(route, content=text, headers=LONG_WAIT), 201),
    )

    jobs = {}
    for name, request in _requests().items():

        def run(name=name, request=request):
            jobs[name] = api.run(request, dataset=dataset, seed=next(fresh_seeds))

        options = {"kind": "testing"} | request
        yield f"Job: {name}", "HTTP", run
        yield f"Job: {name}", "engine", partial(run_job, options.pop("kind"), in_memory, **options)
        if name in _ON_THE_COMMAND_LINE:
            yield f"Job: {name}", "`run`", partial(run_command, request, h5ad, sheet)
    job = jobs["testing"]
    later = {
        "a new threshold": {"testing": {"alpha": 0.01}},
        "one more reference": {"selection": {"add": [cells[1]]}},
    }
    for name, request in later.items():
        yield f"From `testing`: {name}", "HTTP", partial(api.run, request | {"from": job["id"]})

    for name, (path, query) in _requests_to_read(api, dataset, job, jobs["coenrichment"]).items():
        yield name, "HTTP", lambda p=path, query=query: api.get(p, params=query).raise_for_status()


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
    yield "gzipped mtx", data.write_mtx(h5ad, h5ad.with_name("mtx"))
    with warnings.catch_warnings(action="ignore"):
        cells.write_zarr(store := h5ad.with_name("cells.zarr"))
    yield "zarr", Path(shutil.make_archive(str(store), "tar", store))
    with tarfile.open(path := h5ad.with_name("study.tar"), "w") as archive:
        for number, part in enumerate(np.array_split(np.arange(cells.n_obs), 8)):
            cells[part].copy().write_h5ad(sample := h5ad.with_name("sample.h5ad"))
            archive.add(sample, f"sample_{number}.h5ad")
    yield "8 samples, joined", path
    cells.X = cells.X.tocsc()
    cells.write_h5ad(path := h5ad.with_name("csc.h5ad"))
    yield "h5ad, CSC", path
    cells = cells[:, :500].copy()
    cells.X = cells.X.toarray()
    cells.write_h5ad(path := h5ad.with_name("dense.h5ad"))
    yield "h5ad, dense, 500 genes", path
    cells.to_df().astype(int).to_csv(path := h5ad.with_name("counts.csv"), index_label="cell")
    yield "CSV, 500 genes", path


def _requests():
    sets = {f"set_{i}": [f"gene_{100 + 5 * i + j}" for j in range(5)] for i in range(20)}
    on_map = {"embedding": {"source": "X_map"}, "similarity": {"kernel": "rbf"}}
    kinds = ("embedding", "testing", "coenrichment", "contrast", "modules", "layout")
    return {kind: {"kind": kind} for kind in kinds} | {
        "testing, pooled": {"testing": {"null": "pooled"}},
        "testing, 8 samples integrated": {"embedding": {"batch": "tube"}},
        "testing, `rbf` and `dissimilar`": on_map | {"selection": {"method": "dissimilar"}},
        "comparison, 8 samples": {"kind": "comparison", "condition": "arm", "sample": "tube"},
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
