"""Modules improved in rounds: sum each one's features, then let every feature choose again.

A standardised feature is taken as w x its module's pattern, plus noise of variance 1 - w^2 that is
its own. That noise is in the module's sum too, and is taken out of every covariance with it.
"""

import numpy as np

from semitones_engine.kinds.modules.modules import NO_MODULE, Modules, merged, weighted_sums
from semitones_engine.kinds.modules.patterns import Patterns, mean_products
from semitones_engine.kinds.modules.spec import ModuleOptions
from semitones_engine.runtime.progress import parts
from semitones_engine.spec.arrays import Float64s
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.scoring import score

_ROUNDS = 5
_FIRST_MAX_CORRELATION = 0.9
"""Seeds hold some of each other's features, and so look more alike than they are."""
_LEADERS = 5
_CORE = 0.5
"""Of the leaders' weight. Hundreds of lighter features would pull a module towards the average."""
_MIN_Z = 3.2
_MIN_WEIGHT, _MAX_WEIGHT = 0.03, 0.95
_MIN_PURITY = 0.6
"""Of the variance that all modules explain in a feature, the share that its own must."""
_MIN_RELIABILITY = 0.2


def refine(columns: Columns, modules: Modules, patterns: Patterns, own: ModuleOptions) -> Modules:
    """A round reads the matrix once or so, whatever the number of features."""
    for round_ in parts(range(_ROUNDS)):
        if len(modules):
            limit = own.max_correlation if round_ else _FIRST_MAX_CORRELATION
            modules = _reassigned(columns, _cores(modules), patterns, limit, own.min_features)
    return modules


def _cores(modules: Modules) -> Modules:
    weight = modules.weight.copy()
    for members in map(modules.members, range(len(modules))):
        light = weight[members] < _CORE * weight[members[:_LEADERS]].mean()
        weight[members[light]] = 0
    return Modules(np.where(weight > 0, modules.module, NO_MODULE), weight)


def _reassigned(
    columns: Columns, cores: Modules, patterns: Patterns, max_correlation: float, fewest: int
) -> Modules:
    used, weights = cores.weights()
    sums = patterns.within(weighted_sums(columns[used], weights))
    covariance = mean_products(sums, sums)
    own_noise = weights * (1 - weights**2) * patterns.noise_share
    noise = (weights * own_noise).sum(axis=0)

    group = merged(_without(covariance, noise), max_correlation)
    joining = group[:, None] == np.arange(group.max() + 1)
    covariance, noise = joining.T @ covariance @ joining, noise @ joining
    shared = score(columns, sums @ joining.astype(np.float32)).T.astype(np.float64)
    shared[used] -= own_noise @ joining

    correlations = shared / np.sqrt(np.maximum(covariance.diagonal(), 1e-30))
    best = correlations.argmax(axis=1)
    signal = np.maximum(_without(covariance, noise).diagonal(), 1e-30)
    weight = shared[np.arange(len(best)), best] / np.sqrt(signal[best])
    fits = (correlations.max(axis=1) * np.sqrt(columns.n_cells) > _MIN_Z) & (weight > _MIN_WEIGHT)
    fits &= weight**2 > _MIN_PURITY * _explained(shared, covariance, columns.n_cells)
    return Modules.of(best, np.minimum(weight, _MAX_WEIGHT), fits, fewest=fewest)


def _without(covariance: Float64s, noise: Float64s) -> Float64s:
    """The covariance of the patterns themselves, from that of their noisy sums."""
    most = (1 - _MIN_RELIABILITY) * covariance.diagonal()
    return np.asarray(covariance - np.diag(np.minimum(noise, most)))


def _explained(shared: Float64s, covariance: Float64s, n_cells: int) -> Float64s:
    """Each feature's R^2 on all the sums, less what chance could add: two deviations of chi^2."""
    k = len(covariance)
    explained = (shared @ np.linalg.pinv(covariance, hermitian=True) * shared).sum(axis=1)
    return np.asarray(explained - (k + 2 * np.sqrt(2 * k)) / n_cells)
