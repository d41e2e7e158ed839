"""Spatial data with no options: what is found, and what is not once positions are shuffled."""

import numpy as np
from anndata import AnnData, concat
from scipy import sparse

from benchmarks.public_data import TISSUES, load
from benchmarks.quality import measures
from benchmarks.quality.marker_free import one_type
from semitones_engine import find_markers

SEEDS = range(5)
KNOWN = {
    "bulb": ("Penk", "Doc2g", "Kctd12", "Gng4"),
    "starmap": (),
    "hippocampus": ("Cabp7",),
    "brain": ("Fth1",),
}


def found(analysis) -> set[str]:
    features = analysis.tables["features"].to_pandas()
    return set(features.feature_name[features.q_value < 0.05])


def moved(data: AnnData, seed: int) -> AnnData:
    """The cells dealt out to each other's positions, within their section."""
    rng, data = np.random.default_rng(seed), data.copy()
    by = [name for name in ("section", "in_tissue") if name in data.obs]
    for cells in data.obs.groupby(by, observed=True).indices.values() if by else [slice(None)]:
        data.obsm["spatial"][cells] = rng.permutation(data.obsm["spatial"][cells])
    return data


def with_patch(data: AnnData, seed: int, share: float = 0.03) -> AnnData:
    """With a new gene `lone`: 3 counts in a round patch and 0.2 elsewhere, at the median depth."""
    rng, positions = np.random.default_rng(seed), np.asarray(data.obsm["spatial"], float)
    distances = np.linalg.norm(positions - positions[rng.integers(len(positions))], axis=1)
    depth = np.ravel(data.X.sum(axis=1))
    rates = np.where(distances <= np.quantile(distances, share), 3, 0.2)
    counts = rng.poisson(rates * depth / np.median(depth))
    lone = AnnData(sparse.csr_matrix(counts[:, None], dtype=np.float32), obs=data.obs[[]])
    lone.var_names = ["lone"]
    joined = concat([data, lone], axis=1)
    joined.obs, joined.obsm["spatial"] = data.obs, positions
    return joined


def flat_slides(data: AnnData, seed: int) -> AnnData:
    """Two slides with no pattern but different profiles, at the same positions."""
    flat = one_type(data, seed, second_batch=0.5)
    flat.obs.columns = ["slide"]
    flat.obsm["spatial"] = np.asarray(data.obsm["spatial"], float)
    return flat


def tissue():
    """Genes at q < 0.05; the same with positions shuffled, per seed; the F1 of the layers."""
    for name, known in KNOWN.items():
        data, layers = load(name), TISSUES[name][1]
        analysis = find_markers(data)
        genes = found(analysis)
        yield {
            "tissue": name,
            "genes": len(genes),
            "known ones": f"{len(genes & set(known))} of {len(known)}",
            "shuffled": " / ".join(str(len(found(find_markers(moved(data, s))))) for s in SEEDS),
            "F1 of layers": f"{measures.f1(analysis, data.obs[layers]):.2f}" if layers else "",
        }


def lone_gene():
    """How often a gene planted alone in 3% of the spots is found."""
    for name in ("bulb", "hippocampus"):
        data = load(name)
        n = sum("lone" in found(find_markers(with_patch(data, seed))) for seed in range(10))
        yield {"tissue": name, "found": f"{n} of 10"}
