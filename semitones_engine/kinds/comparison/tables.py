"""The tables of a comparison. In each, the rows of a reference are together."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import special

from semitones_engine.kinds.comparison.abundance import Abundance, p_of_both
from semitones_engine.kinds.comparison.changes import Changes
from semitones_engine.kinds.comparison.count_model import Effects
from semitones_engine.kinds.comparison.study import Study
from semitones_engine.spec.arrays import Bools, Float64s, Int64s
from semitones_engine.spec.options import TestingOptions
from semitones_engine.stages.significance.correction import q_values, significant
from semitones_engine.tables.encoding import named


def changes_table(
    found: Mapping[int, Changes],
    study: Study,
    references: pa.Array,
    features: pa.Table,
    options: TestingOptions,
) -> pa.Table:
    """Within a reference, from the surest rise down to the surest fall."""
    parts: list[tuple[Any, ...]] = [(*[np.empty(0, np.int32)] * 3, *[np.empty(0)] * 4)]
    for position, one in sorted(found.items()):
        change, p = one.effects.log2_fold_change, one.effects.p_value
        q = np.array([q_values(row, options.correction) for row in p])
        order = np.argsort(np.sign(change) * np.log(p), axis=None, kind="stable")
        row, column = np.unravel_index(order, p.shape)
        keys = (np.full(len(order), position), one.levels[row], one.features[column])
        measures = (change[row, column], one.mean_count[column], p[row, column], q[row, column])
        parts.append((*(key.astype(np.int32) for key in keys), *measures))
    reference, level, feature, change, mean, p, q = map(np.concatenate, zip(*parts, strict=True))
    # Readers look at one reference, or at all of them; the error rate must hold for both.
    for number in np.unique(level):
        rows = level == number
        q[rows] = np.maximum(q[rows], q_values(p[rows], options.correction))
    columns = {
        "reference": named(reference, references),
        "feature": named(feature, features["feature"]),
        "feature_name": named(feature, features["feature_name"]),
        "level": named(level, pa.array(study.levels)),
        "log2_fold_change": change.astype(np.float32),
        "mean_count": mean.astype(np.float32),
    }
    return pa.table(columns | _evidence(change, p, q, options))


def abundance_table(
    found: Abundance,
    population: Effects,
    study: Study,
    references: pa.Array,
    options: TestingOptions,
) -> pa.Table:
    change, p = found.effects.log2_fold_change, p_of_both(found.effects, population)
    q = np.array([q_values(row, options.correction) for row in p])
    levels = study.model.design.levels
    columns = {
        "reference": named(np.repeat(np.arange(len(references)), len(levels)), references),
        "level": named(np.tile(levels, len(references)), pa.array(study.levels)),
        "log2_fold_change": change.T.ravel().astype(np.float32),
        "log2_share_change": found.log2_share_change.T.ravel().astype(np.float32),
        "log2_population_change": population.log2_fold_change.T.ravel().astype(np.float32),
    }
    return pa.table(columns | _evidence(change.T.ravel(), p.T.ravel(), q.T.ravel(), options))


def samples_table(
    cells: Float64s, used: Bools, totals: Int64s, study: Study, references: pa.Array
) -> pa.Table:
    """`cells` and `used` are references x samples; `totals` are the samples' numbers of cells."""
    reference, sample = (index.ravel() for index in np.indices(cells.shape))
    return pa.table(
        {
            "sample": named(sample, pa.array(study.names)),
            "level": named(study.level[sample], pa.array(study.levels)),
            "reference": named(reference, references),
            "cells": cells.ravel().astype(np.float32),
            "share": (cells / totals).ravel().astype(np.float32),
            "used": used.ravel(),
        }
    )


def _evidence(
    change: Float64s, p: Float64s, q: Float64s, options: TestingOptions
) -> dict[str, Any]:
    deviations = np.abs(special.ndtri(p / 2))
    return {
        "z": (np.sign(change) * deviations).astype(np.float32),
        "p_value": p,
        "q_value": q,
        "significant": significant(q, deviations, options),
    }
