"""Datasets from several samples, from stored datasets, and from the server's own disks."""

import hashlib
import os

import anndata
import pandas as pd
import pytest

from tests.client import WAIT, expect, problem
from tests.engine.readers.writers import Sample, cell_ranger, gzipped, h5ad, made_up, tar, tenx_h5
from tests.service.test_run import run
from tests.stacks import Stack

NAMES = ("ctrl_1", "ctrl_2", "stim_1")


def create(api, **query):
    return expect(api.post("/v1/datasets", params=query, headers=WAIT), 201)


def cells_of(api, dataset):
    return expect(api.get(f"/v1/datasets/{dataset['id']}/cells", params={"limit": 10**6}))["rows"]


def test_an_h5ad_an_archive_and_from_give_the_same_tables(api, simulated_h5ad):
    whole = anndata.read_h5ad(simulated_h5ad)
    genes = list(whole.var_names)
    parts = dict(zip(NAMES, (whole[:120], whole[120:250], whole[250:]), strict=True))
    folders = {
        name: gzipped(
            cell_ranger(Sample(part.X.toarray().astype(int), list(part.obs_names), genes, genes))
        )
        for name, part in parts.items()
    }
    joined = anndata.concat(parts, label="sample")
    joined.obs = joined.obs[["sample"]]
    archive = tar({f"{n}/{file}": data for n in NAMES[::-1] for file, data in folders[n].items()})
    stored = [api.ready(tar(files), name=name)["id"] for name, files in folders.items()]
    datasets = [api.ready(h5ad(joined)), api.ready(archive), create(api, **{"from": stored})]
    for part in stored:
        assert api.delete(f"/v1/datasets/{part}").status_code == 204

    options = {"selection": {"n_references": 6}, "embedding": {"batch": "sample"}}
    first, *others = (api.run(options, dataset=dataset["id"]) for dataset in datasets)
    assert api.rows(first, "markers")
    for table in ("references", "markers", "scores", "cells", "features"):
        for job in others:
            assert (
                api.table(job, table, format="csv").text
                == api.table(first, table, format="csv").text
            )


def test_the_command_line_takes_a_file_for_each_sample(embedded, simulated_h5ad, tmp_path):
    whole = anndata.read_h5ad(simulated_h5ad)
    for name, part in (("ctrl", whole[:200]), ("stim", whole[200:])):
        (tmp_path / f"{name}.h5ad").write_bytes(h5ad(part.copy()))
    (tmp_path / "sheet.csv").write_text("sample,dose\nctrl,0\nstim,5\n")
    options = ["--url", embedded.url, "-o", "out", "--set", 'subset.where={"dose":[5]}']
    done = run(tmp_path, "ctrl.h5ad", "stim.h5ad", "sheet.csv", *options)
    assert done.returncode == 0, done.stderr
    references = pd.read_csv(tmp_path / "out" / "references.csv")["reference"]
    assert set(references) <= set(whole.obs_names[200:])


def test_a_join_that_fails_leaves_its_parts_and_can_be_read_again(api):
    first, second = made_up(seed=1), made_up(seed=2)
    second.counts[:] = second.counts > 0
    parts = [api.ready(tenx_h5(sample)) for sample in (first, second)]
    ids = [part["id"] for part in parts]
    failed = create(api, **{"from": ids})
    assert (failed["status"], failed["error"]["code"]) == ("failed", "different_values")
    assert [expect(api.get(f"/v1/datasets/{own}")) for own in ids] == parts

    again = api.post(f"/v1/datasets/{failed['id']}/read?values=counts", headers=WAIT)
    assert expect(again, 201)["cell_columns"][0]["levels"] == ids


def test_from_is_checked_at_once(api, simulated):
    own, unknown = simulated["id"], "ds_" + "0" * 24
    for ids, status in (([own], 422), ([own, own], 422), ([own, unknown], 404)):
        problem(api.post("/v1/datasets", params={"from": ids}), status)
    with_body = api.post("/v1/datasets", params={"from": [own, unknown]}, content=b"x")
    assert "only one of" in problem(with_body, 422)


def test_nothing_is_imported_by_default(api, simulated_h5ad):
    refused = api.post("/v1/datasets", params={"path": str(simulated_h5ad)})
    problem(refused, 422, "imports_disabled")


@pytest.fixture(scope="module")
def facility(tmp_path_factory):
    """A stack that imports from `public`, where its data folder lies too, and `labs/OWNER`."""
    disk = tmp_path_factory.mktemp("facility")
    files = {
        "public/one.h5": tenx_h5(made_up()),
        "public-not/one.h5": tenx_h5(made_up()),
        "labs/bob/own.h5": tenx_h5(made_up(seed=3)),
        **cell_ranger(made_up(seed=1), "labs/ann/run/ctrl/"),
        "labs/ann/run/stim.h5": tenx_h5(made_up(seed=2)),
        "labs/ann/run/samples.csv": b"sample,dose\nctrl,0\nstim,5\n",
    }
    for name, data in files.items():
        (disk / name).parent.mkdir(parents=True, exist_ok=True)
        (disk / name).write_bytes(data)
    run = disk / "labs/ann/run"
    (run / "bobs.h5").symlink_to(disk / "labs/bob/own.h5")
    (run / "bobs_folder").symlink_to(disk / "labs/bob")
    (run / "shared.h5").symlink_to(disk / "public/one.h5")
    (run / "again").symlink_to(run)
    (run / "gone").symlink_to(disk / "nothing")
    os.mkfifo(run / "pipe")
    stack = Stack(disk / "public", import_dirs=f"{disk}/labs/{{owner}}, {disk}/public")
    try:
        stack.disk, stack.ann, stack.bob = disk, stack.start().client("ann"), stack.client("bob")
        yield stack
    finally:
        stack.close()


def state_of(folder):
    return {
        path: (
            path.lstat().st_mtime_ns,
            path.is_file() and hashlib.sha256(path.read_bytes()).digest(),
        )
        for path in folder.rglob("*")
    }


def test_a_folder_is_imported_and_left_as_it_was(facility):
    before = state_of(facility.disk / "labs")
    dataset = create(facility.ann, path="run")
    assert (dataset["status"], dataset["name"], dataset["sha256"]) == ("ready", "run", None)
    doses = {row["sample"]: row["dose"] for row in cells_of(facility.ann, dataset)}
    assert doses == {"ctrl": 0, "shared": None, "stim": 5}
    assert dataset["warnings"][0]["detail"].endswith(
        "'again', 'bobs.h5', 'bobs_folder', 'gone', 'pipe'."
    )
    assert facility.ann.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert state_of(facility.disk / "labs") == before


def test_paths_may_be_absolute_and_several(facility):
    assert create(facility.bob, path=str(facility.disk / "labs/bob/own.h5"))["n_cells"] == 12
    assert create(facility.ann, path=["run/ctrl", "run/stim.h5"])["n_cells"] == 24


@pytest.mark.parametrize(
    "path",
    [
        "../bob/own.h5",
        "{disk}/labs/bob/own.h5",
        "{disk}/labs",
        "{disk}/public-not/one.h5",
        "run/bobs.h5",
        "run/bobs_folder/own.h5",
        "data/datasets",
        "missing.h5",
    ],
)
def test_nothing_outside_ones_folders_is_read(facility, path):
    refused = facility.ann.post("/v1/datasets", params={"path": path.format(disk=facility.disk)})
    problem(refused, 404, "path_not_found")


def test_another_owners_dataset_cannot_be_joined(facility):
    ids = [create(api, path="one.h5")["id"] for api in (facility.ann, facility.bob)]
    problem(facility.ann.post("/v1/datasets", params={"from": ids}), 404, "dataset_not_found")
