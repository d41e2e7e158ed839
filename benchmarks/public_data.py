"""The public data sets that quality is measured on. Their labels are their authors' work."""

import os
import warnings
from pathlib import Path

import anndata

FOLDER = Path(os.environ.get("SEMITONES_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

LABELLED = {
    "pbmc3k": ("rna/pbmc3k_labelled_umap.h5ad", "cell_type"),
    "worm": ("rna/celegans_embryo_packer.h5ad", "cell.type"),
    "pbmc_facs": ("rna/pbmc_facs_zheng.h5ad", "celltype"),
    "granja": ("atac/granja_hematopoiesis_atac.h5ad", "BioClassification"),
    "schep": ("atac/schep_celllines_atac.h5ad", "cell_type"),
    "paul15": ("rna/paul15_myeloid_240genes.h5ad", "cell_type"),
    "pbmc68k": ("rna/pbmc68k_reduced.h5ad", "bulk_labels"),
}
"""Name to file and label column."""
TISSUES = {
    "bulb": ("spatial/st_mouse_olfactory_bulb.h5ad", "layer"),
    "starmap": ("spatial/starmap_mpfc_3sections.h5ad", "layer"),
    "hippocampus": ("spatial/visium_mouse_brain_hippocampus.h5ad", None),
    "brain": ("spatial/visium_mouse_brain_top100_allspots.h5ad", None),
}


def load(name: str) -> anndata.AnnData:
    with warnings.catch_warnings():
        # Of old file layouts and repeated names.
        warnings.simplefilter("ignore")
        return anndata.read_h5ad(FOLDER / (LABELLED | TISSUES)[name][0])
