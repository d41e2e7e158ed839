"""Tail probabilities of T = sum_i x_i r_i when each cell draws its r from its own stratum.

T has the cumulant generating function K(t) = sum_i K_r(t (x_i - mean x)), the mean being the
stratum's. A feature is reduced to terms: per stratum, its zeros and the means of a few bins. The
tail is Barndorff-Nielsen's r* = w + log(v / w) / w, a normal deviate, taken at the t where
K'(t) = T, with w^2 = 2 (tT - K(t)) and v = t sqrt(K''(t)).
"""

import numpy as np

from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Float64s, Int32s, Int64s
from semitones_engine.stages.significance.cumulants import FIRST_BITS, HALF, NODES, OFFSET, SHIFT

_BINS = 12
_MAX_ROUNDS = 40
_SMALL_TERM = 0.6
_SERIES_RADIUS = 2.5
"""K_r's power series converges for arguments up to about pi."""
_CENTRE = 0.02
"""Below this |z|, r* is 0 / 0 and the tail is one half."""
_MAX_CORRECTION = 0.5
"""Near the mean of a very skewed null, r* - w grows without bound and would invent a marker."""


@kernel
def deviates(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    features: Int64s,
    stratum: Int64s,
    sizes: Int64s,
    statistics: Float64s,
    tables: Float64s,
    moments: Float64s,
    blur: Float64s,
) -> tuple[Float32s, Float32s]:
    """z and |r*|, each references x features, from T as features x references.

    `tables`, `moments` and `blur` are those of `Residuals`.
    """
    z = np.zeros((len(tables), len(features)), np.float32)
    r_star = np.zeros((len(tables), len(features)), np.float32)
    room = len(sizes) * (_BINS + 1)
    x, count, term_stratum = np.empty(room), np.empty(room), np.empty(room, np.int64)
    powers, of_t = np.empty((len(sizes), 4)), np.empty((4, len(tables)))
    for i, feature in enumerate(features):
        entries = slice(indptr[feature], indptr[feature + 1])
        n = _reduce(
            indices[entries], values[entries], stratum, sizes, x, count, term_stratum, powers
        )
        of_t[:] = 0
        for h in range(len(sizes)):
            for order in range(4):
                for reference in range(len(tables)):
                    of_t[order, reference] += powers[h, order] * moments[h, order, reference]
        squares, widest = powers[:, 0].sum(), np.abs(x[:n]).max() if n else 0.0
        for reference in range(len(tables)):
            blurred = blur[reference] * squares
            variance, second = of_t[0, reference] + blurred, of_t[1, reference] + blurred
            if variance <= 0:
                continue
            z[reference, i] = standard = statistics[i, reference] / np.sqrt(variance)
            if abs(standard) > _CENTRE and second > 0:
                # Binning loses a little variance, so T is restated in the binned null's units.
                target, third = standard * np.sqrt(second), of_t[2, reference]
                t = _first_guess(target, second, third)
                found = -1.0
                if abs(t) * widest < _SERIES_RADIUS:
                    found = _nearly_normal(target, t, second, third, of_t[3, reference])
                if found < 0:
                    found = _solve(tables[reference], x, count, term_stratum, n, blurred, target, t)
                r_star[reference, i] = found
    return z, r_star


@kernel
def _reduce(
    indices: Int32s,
    values: Float32s,
    stratum: Int64s,
    sizes: Int64s,
    x: Float64s,
    count: Float64s,
    term_stratum: Int64s,
    powers: Float64s,
) -> int:
    """Fill one feature's terms, centred in their strata, and return how many there are.

    `powers` gets each stratum's exact sum of squares, and its binned sums of powers 2 to 4.
    """
    low = high = values[0]
    for k in range(len(values)):
        low, high = min(low, values[k]), max(high, values[k])
    per_unit = (_BINS - 1) / max(np.float64(high) - low, 1e-30)
    bins = np.zeros((len(sizes), _BINS + 1, 3))
    for k in range(len(values)):
        value = np.float64(values[k])
        own = np.uint64(stratum[np.uint32(indices[k])])
        bin_ = np.uint64(np.int64((value - low) * per_unit + 1.5))
        bins[own, bin_, 0] += 1
        bins[own, bin_, 1] += value
        bins[own, bin_, 2] += value * value

    n = 0
    powers[:] = 0
    for h in range(len(sizes)):
        bins[h, 0, 0] = sizes[h] - bins[h, :, 0].sum()
        mean = bins[h, :, 1].sum() / sizes[h]
        first = n
        for members, total, squares in bins[h]:
            if members:
                x[n], count[n], term_stratum[n] = total / members - mean, members, h
                powers[h, 0] += max(squares - total**2 / members, 0) + members * x[n] ** 2
                powers[h, 1] += members * x[n] ** 2
                powers[h, 2] += members * x[n] ** 3
                powers[h, 3] += members * x[n] ** 4
                n += 1
        if powers[h, 0] <= 1e-12 * sizes[h] * mean**2:
            # Constant here, but for rounding: this stratum holds no evidence.
            n, powers[h] = first, 0
        # Shuffling, unlike drawing, leaves a stratum one degree of freedom fewer.
        powers[h, 0] *= sizes[h] / max(sizes[h] - 1, 1)
    return n


@kernel
def _first_guess(target: float, variance: float, third: float) -> float:
    """The root for a Poisson-like null with these cumulants; the normal one if it has none."""
    bend = target * third / variance**2
    if abs(bend) < 1e-6:
        return target / variance
    bend = max(bend, -0.7)
    return float(target / variance * np.log1p(bend) / bend)


@kernel
def _r_star(target: float, t: float, k0: float, k1: float, k2: float, k3: float) -> float:
    """|r*|, from K and its derivatives at a t that is within one Newton step of the root."""
    miss = target - k1
    step = miss / k2
    w = np.sqrt(max(2 * (t * target - k0) + miss * step, 1e-30))
    v = abs(t + step - 0.5 * step**2 * k3 / k2) * np.sqrt(max(k2 + step * k3, 0.5 * k2))
    return float(max(w + min(np.log(v / w) / w, _MAX_CORRECTION), 0))


@kernel
def _nearly_normal(target: float, t: float, second: float, third: float, fourth: float) -> float:
    """|r*| from K's first terms, or -1 if they do not fall off quickly enough to stand for it."""
    a, b, c = second * t, third * t * t, fourth * t * t * t
    if abs(b) > _SMALL_TERM * abs(a) or abs(c) > _SMALL_TERM * abs(a):
        return -1.0
    k0, k1 = t * (a / 2 + b / 6 + c / 24), a + b / 2 + c / 6
    return _r_star(target, t, k0, k1, (a + b + c / 2) / t, third + fourth * t)


@kernel
def _nearest_node(u: float) -> np.uint64:
    bits = int(np.float32(np.float32(abs(u)) + OFFSET).view(np.int32))
    distance = min((bits - FIRST_BITS + (1 << SHIFT - 1)) >> SHIFT & 0xFFF, HALF)
    return np.uint64(HALF + distance if u > 0 else HALF - distance)


@kernel
def _solve(
    table: Float64s,
    x: Float64s,
    count: Float64s,
    term_stratum: Int64s,
    n: int,
    blurred: float,
    target: float,
    t: float,
) -> float:
    """|r*|, by Newton's method on log K'(t), falling back on bisection."""
    short, beyond, best = 0.0, np.inf * t, 0.0
    for _ in range(_MAX_ROUNDS):
        k0, k1, k2, k3 = 0.5 * blurred * t * t, blurred * t, blurred, 0.0
        for term in range(n):
            u, h = t * x[term], np.uint64(term_stratum[term])
            node = _nearest_node(u)
            d = u - NODES[node]
            c0, c1, c2, c3 = (
                table[h, node, 0],
                table[h, node, 1],
                table[h, node, 2],
                table[h, node, 3],
            )
            weight = count[term] * x[term]
            k0 += count[term] * (c0 + d * (c1 + d * (c2 * 0.5 + d * c3 * (1 / 6))))
            k1 += weight * (c1 + d * (c2 + d * c3 * 0.5))
            k2 += weight * x[term] * (c2 + d * c3)
            k3 += weight * x[term] ** 2 * c3
        best = max(best, t * target - k0)
        miss = target - k1
        if k2 > 0 and abs(miss) < 0.03 * abs(target) and miss**2 < 0.02 * k2:
            return _r_star(target, t, k0, k1, k2, k3)
        if k1 / target < 1:
            short = t
        else:
            beyond = t
        t += np.log(target / k1) * k1 / k2
        if not abs(short) < t * np.sign(target) < abs(beyond):
            t = 2 * short if np.isinf(beyond) else (short + beyond) / 2
    # T is at the edge of what the null allows. Any t gives a Chernoff bound, so the best is kept.
    return float(np.sqrt(2 * best))
