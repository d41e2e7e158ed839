"""Simulated counts with known markers, after Splatter (Zappia, Phipson and Oshlack 2017)."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Float64s


def simulate(
    n_cells: int = 1000,
    n_features: int = 10_000,
    n_groups: int = 4,
    *,
    kind: Literal["groups", "paths"] = "groups",
    differential: float = 0.1,
    log_factor: float = 0.1,
    log_depth: float = 11,
    seed: int = 0,
) -> AnnData:
    """Gamma-Poisson counts of equal groups; the defaults are Splatter's.

    Each group scales a share `differential` of the genes by LogNormal(`log_factor`, 0.4), half of
    them down. Along a path, the factor moves from 1 to its full value. `obs` gets `group` and
    `position`, `var` gets `differential` and `varm` gets `factors`, genes x groups.
    """
    rng = np.random.default_rng(seed)
    means = _gene_means(n_features, rng)
    factors = _factors((n_groups, n_features), differential, log_factor, rng)
    group = rng.permutation(n_cells) % n_groups
    position = rng.random(n_cells) if kind == "paths" else np.ones(n_cells)
    depth = rng.lognormal(log_depth, 0.2, n_cells)
    noisiness = np.sqrt(60 / rng.chisquare(60, n_features))

    def draw(first: int, last: int) -> sparse.csr_matrix:
        block_rng = np.random.default_rng([seed, first])
        cells = slice(first, last)
        expected = means * (1 + (factors[group[cells]] - 1) * position[cells, None])
        expected *= (depth[cells] / expected.sum(axis=1))[:, None]
        dispersion = ((0.1 + 1 / np.sqrt(expected)) * noisiness) ** 2
        counts = block_rng.poisson(block_rng.gamma(1 / dispersion, expected * dispersion))
        return sparse.csr_matrix(counts.astype(np.float32))

    return AnnData(
        sparse.vstack(run_blocks(draw, n_cells, block=100), format="csr"),
        obs=pd.DataFrame(
            {"group": pd.Categorical([f"group_{g + 1}" for g in group]), "position": position},
            index=[f"cell_{i + 1}" for i in range(n_cells)],
        ),
        var=pd.DataFrame(
            {"differential": (factors != 1).any(axis=0)},
            index=[f"gene_{i + 1}" for i in range(n_features)],
        ),
        varm={"factors": factors.T},
    )


def _gene_means(n: int, rng: np.random.Generator) -> Float64s:
    means = np.maximum(rng.gamma(0.6, 1 / 0.3, n), 1e-12)
    return np.where(rng.random(n) < 0.05, np.median(means) * rng.lognormal(4, 0.5, n), means)


def _factors(
    shape: tuple[int, int], share: float, log_factor: float, rng: np.random.Generator
) -> Float64s:
    log_factors = np.abs(rng.normal(log_factor, 0.4, shape)) * rng.choice([-1, 1], shape)
    return np.where(rng.random(shape) < share, np.exp(log_factors), 1.0)
