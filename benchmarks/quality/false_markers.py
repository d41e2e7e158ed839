"""No structure in, no markers out."""

from functools import cache

import anndata

from benchmarks.public_data import FOLDER, load
from benchmarks.quality import measures, tissue
from benchmarks.quality.marker_free import one_type, one_type_per_sample, shuffled, with_own_pca
from semitones_engine import find_markers


@cache
def _real(name: str) -> anndata.AnnData:
    if name == "kang":
        return anndata.read_h5ad(FOLDER / "studies/kang_ifnb_8donors.h5ad")
    return load(name)[:4000].copy()


MARKER_FREE = {
    "pbmc3k, shuffled": (lambda seed: shuffled(_real("pbmc3k"), seed), {}),
    "pbmc3k, one type": (lambda seed: one_type(_real("pbmc3k"), seed), {}),
    "granja, shuffled": (lambda seed: shuffled(_real("granja"), seed), {}),
    "granja, one type": (lambda seed: one_type(_real("granja"), seed), {}),
    "Kang, one type per sample, with the covariate": (
        lambda seed: one_type_per_sample(_real("kang"), "sample", seed),
        {"testing": {"covariates": ["sample"]}},
    ),
    "pbmc3k, one type, on its own PCA": (
        lambda seed: with_own_pca(one_type(_real("pbmc3k"), seed)),
        {"embedding": {"source": "X_pca"}},
    ),
    "two flat slides": (lambda seed: tissue.flat_slides(_real("hippocampus"), seed), {}),
}
"""How to make each input from a seed, and the options that it is analysed with."""


def false_markers():
    """Bonferroni hits, one figure per seed; and those of the paper's test at the first seed."""
    for name, (make, options) in MARKER_FREE.items():
        hits = [measures.bonferroni_hits(find_markers(make(seed), **options)) for seed in range(5)]
        pooled = find_markers(make(0), **options | {"testing": {"null": "pooled"}})
        yield {
            "input": name,
            "default": " / ".join(map(str, hits)),
            "pooled": measures.bonferroni_hits(pooled),
        }
