"""Writes a data folder with the installed service, and records what that service says of it.

    python -m tests.released.freeze tests/released/VERSION.tar.xz

Run it once for a release, with that release installed. An archive is never written again.
"""

import json
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from semitones_engine.simulation import simulate
from tests.client import WAIT, expect
from tests.stacks import Stack

N_CELLS, N_FEATURES = 160, 80
FEW = {"selection": {"n_references": 5}}


def simulated(seed):
    data = simulate(N_CELLS, N_FEATURES, 4, differential=0.6, log_factor=2, log_depth=5, seed=seed)
    data.varm.clear()
    data.obs = data.obs[["group"]]
    return data


def genes():
    data = simulated(0)
    data.obs["sample"] = np.resize(["a", "b", "c"], N_CELLS)
    return data


def peaks():
    data = simulated(1)
    data.var_names = [f"chr1:{1000 * i}-{1000 * i + 500}" for i in range(1, N_FEATURES + 1)]
    return data


def tissue():
    """Two slides of 8 x 10 spots, each with the four groups in bands."""
    data = simulated(2)
    data = data[data.obs["group"].argsort(kind="stable")].copy()
    data.obs["slide"] = np.resize(["left", "right"], N_CELLS)
    data.obsm["spatial"] = 100.0 * np.column_stack(np.divmod(np.arange(N_CELLS) // 2, 10))
    return data


def fill(api, folder):
    """The ids of what was made, by a name for each."""
    ids = {}
    for make in (genes, peaks, tissue):
        make().write_h5ad(path := folder / "cells.h5ad")
        ids[make.__name__] = api.ready(path, name=make.__name__, label="run=42")["id"]
    ids["unreadable"] = api.upload(b"not a matrix")["id"]

    def post(name, path, **body):
        ids[name] = expect(api.post(path, headers=WAIT, **body), 201)["id"]

    def run(name, **request):
        ids[name] = api.run(request)["id"]

    rows = "".join(f"cell_{i + 1},{i % 2 * 'x' or 'y'},{i / 8}\n" for i in range(N_CELLS))
    post("cell_table", f"/v1/datasets/{ids['genes']}/cells", content=f"cell,plate,age\n{rows}")
    run("testing", dataset=ids["genes"], scoring={"composition": ["group"]}, **FEW)
    earlier = {"from": ids["testing"]}
    for kind in ("embedding", "selection", "scoring", "layout"):
        run(kind, kind=kind, **earlier)
    sets = {"one": ["gene_1", "gene_2", "gene_3"], "two": ["gene_4", "gene_5", "absent"]}
    run("annotation", kind="annotation", markers=sets, **earlier)
    run("feature_sets", kind="feature_sets", sets=sets, combine="mean", **earlier)
    run("coenrichment", kind="coenrichment", top=6, **earlier)
    run("pooled", testing={"null": "pooled"}, labels={"sample": "S7"}, **earlier)
    run("batch", dataset=ids["genes"], embedding={"batch": "sample"}, **FEW)
    run("of_peaks", dataset=ids["peaks"], **FEW)
    run("of_tissue", dataset=ids["tissue"], **FEW)
    run("of_slides", dataset=ids["tissue"], embedding={"batch": "slide"}, **FEW)
    hopeless = {"kind": "testing", "dataset": ids["genes"], "matrix": {"min_cells": 1000}}
    post("failed", "/v1/jobs", json=hopeless)
    return ids


def questions(api, ids):
    """Every address whose answer is recorded."""
    for id_ in ids.values():
        path = f"/v1/{'datasets' if id_.startswith('ds_') else 'jobs'}/{id_}"
        yield path
        status = expect(api.get(path))["status"]
        if status == "ready":
            yield from (f"{path}/cells", f"{path}/features", f"{path}/groups?column=group")
            yield f"{path}/coordinates"
        elif status == "succeeded" and id_ != ids["cell_table"]:
            for table in expect(api.get(f"{path}/results"))["tables"]:
                yield f"{path}/results/{table['name']}"
    yield f"/v1/datasets/{ids['genes']}/values?column=age"
    yield f"/v1/jobs/{ids['annotation']}/groups?column=label"
    yield f"/v1/jobs/{ids['of_peaks']}/results/markers?format=bed"
    yield f"/v1/jobs/{ids['testing']}/results/markers?format=gmt"
    yield f"/v1/jobs/{ids['coenrichment']}/results/edges?format=graphml"
    for name in ("testing", "of_peaks", "of_tissue"):
        marker = api.rows({"id": ids[name]}, "markers", top=1)[0]
        yield f"/v1/jobs/{ids[name]}/values?feature={marker['feature']}"
        yield f"/v1/jobs/{ids[name]}/similarities?reference={marker['reference']}"


def content_of(response):
    """An answer as JSON can hold it."""
    match response.headers["content-type"]:
        case "application/json" | "application/problem+json":
            return response.json()
        case "application/octet-stream":
            return np.frombuffer(response.content, "<f4").tolist()
    return response.text


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def freeze(archive, folder):
    stack = Stack(folder)
    try:
        ids = fill(stack.start().api, folder)
        answers = {path: stack.api.get(path) for path in questions(stack.api, ids)}
        answers = {path: content_of(a) for path, a in answers.items() if a.is_success}
        (folder / "record.json").write_text(json.dumps({"ids": ids, "answers": answers}))
        stack.server.terminate()
        stack.server.wait()
        with closing(sqlite3.connect(stack.data_dir / "semitones.db")) as database:
            database.execute("VACUUM")  # deleted rows name this machine's workers
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(stack.data_dir, "data", filter=anonymous)
            tar.add(folder / "record.json", "record.json", filter=anonymous)
    finally:
        stack.close()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        freeze(sys.argv[1], Path(scratch))
