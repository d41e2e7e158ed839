"""From simulated and real files to markers, through HTTP."""

import io
import tarfile

import numpy as np
import pytest

from semitones_engine.simulation import simulate

TRANSFORMS = {
    "rna/pbmc3k_labelled_umap": "lognorm",
    "rna/pbmc_facs_zheng": "lognorm",
    "rna/celegans_embryo_packer": "lognorm",
    "rna/paul15_myeloid_240genes": "lognorm",
    "rna/intestine_grun": "lognorm",
    "rna/pbmc68k_reduced": "none",
    "atac/granja_hematopoiesis_atac": "binarize",
    "atac/schep_celllines_atac": "binarize",
    "atac/signac_pbmc_small": "binarize",
    "spatial/visium_mouse_brain_hippocampus": "lognorm",
    "spatial/visium_mouse_brain_top100_allspots": "lognorm",
    "spatial/st_mouse_olfactory_bulb": "lognorm",
}


def top_markers(api, job, top):
    return {row["feature_name"] for row in api.rows(job, "markers", top=top)}


def test_defaults_find_the_markers_planted_in_each_simulated_group(stack, tmp_path):
    data = simulate(600, 500, 4, log_factor=1, log_depth=8, seed=3)
    data.write_h5ad(tmp_path / "cells.h5ad")
    job = stack.api.run(dataset=stack.api.ready(tmp_path / "cells.h5ad")["id"])
    group_of = data.obs["group"].cat.codes
    markers = stack.api.rows(job, "markers", top=5, direction="positive")
    groups = np.array([group_of[row["reference"]] for row in markers])
    factors = data[:, [row["feature"] for row in markers]].varm["factors"]
    is_highest_there = factors[np.arange(len(groups)), groups] > factors.mean(axis=1)
    assert set(groups) == {0, 1, 2, 3}
    assert is_highest_there.mean() >= 0.95


def test_the_papers_settings_find_each_blood_cell_types_marker(stack, public_data):
    dataset = stack.api.ready(public_data / "rna/pbmc3k_labelled_umap.h5ad")
    job = stack.api.run(
        dataset=dataset["id"],
        embedding={"source": "X_umap"},
        similarity={"kernel": "rbf", "gamma": 0.8},
        selection={"method": "dissimilar", "n_references": 50},
    )
    assert top_markers(stack.api, job, 5) >= {"CD79A", "GNLY", "S100A8", "FCGR3A", "FCER1A", "PPBP"}


def test_defaults_find_markers_in_an_archived_10x_folder(stack, public_data):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        tar.add(public_data / "layouts/pbmc3k_cellranger_v2", "pbmc3k")
    job = stack.api.run(dataset=stack.api.ready(archive.getvalue())["id"])
    assert top_markers(stack.api, job, 10) >= {"CD79A", "GNLY", "S100A8"}


@pytest.mark.parametrize(("name", "transform"), TRANSFORMS.items())
def test_every_kind_of_data_is_analysed_with_defaults(api, public_data, name, transform):
    dataset = api.ready(public_data / f"{name}.h5ad")
    job = api.run(dataset=dataset["id"])
    assert job["resolved"]["matrix"]["transform"] == transform
    assert api.rows(job, "scores", top=1)
    api.delete(f"/v1/datasets/{dataset['id']}")
