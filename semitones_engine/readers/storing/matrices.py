"""Stores one matrix, and tells what its numbers are."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers import annotations
from semitones_engine.readers.budget import Budget
from semitones_engine.readers.features import feature_table, tell_of_features
from semitones_engine.readers.inspection.faults import find_fault
from semitones_engine.readers.inspection.labels import NOT_GENES
from semitones_engine.readers.inspection.logarithms import NATURAL, Scale
from semitones_engine.readers.inspection.survey import STEP, Survey, survey
from semitones_engine.readers.inspection.values import Values, judge
from semitones_engine.readers.source import Notices, SourceMatrix
from semitones_engine.readers.storing.transposition import write_entries
from semitones_engine.spec.matrices import SMOOTHED, smoothed_values
from semitones_engine.spec.read_options import ReadOptions
from semitones_engine.spec.summary import GENES, MatrixSummary, ValueKind
from semitones_engine.storage import folder as storage

MAX_JUDGED_TYPES = 12


@dataclass(frozen=True)
class StoredMatrix:
    summary: MatrixSummary
    survey: Survey
    """Of the feature type that jobs take by default."""
    notices: Notices
    """What is worth telling only of the matrix that jobs take by default."""


def store_matrix(
    name: str,
    matrix: SourceMatrix,
    cells: pa.Array,
    files: storage.MatrixFiles,
    *,
    options: ReadOptions,
    budget: Budget,
    notices: Notices,
    on_progress: Callable[[float], None],
) -> StoredMatrix | None:
    """None if it holds nothing but zeros."""
    shape = (len(cells), len(matrix.features.ids))
    budget.check_shape(*shape)
    features = feature_table(matrix.features, genome=options.genome, notices=notices)
    entries = matrix.entries if min(shape) else ()
    write_entries(entries, files, shape=shape, budget=budget, on_progress=on_progress)
    stored = storage.map_entries(files, n_cells=len(cells))
    if not len(stored.values):
        annotations.leave_out(name, "all its values are zero", notices)
        for path in (files.starts, files.cells, files.values):
            path.unlink()
        return None
    storage.write_table(files.features, features)

    counted = features["feature_type"].value_counts().to_pylist()
    types = {row["values"]: row["counts"] for row in counted}
    main_type, *other_types = sorted(types, key=lambda t: (t != GENES, t in NOT_GENES, -types[t]))

    def survey_of(feature_type: str) -> Survey:
        of_type = np.asarray(pc.equal(features["feature_type"], feature_type))
        return survey(stored, np.flatnonzero(of_type))

    own = Notices()
    tell_of_features(name, features, own)
    found = survey_of(main_type)
    values = _as_stated(judged := judge(found, found.detected), options)
    fault = smoothed_values(name) if judged.smoothed else None
    if fault is None and options.values == "auto":
        fault = find_fault(name, found, cells, features["feature_name"])
    if fault and fault.code != SMOOTHED:
        values = Values(values.kind)  # No one scale fits, so nothing is converted.
    _tell(name, found, values, own, guessed=options.values == "auto" and fault is None)
    if _make_natural(files, found, values):
        notices.add(
            "logarithm_converted",
            f"The values of {name!r} were {values.scale}. They are stored as natural logarithms, "
            "taken once, so that fold changes are right.",
        )

    n_not_finite = found.count("n_not_finite")
    other_values: dict[str, ValueKind] = {}
    for feature_type in other_types[:MAX_JUDGED_TYPES]:
        other = survey_of(feature_type)
        n_not_finite += other.count("n_not_finite")
        its = judge(other, other.detected)
        # Controls are too sparse to judge, and were treated as the genes were.
        if feature_type in NOT_GENES or its.kind == "binary" or its == Values(judged.kind):
            its = values
        _make_natural(files, other, its)
        if its.kind not in (values.kind, judged.kind):
            other_values[feature_type] = its.kind
    if n_not_finite:
        own.add(
            "not_finite",
            f"{name!r} has {n_not_finite:,} values that are NaN or infinite. The features that "
            "hold them are not scored.",
        )
    summary = MatrixSummary(
        name=name,
        values=values.kind,
        other_values=other_values,
        fault=fault,
        n_features=len(features),
        n_entries=len(stored.values),
        feature_types=types,
    )
    return StoredMatrix(summary, found, own)


def _as_stated(judged: Values, options: ReadOptions) -> Values:
    if options.log_base is not None:
        return Values("logged", Scale((options.log_base,)))
    return judged if options.values in ("auto", judged.kind) else Values(options.values)


def _make_natural(files: storage.MatrixFiles, found: Survey, values: Values) -> bool:
    """Rewrite other logarithms in place; everything after the readers takes them as natural."""
    if values.kind != "logged" or values.scale in (None, NATURAL) or not values.scale.bases:
        return False
    *outer, base = values.scale.bases
    stored, indptr = np.memmap(files.values, np.float32, "r+"), found.matrix.indptr
    for run in np.split(found.features, np.flatnonzero(np.diff(found.features) > 1) + 1):
        span = stored[indptr[run[0]] : indptr[run[-1] + 1]]
        for start in range(0, len(span), STEP):
            part = span[start : start + STEP]
            once = Scale(tuple(outer)).undo(part.astype(np.float64)) * math.log(base)
            # A stored value is never zero.
            part[:] = np.where(np.abs(once) < np.finfo(np.float32).tiny, part, once)
    stored.flush()
    return True


def _tell(name: str, found: Survey, values: Values, notices: Notices, *, guessed: bool) -> None:
    if values.logged_again:
        notices.add(
            "logged_twice",
            f"The values of {name!r} were logged, normalised and logged again. Fold changes from "
            "them are too small; send the counts.",
        )
    elif guessed and found.count("n_fractional") and values.kind != "scaled":
        unknown_base = values.kind == "logged" and values.scale is None
        notices.add(
            "values_assumed",
            f"The values of {name!r} are not whole numbers and were taken as `{values.kind}`"
            f"{', to base e' * unknown_base}. If that is wrong, read the files with "
            f"`values`{' or `log_base`' * unknown_base}.",
        )
    if n_empty := int((~found.detected).sum()):
        notices.add(
            "empty_cells", f"{n_empty:,} cells are empty in {name!r}, and jobs leave them out."
        )
