"""Rows that are no cells of their own: empty droplets, and copies."""

import numpy as np
import scipy

from semitones_engine.readers.inspection.survey import Survey
from semitones_engine.spec.arrays import Bools, Float64s

BIN = 0.1
"""Of the histogram of log10 totals."""
MAX_BACKGROUND_PEAK = 500
MIN_CONTRAST = 20
MIN_DETECTED = 20
MIN_DETECTED_IF_BINARY = 100


def least_total_of_a_cell(totals: Float64s) -> int | None:
    """The valley between droplets and cells in an unfiltered matrix; None in a filtered one."""
    totals = np.sort(totals[totals >= 1])
    if not len(totals):
        return None
    # However many droplets there are, the quarter of all counts in the fullest barcodes is cells'.
    sums = np.cumsum(totals)
    large = totals[np.searchsorted(sums, 0.75 * sums[-1])]
    if large < 5 * MIN_CONTRAST:
        return None
    density = scipy.ndimage.gaussian_filter1d(np.bincount(_bin(totals)).astype(float), 1.5)
    falls = density[:-1] > density[1:]
    peaks = np.flatnonzero(falls & np.append(True, ~falls[:-1]))
    peaks = peaks[peaks <= _bin(min(MAX_BACKGROUND_PEAK, large / 10))]
    # The background nearest to the cells: below it may lie another, of misread barcodes.
    for peak in peaks[density[peaks] > density[_bin(large)] / 2][::-1]:
        between = density[peak : _bin(large / 5) + 1]
        valley = peak + np.flatnonzero(between == between.min()).mean()
        least = int(np.ceil(10 ** (BIN * valley)))
        low, high = np.split(totals, [np.searchsorted(totals, least)])
        share, usual = len(low) / len(totals), np.median(low) if len(low) else np.inf
        many = (share >= 0.2 and usual <= 100) or share >= 0.8
        if many and np.median(high) >= MIN_CONTRAST * usual:
            return least
    return None


def _bin(totals: Float64s | float) -> np.ndarray:
    return np.asarray(np.log10(totals) / BIN).astype(np.int64)


def find_copies(found: Survey, *, preferred: Bools, positions: Float64s | None) -> Bools:
    """Cells equal to an earlier or a `preferred` one, in more values than chance can explain."""
    records = found.cells
    detected = records["n_positive"]
    varied = np.isfinite(records["third"]) & (detected >= MIN_DETECTED)
    sparse = (detected >= MIN_DETECTED_IF_BINARY) & (detected <= len(found.features) / 2)
    cells = np.flatnonzero(varied | sparse)
    keys = [records["fingerprint"], records["total"], *(() if positions is None else positions.T)]
    cells = cells[np.lexsort([~preferred[cells], *(key[cells] for key in keys[::-1])])]
    copies = np.zeros(len(records), bool)
    copies[cells[1:]] = np.all([key[cells[1:]] == key[cells[:-1]] for key in keys], axis=0)
    return copies
