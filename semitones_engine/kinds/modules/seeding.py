"""First guesses at modules, from each feature's correlations with a few dozen directions.

The product of two such profiles is the correlation that two features owe to the cells' places, so
no matrix of features x features is needed.
"""

import numpy as np

from semitones_engine.kinds.modules.modules import NO_MODULE, Modules, merged
from semitones_engine.kinds.modules.patterns import Patterns
from semitones_engine.kinds.modules.spec import MAX_MODULES
from semitones_engine.spec.arrays import Bools, Float64s, Floats
from semitones_engine.stages.embedding.kmeans import group_sums, kmeans_centres
from semitones_engine.stages.embedding.neighbours import nearest
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.scoring import score

_HOPEFULS = 300
"""Features of a weak module are not significant one by one, so the best of the rest take part."""
_LEADING_DIRECTIONS = 10
_MOST_DIRECTIONS = 30
_NOISE_MARGIN = 1.5
_MOST_GROUPS = 200
_FEWEST_BY_ROUND = (2, 3, 4, 4, 4, 4)
"""Small groups get a few rounds to gather their features."""
_MIN_COSINE = 0.7


def seed_modules(
    columns: Columns, patterns: Patterns, significant: Bools, *, max_correlation: float, seed: int
) -> Modules:
    """Many small groups by k-means, merged while they are alike. Some will be noise."""
    if not patterns.basis.shape[1]:
        return Modules.none(len(columns))
    profiles = score(columns, patterns.basis).T.astype(np.float64)
    chosen = significant | _hopefuls(profiles, significant)
    groups = _grouped(_denoised(profiles[chosen], columns.n_cells), max_correlation, seed)
    seeds, kept = Modules.none(len(columns)), groups.module < MAX_MODULES
    seeds.module[chosen] = np.where(kept, groups.module, NO_MODULE)
    seeds.weight[chosen] = kept * groups.weight
    return seeds


def _hopefuls(profiles: Float64s, significant: Bools) -> Bools:
    leading = np.linalg.eigh(profiles.T @ profiles).eigenvectors[:, -_LEADING_DIRECTIONS:]
    promise = np.square(profiles @ leading).sum(axis=1) * ~significant
    return np.isin(np.arange(len(profiles)), np.argsort(-promise, kind="stable")[:_HOPEFULS])


def _denoised(profiles: Float64s, n_cells: int) -> Float64s:
    """In the directions that stand above noise, whose strongest is at the Marchenko-Pastur edge."""
    strengths, directions = np.linalg.eigh(profiles.T @ profiles)
    edge = np.sqrt(profiles.shape).sum() ** 2 / n_cells
    strong = directions[:, strengths > _NOISE_MARGIN * edge]
    return np.asarray(profiles @ strong[:, -_MOST_DIRECTIONS:])


def _grouped(profiles: Float64s, max_correlation: float, seed: int) -> Modules:
    n, fewest = len(profiles), _FEWEST_BY_ROUND[-1]
    if n < fewest or not profiles.shape[1]:
        return Modules.none(n)
    lengths = np.linalg.norm(profiles, axis=1)
    shapes = _unit(profiles).astype(np.float32)
    centres = kmeans_centres(shapes, min(n // fewest, _MOST_GROUPS), seed=seed)
    nearest_centre = nearest(shapes, centres, 1)[:, 0].astype(np.int64)
    groups = Modules.of(nearest_centre, lengths, lengths > 0, fewest=1)
    for fewest in _FEWEST_BY_ROUND:
        if not len(groups):
            break
        member = groups.module != NO_MODULE
        sums, _ = group_sums(profiles[member], groups.module[member], len(groups))
        joined = merged(np.asarray(sums @ sums.T, np.float64), max_correlation)
        correlations = profiles @ _unit(group_sums(sums, joined, joined.max() + 1)[0]).T
        weight = correlations.max(axis=1)
        fits = weight > _MIN_COSINE * lengths
        groups = Modules.of(correlations.argmax(axis=1), weight, fits, fewest=fewest)
    return groups


def _unit(rows: Floats) -> Float64s:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30))
