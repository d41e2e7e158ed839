"""Contrasts: the score and the calibrated test, among the cells of two sides alone."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from semitones_engine.kinds.contrast import held_out
from semitones_engine.kinds.contrast.sides import NAMES, Sides, find_sides
from semitones_engine.kinds.contrast.spec import ContrastOptions, Side
from semitones_engine.kinds.contrast.splits import Splitter, between, memberships, within
from semitones_engine.kinds.contrast.tables import pair_tables, side_tables, split_tables
from semitones_engine.kinds.contrast.testing import contrast_test, held_out_tests, narrowed
from semitones_engine.kinds.result import Output
from semitones_engine.runtime.progress import parts, stage
from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.cross_fitting import Fold
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.populations.hierarchy import NONE
from semitones_engine.stages.scoring import covariances
from semitones_engine.stages.significance.design import design_of
from semitones_engine.tables.analysis import AnalysisTables, calibration_warnings

_LITTLE_LEFT = 0.1
"""The share of the sides' variance below which the design has all but explained them."""
_CONFOUNDED = Notice(
    code="confounded_sides",
    detail="The sides differ so much in depth, sample or another covariate that holding those "
    "fixed leaves little to test. To compare conditions or samples, use a `comparison` job.",
)
_NOT_CROSS_FITTED = Notice(
    code="not_cross_fitted",
    detail="The p-values were not cross-fitted. They are too small if the sides were found from "
    "these same values, as clusters and regions of a UMAP are.",
)
_NO_MARKERS = Notice(
    code="no_markers",
    detail="No feature tells the sides apart once it is held out of them. If the sides owe nothing "
    "to these values, as with a sorting gate, set `testing.cross_fit` to false for more power.",
)


def run(pipeline: Pipeline, own: ContrastOptions) -> Output:
    """`scores` and `markers` with `against`, beside `cells` and `references`."""
    return _between(pipeline, list(own.sides.values())) if own.sides else _within_parents(pipeline)


def _within_parents(pipeline: Pipeline) -> Output:
    """A reference with no parent keeps its markers against all cells."""
    result = AnalysisTables(pipeline, "testing")
    with stage("selection"):
        similarities, names = pipeline.similarities, result.reference_names
        parent = pipeline.populations.parent
        families = [np.flatnonzero(parent == own) for own in np.unique(parent[parent != NONE])]
    with stage("testing"):
        contrasts = _contrasts(
            pipeline,
            [partial(within, children, parent[children[0]]) for children in families],
            [names.take(children) for children in families],
            memberships(similarities),
            held_out.of_references(pipeline, slice(None)),
        )
        of_parent = {parent[own[0]]: found for own, found in zip(families, contrasts, strict=True)}
        tables = result.tables()
    with stage("tables"):
        against = names.take(pa.array(parent, mask=parent == NONE))
        tables |= pair_tables([of_parent.get(own, tables) for own in parent], names, against)
        del tables["features"]
        return Output(tables, result.resolved(), result.warnings(), similarities)


def _between(pipeline: Pipeline, given: list[Side]) -> Output:
    with stage("selection"):
        sides = find_sides(pipeline, given)
    with stage("testing"):
        name, against = pa.array(NAMES[:1]), pa.array(NAMES[1:])
        splitter, folds = partial(between, sides.inner), held_out.of_sides(pipeline, sides)
        found = list(_contrasts(pipeline, [splitter], [name], sides.members, folds))
    with stage("tables"):
        title = " against ".join(side.title for side in given)
        tables = side_tables(pipeline.prepared, sides, title) | pair_tables(found, name, against)
        unselected = all(reference is None for reference in sides.references)
        resolved = AnalysisTables(pipeline, "embedding" if unselected else "scoring").resolved()
        warnings = _warnings(pipeline, sides, n_markers=len(tables["markers"]))
        return Output(tables, resolved, warnings, sides.members[:, :1])


def _contrasts(
    pipeline: Pipeline,
    splitters: Sequence[Splitter],
    names: Sequence[pa.Array],
    members: Float32s,
    folds: Iterable[tuple[Fold, Float32s]],
) -> Iterator[dict[str, pa.Table]]:
    """Each splitter's tables. Only one split's values are held at a time."""
    tests = held_out_tests(pipeline, splitters, folds)
    for splitter, own_names, own_tests in parts(list(zip(splitters, names, tests, strict=True))):
        split = splitter(members)
        prepared = narrowed(pipeline, split, pipeline.columns.index)
        covariance = covariances(prepared.columns, split.shares)
        tails = contrast_test(pipeline, prepared, split, covariance.of_values, own_tests)
        yield split_tables(pipeline, prepared, split, covariance, tails, own_names)


def _warnings(pipeline: Pipeline, sides: Sides, *, n_markers: int) -> list[Notice]:
    warnings, split = list(sides.warnings), between(sides.inner, sides.members)
    design = design_of(narrowed(pipeline, split, np.empty(0, np.int64)), pipeline.options.testing)
    if design.residuals(split.shares).var() < _LITTLE_LEFT * split.shares.var():
        warnings.append(_CONFOUNDED)
    if None not in sides.references:
        return warnings + calibration_warnings(pipeline)
    if not pipeline.options.testing.cross_fit:
        return [*warnings, _NOT_CROSS_FITTED]
    return warnings if n_markers or _CONFOUNDED in warnings else [*warnings, _NO_MARKERS]
