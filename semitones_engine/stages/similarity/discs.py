"""Round neighbourhoods in a tissue, for a feature whose pattern no other shares."""

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.similarity.walk import plateau


def disc_similarities(positions: Space, cells: Int64s, sizes: Int64s) -> Float32s:
    """Cells x references: about `sizes` cells of the reference's own slide, with a soft edge."""
    axes = np.ascontiguousarray(positions.points.T)
    discs = np.empty((len(cells), axes.shape[1]), np.float32)

    def fill(i: int, _: int) -> None:
        squares = np.square(axes - axes[:, [cells[i]]]).sum(axis=0) + np.float32(1e-20)
        if positions.batch is not None:
            squares[positions.batch != positions.batch[cells[i]]] = np.inf
        size = min(sizes[i], np.isfinite(squares).sum() // 2)
        discs[i] = plateau(np.partition(squares, size)[size] / squares)

    run_blocks(fill, len(cells), block=1)
    return discs.T
