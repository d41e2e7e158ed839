"""Finds the logarithm that was taken of counts, if any.

However a cell was scaled, its three smallest values nearly always stand for one, two and three
molecules, even after features were dropped. The right way back makes them multiples of the first.
"""

import math
from dataclasses import dataclass

import numpy as np

from semitones_engine.spec.arrays import Float64s

ROUNDED = 0.03
"""The misfit that rounding to two or three digits leaves. By chance it is about 0.35."""
EXACT = 0.002
LARGEST_MULTIPLE = 50
MIN_CELLS = 10


@dataclass(frozen=True)
class Scale:
    """The bases b of each log_b(1 + x) that was applied, the last one first."""

    bases: tuple[float, ...] = ()

    def undo(self, values: Float64s) -> Float64s:
        with np.errstate(over="ignore"):
            for base in self.bases:
                values = np.expm1(values * math.log(base))
        return values

    def misfit(self, smallest: Float64s) -> Float64s:
        """For each cell, how far its second and third values are from multiples of its first."""
        counts = self.undo(smallest)
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            ratios = counts[1:] / counts[0]
            nearest = np.rint(ratios).clip([[2], [3]][: len(ratios)], LARGEST_MULTIPLE)
            return np.asarray(np.fmin(np.abs(ratios - nearest).max(axis=0), 1))

    def __str__(self) -> str:
        names = ["e" if base == math.e else f"{base:.3g}" for base in reversed(self.bases)]
        return "logged to base " + " and again to base ".join(names) if names else "not logged"


LINEAR, NATURAL = Scale(), Scale((math.e,))
LOGARITHMS = (NATURAL, Scale((2,)), Scale((10,)))
USUAL = (LINEAR, *LOGARITHMS)


def find_scale(smallest: Float64s) -> Scale | None:
    """From 3 x cells smallest values. None if they show no molecules, as after TPM."""
    has = np.isfinite(smallest)
    n_values = 3 if 2 * has[2].sum() >= has[1].sum() else 2
    smallest = smallest[:n_values, has[n_values - 1]]
    if not smallest.size or _is_rounding(smallest):
        return None

    def misfit(scale: Scale) -> float:
        return float(np.median(scale.misfit(smallest)))

    usual, many = min(USUAL, key=misfit), smallest.shape[1] >= MIN_CELLS
    if misfit(usual) > EXACT and n_values == 3 and many:
        twice = [Scale(outer.bases + inner.bases) for outer in LOGARITHMS for inner in LOGARITHMS]
        fitted = Scale((math.exp(np.median(_fit_log_bases(smallest))),))
        for rare in (min(twice, key=misfit), fitted):
            if misfit(rare) < min(ROUNDED, misfit(usual) / 5):
                one, _, three = np.median(rare.undo(smallest), axis=1)
                if three < 3.5 * one:
                    return rare
    return usual if misfit(usual) < (ROUNDED if many else EXACT) else None


def _is_rounding(smallest: Float64s) -> bool:
    """Continuous values that were rounded begin 0.01, 0.02, 0.03 too."""
    for steps in (smallest * 10**digits for digits in range(1, 5)):
        if np.allclose(steps, np.rint(steps), rtol=1e-6, atol=0):
            return bool(np.median(steps[1] - steps[0]) < 5.5)
    return False


def is_normalised_between_logarithms(smallest: Float64s) -> bool:
    """Then one logarithm undone leaves another, to a base that differs from cell to cell."""
    inner = NATURAL.undo(smallest[:, np.isfinite(smallest[2])])
    if inner.shape[1] < MIN_CELLS:
        return False
    with np.errstate(all="ignore"):
        one, _, three = NATURAL.undo(inner * _fit_log_bases(inner))
        return bool(np.median(np.abs(three / one - 3)) < EXACT)


def _fit_log_bases(smallest: Float64s) -> Float64s:
    """For each cell, ln b such that its second value is twice its first once b is undone."""
    from scipy.optimize.elementwise import find_root  # slow to import, and seldom needed

    # With u = b ** first, the condition is u ** ratio - 1 = 2 (u - 1).
    first, second = smallest[:2]
    ratio = (second / first).clip(1.05, 1.999)
    found = find_root(
        lambda log_u, ratio: np.expm1(ratio * log_u) / np.expm1(log_u) - 2,
        (1e-6, 20),
        args=(ratio,),
    )
    return np.asarray(found.x / first).clip(1e-3, 100)
