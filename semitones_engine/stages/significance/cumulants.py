"""Cumulant generating functions of similarities, tabulated once so that a lookup replaces a sum.

For values r scaled into [-1, 1], K(u) = log mean exp(u r). A table holds K and three derivatives at
`NODES`, whose spacing grows with |u|.
"""

import numpy as np

from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Float64s, Int64s

HALF = 128
"""Nodes on each side of 0."""
OFFSET = np.float32(2)
SHIFT = 20
FIRST_BITS = int(OFFSET.view(np.int32))
"""|u| + OFFSET at a node is a float32 whose last SHIFT bits are 0, so its bits are its index."""
_POSITIVE = (FIRST_BITS + (np.arange(HALF + 1, dtype=np.int32) << SHIFT)).view(np.float32) - OFFSET
NODES = np.concatenate([-_POSITIVE[:0:-1], _POSITIVE]).astype(np.float64)

_FINE_BINS = 1024
_WIDEST_ATOM = _FINE_BINS // 16
_NEGLIGIBLE = -36


@kernel
def tabulate(
    values: Float32s,
    stratum: Int64s,
    first: int,
    low: Float32s,
    high: Float32s,
    scale: Float64s,
    tables: Float64s,
) -> Float64s:
    """Fill columns x strata x nodes x (K, K', K'', K'''), for the columns from `first` on.

    `values` have mean 0 in every stratum and lie between its `low` and `high`; they are taken times
    `scale`. Returns strata x the second to fourth cumulants x columns.
    """
    n_strata, width = low.shape
    per_unit = ((_FINE_BINS - 1) / np.maximum(high - low, 1e-30)).astype(np.float32)
    histograms = np.zeros((n_strata, width, _FINE_BINS, 2))
    for cell in range(len(values)):
        h, row = np.uint64(stratum[cell]), values[cell, first : first + width]
        for j in range(width):
            bin_ = np.uint32(np.int32((row[j] - low[h, j]) * per_unit[h, j] + np.float32(0.5)))
            histograms[h, j, bin_, 0] += 1
            histograms[h, j, bin_, 1] += row[j]
    found = np.empty((n_strata, 3, width))
    for j in range(width):
        for number, (counts, sums) in enumerate(histograms[:, j].transpose(0, 2, 1)):
            atoms, shares = _atoms(counts, sums * scale[j])
            _fill(atoms, shares, tables[j, number])
            second, third = tables[j, number, HALF, 2:]
            found[number, :, j] = second, third, (shares * atoms**4).sum() - 3 * second**2
    return found


@kernel
def _atoms(counts: Float64s, sums: Float64s) -> tuple[Float64s, Float64s]:
    """Merge a histogram into a few dozen weighted values, the finest at both ends.

    The ends decide the tails: a null that stopped short of the real values would make them look
    impossible.
    """
    n = counts.sum()
    members, totals = np.zeros(len(counts)), np.zeros(len(counts))
    atom, first_bin, below = 0, 0, 0.0
    for bin_, count in enumerate(counts):
        if not count:
            continue
        grown = members[atom] + count
        too_large = grown > min(below, n - below - grown) or bin_ - first_bin >= _WIDEST_ATOM
        if members[atom] and too_large:
            atom, first_bin, below = atom + 1, bin_, below + members[atom]
        members[atom] += count
        totals[atom] += sums[bin_]
    return totals[: atom + 1] / members[: atom + 1] - sums.sum() / n, members[: atom + 1] / n


@kernel
def _fill(atoms: Float64s, probabilities: Float64s, table: Float64s) -> None:
    for node, u in enumerate(NODES):
        # Measured from the atom that dominates, nothing overflows and little cancels.
        end = atoms[0] if u < 0 else atoms[-1]
        total = first = second = third = 0.0
        for i in range(len(atoms)):
            gap = atoms[i] - end
            if u * gap > _NEGLIGIBLE:
                tilted = probabilities[i] * np.exp(u * gap)
                total += tilted
                first += tilted * gap
                second += tilted * gap**2
                third += tilted * gap**3
        first, second, third = first / total, second / total, third / total
        table[node, 0] = u * end + np.log(total)
        table[node, 1] = end + first
        table[node, 2] = second - first**2
        table[node, 3] = third - 3 * first * second + 2 * first**3
    table[HALF, :2] = 0
    # The outermost nodes serve all u beyond them, where K is a straight line.
    table[0, 2:] = table[-1, 2:] = 0
