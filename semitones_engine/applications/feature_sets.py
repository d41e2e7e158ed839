"""Feature sets: several features combined per cell, then scored and tested like one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from semitones_engine.analysis import Analysis
from semitones_engine.applications.combining import combine
from semitones_engine.applications.members import embedding_rows, members_of, space_without
from semitones_engine.applications.options import Combine, FeatureSetOptions
from semitones_engine.applications.planning import plan_sets
from semitones_engine.applications.running import running
from semitones_engine.report import Report
from semitones_engine.runtime.parallel import Progress
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.options import AnalysisOptions
from semitones_engine.spec.summary import ValueKind
from semitones_engine.stages.matrix.columns import Columns, columns_of
from semitones_engine.stages.matrix.preparation import Prepared, statuses
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.scoring import Membership, covariances, slopes
from semitones_engine.stages.significance.calibrated import cross_fitted_test
from semitones_engine.stages.significance.tails import Tails, normal_tail
from semitones_engine.storage.dataset import Dataset
from semitones_engine.tables import pairs
from semitones_engine.tables.features import features_table

_PASSES = {"scoring": 160, "testing": 300, "tables": 5}
_FEWEST_GROUPS = 4
"""So that an embedding keeps most other sets, which may be all the structure there is."""


def analyse_sets(
    dataset: Dataset,
    own: FeatureSetOptions,
    options: AnalysisOptions,
    *,
    cache: Path | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """The tables of `analyse` with sets in the place of features, and the table `members`."""
    planned = plan_sets(options, dataset.summary, len(own.sets), own.combine)
    with running(dataset, planned, _PASSES, cache, threads, progress) as run:
        pipeline = run.pipeline
        with run.tracker.stage("scoring"):
            # A feature that is never detected still holds a `min` down to 0.
            usable = ("scored", "too_few_cells", "constant")
            members = members_of(own.sets, "sets", pipeline, usable=usable)
            sets = _prepare(pipeline, list(own.sets), members.rows, own.combine)
            covariance = covariances(sets.columns, pipeline.similarities)
            scores = slopes(covariance, sets.columns, standardize=planned.scoring.standardize)
        with run.tracker.stage("testing"):
            test = (_tails(pipeline, sets, members.rows, scores), planned.testing)
        with run.tracker.stage("tables"):
            report, order = Report(pipeline, "testing"), pairs.ranking(scores)
            names, scored = report.reference_names, sets.features.take(sets.columns.index)
            tables = Report(pipeline, "scoring").tables() | {
                "scores": pairs.scores_table(scored, names, scores, order, test),
                "features": features_table(sets, names, scores, order, test),
                "members": members.table,
            }
            tables["markers"] = pairs.markers_table(
                tables["scores"], order, sets.columns, sets.values,
                Membership.of(pipeline.similarities), covariance,
                covariances(sets.columns, pipeline.similarities, pattern=True),
            )  # fmt: skip
            resolved, warnings = report.resolved(), report.warnings() + members.warnings
    return run.result(tables, resolved, warnings)


def combined(pipeline: Pipeline, rows: Sequence[Int64s], way: Combine) -> tuple[Columns, Int64s]:
    """The sets that can be scored, and for every set an index into `STATUSES`."""
    columns = columns_of(combine(pipeline.columns.entries, rows, way))
    status = statuses(columns, pipeline.options.matrix.min_cells)
    return columns[status == 0], status


def similarities_without(pipeline: Pipeline, rows: Int64s) -> Float32s:
    """The references' neighbourhoods, in an embedding that these features did not help build."""
    space = space_without(pipeline, rows)
    return pipeline.similarities if space is pipeline.space else pipeline.similarities_in(space)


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
    tails = Tails(np.empty_like(scores), np.empty_like(scores))
    scored = [rows[number] for number in sets.columns.index]
    for group in _groups(scored, set(embedding_rows(pipeline).tolist())):
        held_out = np.concatenate([scored[number] for number in group])
        part = cross_fitted_test(
            sets.columns[np.array(group)],
            similarities_without(pipeline, held_out),
            pipeline.similarities,
            pipeline.design,
        )
        tails.z[:, group], tails.neg_log10_p[:, group] = part.z, part.neg_log10_p
    return tails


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
