"""Counts of any size, made quickly and written as users' files.

Cells fall into 20 equal groups with Splatter-like profiles. A few are also of a rare population,
in which the first features are raised. Reads are drawn one by one, so the cost follows the
non-zeros and not cells x features.
"""

import gzip
import shutil
import tarfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import io, optimize, sparse

from semitones_engine.runtime.parallel import run_blocks

N_GROUPS = 20
PLANTED = {False: (30, 90), True: (2000, 700)}
"""For genes and for peaks: the rare population's markers, and its cells' extra reads in them."""
_TICKETS = 2**22
_CHUNK = 20_000


def write_h5ad(
    path: Path,
    n_cells: int,
    n_features: int,
    per_cell: int,
    *,
    peaks: bool = False,
    rare_share: float = 0.001,
    seed: int = 0,
) -> Path:
    """About `per_cell` non-zeros a cell. `obs` has `group` and `rare`."""
    rng = np.random.default_rng(seed)
    n_planted, planted_reads = PLANTED[peaks]
    base = rng.gamma(2, 1, n_features) if peaks else rng.lognormal(0, 1.7, n_features)
    base[:n_planted] = np.quantile(base, 0.3)
    base /= base.sum()
    raised = rng.random((N_GROUPS, n_features)) < 0.05
    profiles = base * np.exp(raised * rng.normal(0, 1.2, raised.shape))
    lotteries = [rng.choice(n_features, _TICKETS, p=p / p.sum()).astype(np.int32) for p in profiles]
    depth = optimize.brentq(lambda d: -np.expm1(-d * base).sum() - per_cell, 1, 1e8)
    group = rng.integers(0, N_GROUPS, n_cells)
    rare = rng.permutation(n_cells) < int(n_cells * rare_share)
    reads = rng.lognormal(np.log(depth) - 0.03, 0.3, n_cells).astype(int)

    def cell(number: int, cell_rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        drawn = lotteries[group[number]][cell_rng.integers(0, _TICKETS, reads[number])]
        if rare[number]:
            drawn = np.append(drawn, cell_rng.integers(0, n_planted, planted_reads))
        return np.unique(drawn, return_counts=True)

    def rows(first: int, last: int) -> sparse.csr_matrix:
        block_rng = np.random.default_rng([seed, first])
        features, counts = zip(*(cell(i, block_rng) for i in range(first, last)), strict=True)
        starts = np.cumsum([0, *map(len, features)])
        arrays = np.concatenate(counts).astype(np.float32), np.concatenate(features), starts
        return sparse.csr_matrix(arrays, (last - first, n_features))

    names = [
        f"chr1:{i * 1000}-{i * 1000 + 500}" if peaks else f"gene_{i}" for i in range(n_features)
    ]
    obs = {"group": pd.Categorical(group.astype(str)), "rare": rare}
    anndata.AnnData(
        obs=pd.DataFrame(obs, index=[f"cell_{i}" for i in range(n_cells)]),
        var=pd.DataFrame(index=names),
        obsm={"X_map": 5 * rng.normal(size=(N_GROUPS, 2))[group] + rng.normal(size=(n_cells, 2))},
    ).write_h5ad(path)
    with h5py.File(path, "a") as file:
        for first in range(0, n_cells, _CHUNK):
            n = min(_CHUNK, n_cells - first)
            blocks = run_blocks(lambda a, b, at=first: rows(at + a, at + b), n, block=1000)
            chunk = sparse.vstack(blocks, format="csr")
            if first:
                anndata.io.sparse_dataset(file["X"]).append(chunk)
            else:
                anndata.io.write_elem(file, "X", chunk, dataset_kwargs={"indptr_dtype": "int64"})
    return path


def write_mtx(h5ad: Path, folder: Path) -> Path:
    """The same counts as Cell Ranger writes them, and the folder as a tar file beside it."""
    data = anndata.read_h5ad(h5ad)
    folder.mkdir()
    io.mmwrite(plain := folder / "matrix.mtx", data.X.T.astype(np.int32))
    with plain.open("rb") as source, gzip.open(folder / "matrix.mtx.gz", "wb", 4) as target:
        shutil.copyfileobj(source, target)
    plain.unlink()
    features = pd.DataFrame(
        {"id": data.var_names, "name": data.var_names, "type": "Gene Expression"}
    )
    for name, table in (("features", features), ("barcodes", data.obs_names.to_frame())):
        table.to_csv(folder / f"{name}.tsv.gz", sep="\t", header=False, index=False)
    with tarfile.open(archive := folder.with_suffix(".tar"), "w") as tar:
        tar.add(folder, folder.name)
    return archive
