"""The whole modules job, beside the two last steps of Hotspot."""

from benchmarks import peers
from benchmarks.quality.planted import planted
from benchmarks.speed.harness import (
    LONG_WAIT,
    THREADS,
    fresh_seeds,
    scratch,
    service,
    upload,
    warm_median,
)
from tests.client import expect


def against_hotspot(n_cells=1500, n_genes=2000):
    """Ours includes the embedding and the test. The earlier steps of Hotspot are not timed."""
    with scratch() as folder:
        planted("types", n_cells=n_cells, n_genes=n_genes).write_h5ad(h5ad := folder / "cells.h5ad")
        with service() as stack:
            dataset = upload(stack.api, h5ad)

            def job():
                body = {"kind": "modules", "dataset": dataset, "seed": next(fresh_seeds)}
                done = expect(stack.api.post("/v1/jobs", json=body, headers=LONG_WAIT), 201)
                assert stack.api.rows(done, "modules")

            ours = warm_median(job)
        theirs = peers.call("time", h5ad, n_genes, threads=THREADS, script="modules.py")["seconds"]
    yield {
        "cells": n_cells,
        "genes": n_genes,
        "HTTP job, s": ours,
        "Hotspot's pairs and modules, s": theirs,
        "ratio": theirs / ours,
    }
