"""Annotation, feature sets and co-enrichment on pbmc3k, and on inputs with no markers in them.

Run `python -m benchmarks.quality.applications`. It prints the figures of docs/applications.md.
"""

import numpy as np
from anndata import AnnData

from benchmarks.public_data import load
from benchmarks.quality.marker_free import one_type, shuffled
from semitones_engine import annotate, find_coenrichment, find_markers, from_anndata, score_sets

MARKERS = {
    "B": ["MS4A1", "CD79A"],
    "NK": ["GNLY", "GZMB"],
    "Mono": ["CD14", "LYZ", "FCGR3A", "MS4A7"],
    "T": ["CD3D", "CD3E", "IL7R"],
    "DC": ["FCER1A", "CLEC10A"],
    "Platelet": ["PPBP", "PF4"],
}


def lineage(cell_type: str) -> str:
    """Of a label of pbmc3k, such as `Naive CD4 T` or `CD14+ Mono`."""
    return cell_type.split()[-1]


def building_sets(data: AnnData, n_sets: int = 200, size: int = 5) -> dict[str, list[str]]:
    """The hardest case: sets of the features that weigh most in the data's own embedding."""
    pipeline = find_markers(data, until="embedding").pipeline
    names = data.var_names[pipeline.columns.index[pipeline.embedder.features[: n_sets * size]]]
    return {f"set_{i}": list(names[i::n_sets]) for i in range(n_sets)}


def false_finds(data: AnnData, **testing: bool) -> dict[str, float]:
    dataset, sets = from_anndata(data), building_sets(data)
    cells = annotate(dataset, MARKERS, testing=testing).tables["cells"]
    bonferroni = testing | {"correction": "bonferroni"}
    scores = score_sets(dataset, sets, combine="mean", testing=bonferroni).tables["scores"]
    return {
        "labelled cells": len(cells) - cells["label"].null_count,
        "cells with p < 0.01": np.mean(cells["p_value"].to_numpy() < 0.01),
        "significant sets": scores["significant"].to_numpy().sum(),
        "sets with p < 0.01": np.mean(scores["p_value"].to_numpy() < 0.01),
        "edges": len(find_coenrichment(dataset, testing=testing).tables["edges"]),
    }


def main() -> None:
    data = load("pbmc3k")
    truth = np.array([lineage(cell_type) for cell_type in data.obs["cell_type"]])
    labels = np.array(annotate(data, MARKERS).tables["cells"]["label"].to_pylist())
    print(f"pbmc3k: {np.mean(labels == truth):.1%} of cells get their published lineage")
    for name in MARKERS:
        right, given = np.sum((labels == name) & (truth == name)), np.sum(labels == name)
        print(f"  {name}: {right} of {np.sum(truth == name)}; given to {given}")
    for testing in ({}, {"cross_fit": False, "adjust_depth": False}):
        for make in (shuffled, one_type):
            found = [false_finds(make(data, seed), **testing) for seed in range(3)]
            print(f"{make.__name__}, testing {testing}, seeds 0 to 2")
            for measure in found[0]:
                print(f"  {measure}: {', '.join(f'{one[measure]:.4g}' for one in found)}")


if __name__ == "__main__":
    main()
