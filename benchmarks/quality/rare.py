"""Rare populations with no options: real types cut down to a few cells, and planted ones."""

import numpy as np
from anndata import AnnData
from scipy import sparse

from benchmarks.public_data import LABELLED, load
from semitones_engine import find_markers

TUNED_ON = {
    "worm": ("ADL", "AWC", "AWA", "AWB", "ASG"),
    "pbmc3k": ("B", "Platelet", "DC", "NK"),
    "pbmc_facs": ("CD19+ B", "CD34+", "CD56+ NK", "CD14+ Monocyte"),
}
_BLOCK = 20_000


def best_jaccard(analysis, truth: np.ndarray) -> float:
    """Of these cells with the members of any neighbourhood."""
    pipeline, truth = analysis.pipeline, truth[analysis.pipeline.prepared.cell_index]
    members = pipeline.similarities > pipeline.membership.low + pipeline.membership.span / 2
    shared = members[truth].sum(axis=0)
    return float((shared / (members.sum(axis=0) + truth.sum() - shared)).max())


def cut_down(types: dict[str, tuple[str, ...]], seed: int):
    """Each type cut to 5 and to 10 cells: the data, and which cells are of the type."""
    for name, labels in types.items():
        data = load(name)
        for label in labels:
            of_type = (data.obs[LABELLED[name][1]] == label).to_numpy()
            for size in (5, 10):
                kept, rng = ~of_type, np.random.default_rng(seed)
                kept[rng.choice(np.flatnonzero(of_type), size, replace=False)] = True
                yield data[kept].copy(), of_type[kept]


def planted(
    n_cells: int, n_rare: int, n_markers: int, *, peaks: bool = False, seed: int = 0
) -> tuple[AnnData, np.ndarray]:
    """Five common types in 5,000 features, and `n_rare` cells with the first features as markers.

    A marker is detected in 2% of the other cells. The rare ones have 3 counts of a gene on average,
    and each peak open with a chance of 0.7.
    """
    rng, n_features = np.random.default_rng(seed), 5000
    rates = rng.lognormal(-3.5, 1 if peaks else 1.5, n_features)
    rates = rates * np.exp(
        (rng.random((5, n_features)) < 0.05) * rng.normal(0, 1.2, (5, n_features))
    )
    rates[:, :n_markers] = 0.02
    is_rare = rng.permutation(n_cells) < n_rare
    blocks = []
    for first in range(0, n_cells, _BLOCK):
        rare, reads = is_rare[first : first + _BLOCK], []
        kinds, depths = rng.integers(5, size=len(rare)), rng.lognormal(0, 0.3, len(rare))
        for kind, own in enumerate(rates):
            cells = np.flatnonzero(kinds == kind)
            cells = np.repeat(cells, rng.poisson(own.sum() * depths[cells]))
            lottery = rng.choice(n_features, 2**20, p=own / own.sum())
            reads.append((cells, lottery[rng.integers(2**20, size=len(cells))]))
        extra = rng.poisson(1.2 if peaks else 3, (rare.sum(), n_markers))
        rows, markers = np.divmod(np.repeat(np.arange(extra.size), extra.ravel()), n_markers)
        cells, features = np.hstack([*reads, (np.flatnonzero(rare)[rows], markers)])
        ones = np.ones(len(cells), np.float32)
        blocks.append(sparse.csr_matrix((ones, (cells, features)), (len(rare), n_features)))
    data = AnnData(sparse.vstack(blocks, format="csr"))
    data.var_names = [f"chr1:{i}000-{i}500" if peaks else f"gene_{i}" for i in range(n_features)]
    return data, is_rare


def markers_found(analysis, n_markers: int) -> int:
    """The most planted markers that one reference has, significant, among its best as many."""
    markers = analysis.tables["markers"].to_pandas()
    names = analysis.pipeline.prepared.features["feature"].to_pylist()[:n_markers]
    found = markers[(markers["rank"] <= n_markers) & markers.feature.isin(names)]
    return int(found.reference.value_counts().max()) if len(found) else 0


def rare_types():
    """The mean of the best Jaccard index, with and without the rare candidates."""
    other_types = {
        "pbmc3k": ("FCGR3A+ Mono", "CD14+ Mono", "CD8 T"),
        "worm": ("ADL_parent", "ASG_AWA", "Neuroblast_ASG_AWA"),
    }
    cases = {
        "13 types, the draw tuned on": (TUNED_ON, 0),
        "13 types, another draw": (TUNED_ON, 1),
        "6 other types": (other_types, 0),
    }
    for label, (types, seed) in cases.items():
        found = [
            [
                best_jaccard(find_markers(data, until="scoring", selection=selection), truth)
                for selection in ({}, {"rare": 0})
            ]
            for data, truth in cut_down(types, seed)
        ]
        with_them, without = np.mean(found, axis=0)
        yield {"cases": label, "default": f"{with_them:.2f}", "`rare`: 0": f"{without:.2f}"}


def rare_planted():
    """The best Jaccard index, and in brackets the markers found, as the population shrinks."""
    for n_cells, n_markers, peaks in (
        (10_000, 20, False),
        (500_000, 20, False),
        (35_000, 30, True),
    ):
        row = {"cells": n_cells, "markers": f"{n_markers} {'peaks' if peaks else 'genes'}"}
        for n_rare in (50, 35, 10, 5, 3):
            data, truth = planted(n_cells, n_rare, n_markers, peaks=peaks)
            analysis = find_markers(data)
            found = markers_found(analysis, n_markers)
            row[f"{n_rare} cells"] = f"{best_jaccard(analysis, truth):.2f} ({found})"
        yield row
