"""The whole default job, from the file to the markers, against the fastest peers."""

import os
import time
from pathlib import Path
from statistics import median

import anndata
import numpy as np

from benchmarks import peers
from benchmarks.public_data import FOLDER
from benchmarks.speed import data
from benchmarks.speed.harness import (
    THREADS,
    markers,
    peak_memory,
    scratch,
    seconds,
    service,
    upload,
)
from semitones_engine import find_markers
from tests.client import Api

SIMULATED = {
    "10,000": (10_000, 15_000, 1650),
    "200,000": (200_000, 20_000, 1000),
    "1,000,000": (1_000_000, 20_000, 1000),
}
"""Cells, genes, and non-zeros a cell."""
REAL = "rna/pbmc_facs_zheng.h5ad"
_SCRANPY_CELLS = 20_000


def headline():
    """Set CELLS to some of the sizes, such as `10000,200000`. A million need 35 GB of disk."""
    wanted = os.environ.get("CELLS", "0,10000,200000,1000000").split(",")
    with scratch() as folder:
        find_markers(data.write_h5ad(folder / "warm-up.h5ad", 2000, 5000, 500))
        if "0" in wanted:
            real = anndata.read_h5ad(FOLDER / REAL)
            real.write_h5ad(path := folder / "cells.h5ad")
            yield {"cells": f"{real.n_obs:,}, real"} | _side_by_side(path, real.n_obs)
        for label, (n_cells, *shape) in SIMULATED.items():
            if str(n_cells) in wanted:
                path = data.write_h5ad(folder / "cells.h5ad", n_cells, *shape)
                yield {"cells": label} | _side_by_side(path, n_cells)


def against_squidpy():
    """Tissue: 20 regions in stripes. Spots have a transcriptome, and imaged cells a panel."""
    with scratch() as folder:
        find_markers(_tissue(folder / "warm-up.h5ad", 2000, 500, 100))
        for shape in ((5000, 15_000, 3000), (100_000, 500, 100), (100_000, 15_000, 500)):
            path = _tissue(folder / "cells.h5ad", *shape)
            ours = median(seconds(lambda path=path: find_markers(path)) for _ in range(3))
            theirs = _peer("squidpy", path, 1)[0]
            row = {"cells x genes": f"{shape[0]:,} x {shape[1]:,}", "ours, s": ours}
            yield row | {"squidpy, s": theirs, "ratio": theirs / ours}


def _side_by_side(path: Path, n_cells: int) -> dict:
    repeats = 7 if n_cells <= 20_000 else 1
    os.sync()  # or the first to run would share the disk with the making of the file
    with peak_memory(os.getpid(), private=True) as peak:
        engine = median(seconds(lambda: find_markers(path)) for _ in range(repeats))
    with service() as stack:
        _through_http(stack.api, path.with_name("warm-up.h5ad"))
        http = median(_through_http(stack.api, path) for _ in range(repeats))
    brisc, their_peak = _peer("brisc", path, repeats)
    return {
        "brisc, s": brisc,
        "scranpy, s": _peer("scranpy", path, 1)[0] if n_cells <= _SCRANPY_CELLS else "",
        "engine, s": engine,
        "engine ratio": brisc / engine,
        "HTTP, s": http,
        "HTTP ratio": brisc / http,
        "brisc, GB": their_peak / 1e9,
        "engine, GB": peak[0] / 1e9,
    }


def _through_http(api: Api, path: Path) -> float:
    """The dataset is deleted afterwards, untimed, so that no run holds another's memory."""
    began = time.perf_counter()
    markers(api, dataset := upload(api, path))
    taken = time.perf_counter() - began
    api.delete(f"/v1/datasets/{dataset}")
    return taken


def _peer(name: str, path: Path, repeats: int) -> tuple[float, int]:
    result = peers.call(name, path, repeats, threads=THREADS, script="fastest.py")
    return median(result["seconds"]), result["peak_bytes"]


def _tissue(path: Path, *shape: int) -> Path:
    cells = anndata.read_h5ad(data.write_h5ad(path, *shape))
    positions = np.random.default_rng(0).random((cells.n_obs, 2))
    positions[:, 0] = (positions[:, 0] + cells.obs.group.cat.codes) / data.N_GROUPS
    cells.obsm = {"spatial": positions}
    cells.write_h5ad(path)
    return path
