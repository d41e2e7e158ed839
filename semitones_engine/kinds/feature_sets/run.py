"""Feature sets: several features combined per cell, then scored and tested like one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from semitones_engine.kinds.feature_sets.combining import combine
from semitones_engine.kinds.feature_sets.members import members_of
from semitones_engine.kinds.feature_sets.spec import Combine, FeatureSetOptions
from semitones_engine.kinds.result import Output
from semitones_engine.runtime.progress import stage
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.planning import unknown
from semitones_engine.spec.summary import ValueKind
from semitones_engine.stages.cross_fitting import Fold
from semitones_engine.stages.matrix.columns import Columns, columns_of
from semitones_engine.stages.matrix.preparation import Prepared, statuses
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.scoring import covariances, slopes
from semitones_engine.stages.significance.tails import Tails, normal_tail
from semitones_engine.tables import pairs
from semitones_engine.tables.analysis import AnalysisTables
from semitones_engine.tables.features import features_table

_USABLE = ("scored", "too_few_cells", "constant")
"""A feature that is never detected still holds a `min` down to 0."""
_FEWEST_GROUPS = 4
"""So that an embedding keeps most other sets, which may be all the structure there is."""


def run(pipeline: Pipeline, own: FeatureSetOptions) -> Output:
    """The tables of an analysis with sets in the place of features, and the table `members`."""
    options = pipeline.options
    with stage("scoring"):
        members = members_of(own.sets, "sets", pipeline, usable=_USABLE)
        sets = _prepare(pipeline, list(own.sets), members.rows, own.combine)
        covariance = covariances(sets.columns, pipeline.similarities)
        scores = slopes(covariance.of_values, sets.columns, standardize=options.scoring.standardize)
    with stage("testing"):
        test = (_tails(pipeline, sets, members.rows, scores), options.testing)
    with stage("tables"):
        result, order = AnalysisTables(pipeline, "testing"), pairs.ranking(scores)
        names, scored = result.reference_names, sets.features.take(sets.columns.index)
        tables = AnalysisTables(pipeline, "scoring").tables() | {
            "scores": pairs.scores_table(scored, names, scores, order, test),
            "features": features_table(sets, names, scores, order, test),
            "members": members.table,
        }
        tables["markers"] = pairs.markers_table(
            tables["scores"], order, sets.columns, sets.values, pipeline.membership, covariance
        )
        return Output(tables, result.resolved(), result.warnings() + members.warnings)


def activities(pipeline: Pipeline, own: FeatureSetOptions, names: Sequence[str]) -> Float32s:
    """Analysed cells x the named sets: the values that are scored."""
    for name in set(names) - set(own.sets):
        raise unknown("set", name, own.sets)
    rows = dict(
        zip(own.sets, members_of(own.sets, "sets", pipeline, usable=_USABLE).rows, strict=True)
    )
    entries = combine(pipeline.columns.entries, [rows[name] for name in names], own.combine)
    shape = (entries.n_cells, len(names))
    return np.asarray(
        sparse.csc_array((entries.values, entries.indices, entries.indptr), shape).toarray()
    )


def combined(pipeline: Pipeline, rows: Sequence[Int64s], way: Combine) -> tuple[Columns, Int64s]:
    """The sets that can be scored, and for every set an index into `STATUSES`."""
    columns = columns_of(combine(pipeline.columns.entries, rows, way))
    status = statuses(columns, pipeline.options.matrix.min_cells)
    return columns[status == 0], status


def pooled_tails(pipeline: Pipeline, scores: Float32s, references: slice = slice(None)) -> Tails:
    """Sets held against the single features' pooled null: a few sets are too few to pool.

    At each reference z is linear in the score, and the features' own z give that line.
    """
    single, z = pipeline.scores[references], pipeline.tails.z[references]
    slope = z.std(axis=1, keepdims=True) / np.maximum(single.std(axis=1, keepdims=True), 1e-30)
    z = z.mean(axis=1, keepdims=True) + slope * (scores - single.mean(axis=1, keepdims=True))
    return Tails(z, normal_tail(z))


def _prepare(
    pipeline: Pipeline, names: Sequence[str], rows: Sequence[Int64s], way: Combine
) -> Prepared:
    """The pipeline's prepared values, with these sets as the features."""
    columns, status = combined(pipeline, rows, way)
    if not len(columns):
        raise DataError(
            "no_features",
            f"Combined by `{way}`, no set varies and has a value in "
            f"{pipeline.options.matrix.min_cells} or more cells. Try `mean` as `combine`.",
        )
    values: ValueKind = "binary" if way == "any" else pipeline.prepared.values
    if way == "product" and values == "logged":
        values = "normalized"
    features = pa.table({"feature": names, "feature_name": names})
    return replace(
        pipeline.prepared, columns=columns, features=features, status=status, values=values
    )


def _tails(pipeline: Pipeline, sets: Prepared, rows: Sequence[Int64s], scores: Float32s) -> Tails:
    if pipeline.options.testing.null == "pooled":
        return pooled_tails(pipeline, scores)
    scored = [rows[number] for number in sets.columns.index]
    folds = [
        Fold(np.array(group), np.concatenate([scored[number] for number in group]))
        for group in _groups(scored, set(pipeline.cross_fit.builders.tolist()))
    ]
    return pipeline.cross_fit.test(sets.columns, scores, folds, pipeline.design)


def _groups(sets: Sequence[Int64s], used: set[int]) -> list[list[int]]:
    """The sets' numbers, in groups that each hold at most half of the `used` features.

    A larger set is a group alone. Sets that hold none of them make the first group.
    """
    untouched: list[int] = []
    groups: list[tuple[list[int], set[int]]] = []
    for number, members in enumerate(sets):
        if not (own := used.intersection(members.tolist())):
            untouched.append(number)
            continue
        fitting = [
            group for group in groups if len(group[1]) + len(own - group[1]) <= len(used) / 2
        ]
        if len(groups) < _FEWEST_GROUPS or not fitting:
            groups.append(([number], own))
        else:
            numbers, held = min(fitting, key=lambda group: len(group[1]))
            numbers.append(number)
            held |= own
    return [numbers for numbers in (untouched, *(group[0] for group in groups)) if numbers]
