"""The largest inputs, and the largest results."""

import os
import time
from collections import Counter
from functools import partial
from statistics import median

import numpy as np

from benchmarks.public_data import FOLDER, LABELLED
from benchmarks.quality import rare
from benchmarks.speed import data
from benchmarks.speed.harness import (
    markers,
    peak_memory,
    run_command,
    scratch,
    seconds,
    service,
    upload,
    warm_median,
)
from semitones_engine import find_markers, read
from tests.client import expect


def large_inputs():
    """Default jobs with 100 references. Of n planted markers, those in one top n count."""
    for n_cells, n_features, per_cell, peaks in (
        (100_000, 20_000, 1000, False),
        (35_000, 450_000, 6000, True),
    ):
        with scratch() as folder, service() as stack:
            path = data.write_h5ad(
                folder / "cells.h5ad", n_cells, n_features, per_cell, peaks=peaks
            )
            api = stack.api
            with peak_memory(stack.server.pid, private=True) as peak:
                began = time.perf_counter()
                dataset = upload(api, path)
                path.unlink()
                ready = time.perf_counter()
                job = markers(api, dataset, selection={"n_references": 100})
                done = time.perf_counter()
            yield {
                "cells x features": f"{n_cells:,} x {n_features:,}",
                "non-zeros": expect(api.get(f"/v1/datasets/{dataset}"))["matrices"][0]["n_entries"],
                "upload and read, s": ready - began,
                "job, s": done - ready,
                "private GB": peak[0] / 1e9,
                "planted markers found": _planted_found(api, dataset, job, data.PLANTED[peaks][0]),
            }


def four_million():
    """The engine, from the file, past 2^31 non-zeros; 0.05% of the cells are planted.

    Needs 55 GB of temporary disk. The file goes once it is read, untimed.
    """
    for n_cells in (1_000_000, 4_000_000):
        with scratch() as folder:
            find_markers(data.write_h5ad(folder / "warm-up.h5ad", 2000, 5000, 500))
            path = data.write_h5ad(folder / "cells.h5ad", n_cells, 20_000, 550, rare_share=0.0005)
            os.sync()
            with peak_memory(os.getpid(), private=True) as peak:
                began = time.perf_counter()
                dataset = read(path)
                reading = time.perf_counter() - began
                path.unlink()
                began = time.perf_counter()
                analysis = find_markers(dataset)
                job = time.perf_counter() - began
            n_planted = data.PLANTED[False][0]
            yield {
                "cells": n_cells,
                "non-zeros": dataset.summary.matrices[0].n_entries,
                "read, s": reading,
                "job, s": job,
                "private GB": peak[0] / 1e9,
                "Jaccard index": rare.best_jaccard(analysis, np.asarray(dataset.cells["rare"])),
                "markers found": f"{rare.markers_found(analysis, n_planted)} of {n_planted}",
            }
            del analysis, dataset


def short_waits():
    """One more reference beside a whole job, and the command line beside the warm engine."""
    with scratch() as folder:
        path = data.write_h5ad(folder / "cells.h5ad", 300_000, 15_000, 500)
        with service() as stack:
            api, jobs = stack.api, []
            dataset = upload(api, path)
            whole = seconds(lambda: jobs.append(markers(api, dataset)))
            additions = [
                {"from": jobs[0]["id"], "selection": {"add": [f"cell_{i}"]}} for i in range(3)
            ]
            added = median(seconds(partial(api.run, request)) for request in additions)
        yield {"what": "Adding a reference to 300,000 cells, against the job"} | _pair(added, whole)
    pbmc3k = FOLDER / LABELLED["pbmc3k"][0]
    engine, command = (
        warm_median(lambda: find_markers(pbmc3k)),
        warm_median(lambda: run_command({}, pbmc3k)),
    )
    yield {"what": "`semitones run` on pbmc3k, against the engine"} | _pair(command, engine)


def latency():
    """The first job after a start, and queries on a table of 30 million rows."""
    with scratch() as folder:
        small = data.write_h5ad(folder / "small.h5ad", 3000, 15_000, 1000)
        wide = data.write_h5ad(folder / "wide.h5ad", 3000, 400_000, 8000, peaks=True)
        with service() as stack:
            api = stack.api

            def whole_job():
                markers(api, upload(api, small))

            first, warm = seconds(whole_job), warm_median(whole_job)
            yield {"what": "First upload and job, against later ones"} | _pair(first, warm)

            job = markers(api, upload(api, wide), selection={"n_references": 80})
            n_rows = expect(api.table(job, "scores", limit=1))["total"]
            references = [row["reference"] for row in api.rows(job, "references")]
            features = [row["feature"] for row in api.rows(job, "features", limit=500)]
            rng = np.random.default_rng(0)
            for what, table, query in (
                (
                    "Top 10 markers of a reference",
                    "markers",
                    {"reference": references, "top": [10]},
                ),
                ("Top 10 scores of a reference", "scores", {"reference": references, "top": [10]}),
                ("One feature across references", "scores", {"feature": features}),
            ):

                def ask(table=table, query=query):
                    chosen = {
                        name: values[rng.integers(len(values))] for name, values in query.items()
                    }
                    api.table(job, table, **chosen).raise_for_status()

                health = warm_median(lambda: api.get("/healthz"), 200)
                row = {"what": f"{what} ({n_rows:,} scores), against `/healthz`"}
                yield row | _pair(warm_median(ask, 200), health)


def _pair(measured, baseline):
    return {"ms": 1e3 * measured, "baseline, ms": 1e3 * baseline, "ratio": measured / baseline}


def _planted_found(api, dataset, job, n):
    features = expect(api.get(f"/v1/datasets/{dataset}/features", params={"limit": n}))["rows"]
    planted = {row["feature"] for row in features}
    rows = api.rows(job, "markers", top=n, direction="positive", columns="reference,feature")
    found = Counter(row["reference"] for row in rows if row["feature"] in planted)
    return f"{max(found.values(), default=0):,} of {n:,}"
