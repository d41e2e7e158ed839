"""Reading a dense table of counts, against pandas. Each reading has a process of its own."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.speed.harness import peak_memory, scratch

N_GENES = int(os.environ.get("TABLE_GENES", "20000"))
N_CELLS = [int(n) for n in os.environ.get("TABLE_CELLS", "500,5000").split(",")]
_DISTINCT_ROWS = 200
_TIMED = "import sys, time\n{}\nbegan = time.perf_counter()\n{}\nprint(time.perf_counter() - began)"
_OURS = _TIMED.format(
    "from semitones_engine.readers import read, warm_up; warm_up()", "read(sys.argv[1])"
)
_PANDAS = _TIMED.format("import pandas", "pandas.read_csv(sys.argv[1], index_col=0)")
_PANDAS_IN_CHUNKS = _TIMED.format(
    "import pandas", "for _ in pandas.read_csv(sys.argv[1], index_col=0, chunksize=2000): pass"
)
_MOST_DENSE_VALUES = 2 * 10**8


def count_tables() -> Iterator[dict[str, object]]:
    """Ours is to the stored dataset. pandas only parses; a table too large to hold, in chunks."""
    for n_cells in N_CELLS:
        with scratch() as folder:
            path = folder / "counts.csv"
            density = _write_table(path, n_cells)
            ours, our_bytes = _measure(_OURS, path)
            whole = n_cells * N_GENES <= _MOST_DENSE_VALUES
            theirs, their_bytes = _measure(_PANDAS if whole else _PANDAS_IN_CHUNKS, path)
            yield {
                "genes x cells": f"{N_GENES:,} x {n_cells:,}",
                "not zero": f"{density:.1%}",
                "file, MB": path.stat().st_size / 1e6,
                "seconds": ours,
                "private MB": our_bytes / 1e6,
                "pandas reads": "whole" if whole else "in chunks",
                "pandas, seconds": theirs,
                "pandas, private MB": their_bytes / 1e6,
                "times as fast": theirs / ours,
            }


def _write_table(path: Path, n_cells: int) -> float:
    """Genes as rows, which repeat in a random order. Returns the share of values that are not 0."""
    rng = np.random.default_rng(0)
    means = np.sort(rng.lognormal(-3.5, 2, 100 * _DISTINCT_ROWS))[50::100]
    counts = rng.poisson(np.outer(means, rng.lognormal(0, 0.3, n_cells)))
    rows = [",".join(map(str, row.tolist())).encode() for row in counts]
    barcodes = ["".join(letters) + "-1" for letters in rng.choice([*"ACGT"], (n_cells, 16))]
    chosen = rng.integers(len(rows), size=N_GENES)
    with path.open("wb") as file:
        file.write(",".join(["", *barcodes]).encode() + b"\n")
        file.writelines(b"ENSG%011d,%s\n" % (gene, rows[row]) for gene, row in enumerate(chosen))
    return float((counts > 0).mean(axis=1)[chosen].mean())


def _measure(program: str, path: Path) -> tuple[float, int]:
    child = subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE)
    with child, peak_memory(child.pid, private=True) as peak:
        printed = child.communicate()[0]
    return float(printed), peak[0]
