"""The scale of `lognorm`, for the kernels and for the API, which takes one feature at a time."""

import numpy as np

from semitones_engine.spec.arrays import Floats

LOGNORM_TOTAL = 10_000


def lognorm(values: Floats, totals: Floats) -> Floats:
    """log(1 + value x 10,000 / the cell's total), and 0 in an empty cell."""
    shares = np.divide(values, totals, out=np.zeros(len(values)), where=totals > 0)
    return np.asarray(np.log1p(LOGNORM_TOTAL * shares))
