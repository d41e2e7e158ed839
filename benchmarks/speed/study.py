"""python -m benchmarks.speed.study [SAMPLES [CELLS_PER_SAMPLE]]

A study of many samples, through HTTP. The full size needs about 20 GB of temporary disk.
"""

import sys
import tarfile
import time
from pathlib import Path

import anndata
import numpy as np

from benchmarks.printing import print_table
from benchmarks.speed import data
from benchmarks.speed.harness import markers, peak_memory, scratch, service, upload
from tests.client import expect

N_FEATURES = 20_000
PER_CELL = 1000
N_BARCODES = 737_280
SAMPLE_EFFECT = 0.3
"""Each sample loses up to this share of each gene's counts."""


def many_samples(n_samples=100, per_sample=5000):
    """An archive with an h5ad for each sample is joined; then default jobs run on it."""
    with scratch() as folder, service() as stack:
        archive, api = _write_study(folder, n_samples, per_sample), stack.api

        def measured(work):
            with peak_memory(stack.server.pid, private=True) as peak:
                began = time.perf_counter()
                outcome = work()
                return outcome, {"s": time.perf_counter() - began, "private GB": peak[0] / 1e9}

        dataset, cost = measured(lambda: upload(api, archive))
        archive.unlink()
        read = expect(api.get(f"/v1/datasets/{dataset}"))
        size = f"{read['n_cells']:,} cells, {read['matrices'][0]['n_entries']:,} non-zeros"
        yield {"step": f"Upload and join {n_samples} samples: {size}", **cost}
        for options in ({"embedding": {"batch": None}}, {}):
            job, cost = measured(lambda options=options: markers(api, dataset, **options))
            batch = job["resolved"]["embedding"]["batch"]
            yield {"step": f"Job with `embedding.batch` {batch or 'null'}", **cost}


def _write_study(folder: Path, n_samples: int, per_sample: int) -> Path:
    """The samples have the same populations, effects of their own, and some barcodes in common."""
    whole = data.write_h5ad(folder / "whole.h5ad", n_samples * per_sample, N_FEATURES, PER_CELL)
    cells, rng = anndata.read_h5ad(whole, backed="r"), np.random.default_rng(0)
    with tarfile.open(archive := folder / "study.tar", "w") as tar:
        for number in range(n_samples):
            counts = cells.X[number * per_sample : (number + 1) * per_sample]
            kept = 1 - SAMPLE_EFFECT * rng.random(N_FEATURES)
            counts.data[:] = rng.binomial(counts.data.astype(np.int64), kept[counts.indices])
            counts.eliminate_zeros()
            sample = anndata.AnnData(counts, var=cells.var)
            sample.obs_names = [f"bc{n}" for n in rng.choice(N_BARCODES, per_sample, replace=False)]
            sample.write_h5ad(path := folder / "sample.h5ad")
            tar.add(path, f"donor_{number:03}.h5ad")
    cells.file.close()
    whole.unlink()
    return archive


if __name__ == "__main__":
    print_table(many_samples(*map(int, sys.argv[1:])))
