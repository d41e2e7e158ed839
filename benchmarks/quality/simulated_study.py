"""Counts of several cell types from several samples, in which the changes are known."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse


def simulated_study(
    replicates: int = 4,
    *,
    paired: bool = False,
    conditions: tuple[str, ...] = ("ctrl", "stim"),
    cells: int = 150,
    n_features: int = 500,
    changed: float = 0.1,
    last_depth: float = 1,
    seed: int = 0,
) -> AnnData:
    """Four types. In `type_0` alone, a share `changed` of genes differs in the last condition.

    Donors and samples differ in every gene, in depth, in size and in their mix of types. The last
    condition is sequenced `last_depth` times as deeply. `var["change"]` is the log2 fold change.
    """
    rng = np.random.default_rng(seed)
    shape = (4, n_features)
    types = rng.lognormal(-0.7, 1.2, n_features) * np.where(rng.random(shape) < 0.1, 8, 1)
    signs = rng.choice([-1, 1, 1], n_features) * (rng.random(n_features) < changed)
    change = signs * rng.uniform(1, 2.5, n_features)
    spread = 0.15 * np.sqrt(6 / rng.chisquare(6, n_features))
    burstiness = rng.lognormal(-1, 0.8, n_features)

    blocks, rows = [], []
    for replicate in range(replicates):
        for number, condition in enumerate(conditions):
            if number == 0 or not paired:
                donor = f"d{replicate}" if paired else f"{condition}_d{replicate}"
                own = types * np.exp(
                    spread * (rng.normal(size=n_features) + rng.normal(size=shape))
                )
                mix = rng.dirichlet([32, 20, 16, 12])
            means = own * np.exp(spread * rng.normal(size=n_features)) * rng.lognormal(0, 0.2)
            if condition == conditions[-1]:
                means[0] *= 2**change
                means *= last_depth
            kinds = rng.choice(4, round(cells * rng.lognormal(0, 0.3)), p=mix)
            expected = means[kinds] * rng.lognormal(0, 0.3, (len(kinds), 1))
            counts = rng.poisson(rng.gamma(1 / burstiness, expected * burstiness))
            blocks.append(sparse.csr_matrix(counts.astype(np.float32)))
            rows += [(f"{condition}_{replicate}", donor, condition, f"type_{k}") for k in kinds]
    names = [f"cell_{i}" for i in range(len(rows))]
    return AnnData(
        sparse.vstack(blocks, format="csr"),
        obs=pd.DataFrame(rows, names, ["sample", "donor", "condition", "type"], dtype="category"),
        var=pd.DataFrame({"change": change}, [f"gene_{i}" for i in range(n_features)]),
    )


def depleted(data: AnnData, cells: pd.Series, share: float = 0.7, seed: int = 0) -> AnnData:
    """Without a random `share` of the marked `cells`."""
    lost = cells.to_numpy() & (np.random.default_rng(seed).random(len(cells)) < share)
    return data[~lost].copy()
