"""The neighbourhoods that a scoring job keeps beside its tables, for plots.

`neighbourhoods.u8` holds references x analysed cells, a byte each: the similarity, rescaled so that
a reference's least similar cell has 0 and its most similar 255. `results.json` gives the format.
"""

from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from semitones_engine.spec.arrays import Float32s
from semitones_store.errors import NotFoundError

_FILE = "neighbourhoods.u8"
_TOP = 255
_BLOCK = 2048
"""Cells transposed at a time, so that they stay in the processor's cache."""


def write_neighbourhoods(folder: Path, similarities: Float32s, pool: Executor) -> None:
    """`similarities` is analysed cells x references."""
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(similarities), _BLOCK)]
    levels = np.empty(similarities.shape[::-1], np.uint8)

    def ends(cells: slice) -> Float32s:
        return np.array([similarities[cells].min(axis=0), similarities[cells].max(axis=0)])

    found = np.vstack(list(pool.map(ends, blocks)))
    low, scale = found.min(axis=0), _TOP / np.maximum(np.ptp(found, axis=0), 1e-30)

    def fill(cells: slice) -> None:
        levels[:, cells] = ((similarities[cells] - low) * scale + 0.5).astype(np.uint8).T

    list(pool.map(fill, blocks))
    (folder / _FILE).write_bytes(levels.data)


def has_neighbourhoods(folder: Path) -> bool:
    return (folder / _FILE).exists()


def read_neighbourhood(folder: Path, reference: int, *, n_cells: int) -> Float32s:
    """The similarity of each of the `n_cells` analysed cells, from 0 to 1."""
    if not has_neighbourhoods(folder):
        raise NotFoundError(
            "no_neighbourhoods", "Only `scoring` and `testing` jobs keep their neighbourhoods."
        )
    levels = np.fromfile(folder / _FILE, np.uint8, n_cells, offset=reference * n_cells)
    return levels.astype(np.float32) / np.float32(_TOP)


def read_neighbourhoods(folder: Path, n_references: int) -> Float32s:
    """Analysed cells x references, from 0 to 1."""
    levels = np.fromfile(folder / _FILE, np.uint8).reshape(n_references, -1)
    return np.ascontiguousarray(levels.T) * np.float32(1 / _TOP)
