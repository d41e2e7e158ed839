"""The tables with a row per feature and reference: `scores` and `markers`."""

import numpy as np
import pyarrow as pa

from semitones_engine.runtime.parallel import large_array, run_blocks
from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_engine.spec.options import TestingOptions
from semitones_engine.spec.summary import ValueKind
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.scoring import Covariances, Membership, log2_fold_change
from semitones_engine.stages.significance.correction import p_values, q_values, significant
from semitones_engine.stages.significance.tails import Tails
from semitones_engine.tables.encoding import named


def ranking(scores: Float32s) -> Int32s:
    """References x features: each reference's features from the highest score down.

    Ties keep the features' order. Sorting score and feature packed in one integer is several times
    quicker than a stable argsort.
    """
    order = np.empty(scores.shape, np.int32)

    def sort(reference: int, _: int) -> None:
        bits = (0 - scores[reference]).view(np.int32).astype(np.int64)
        ascending = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
        order[reference] = np.sort(ascending << 32 | np.arange(len(bits))) & 0xFFFFFFFF

    run_blocks(sort, len(scores), block=1)
    return order


def scores_table(
    features: pa.Table,
    references: pa.Array,
    scores: Float32s,
    order: Int32s,
    test: tuple[Tails, TestingOptions] | None = None,
) -> pa.Table:
    """Reference by reference in `order`. `features` names the columns of `scores`."""
    kinds: dict[str, type[np.generic]] = {"score": np.float32, "rank": np.int32}
    if test:
        kinds |= {"z": np.float32, "p_value": np.float64, "neg_log10_p": np.float32}
        kinds |= {"q_value": np.float64, "significant": np.bool_}
    out = {name: large_array(scores.size, kind) for name, kind in kinds.items()}
    n_references, n_features = scores.shape

    def fill(reference: int, _: int) -> None:
        best_first = order[reference].astype(np.intp)
        row = {"score": scores[reference][best_first], "rank": np.arange(1, n_features + 1)}
        if test:
            tails, options = test
            z, neg_log10_p = (
                tails.z[reference][best_first],
                tails.neg_log10_p[reference][best_first],
            )
            p = p_values(neg_log10_p)
            q = q_values(p, options.correction)
            passed = significant(q, np.abs(z), options)
            row |= {"z": z, "p_value": p, "neg_log10_p": neg_log10_p}
            row |= {"q_value": q, "significant": passed}
        for name, values in row.items():
            out[name].reshape(scores.shape)[reference] = values

    run_blocks(fill, n_references, block=1)
    reference_codes = np.repeat(np.arange(n_references, dtype=np.int32), n_features)
    names = {
        "feature": named(order.ravel(), features["feature"]),
        "feature_name": named(order.ravel(), features["feature_name"]),
        "reference": named(reference_codes, references),
    }
    return pa.table(names | out)


def markers_table(
    scores: pa.Table,
    order: Int32s,
    columns: Columns,
    values: ValueKind,
    membership: Membership,
    covariances: Covariances,
) -> pa.Table:
    """The significant rows of a tested `scores_table`, with the plainer measures of a marker."""
    is_marker = np.asarray(scores["significant"]).reshape(order.shape)
    detection = columns.detected / columns.n_cells

    def describe(reference: int, _: int) -> Float32s:
        features = order[reference][is_marker[reference]]
        means = membership.means(
            reference, columns.mean[features], covariances.of_values[reference, features]
        )
        fractions = np.clip(
            membership.means(
                reference, detection[features], covariances.of_detection[reference, features]
            ),
            0,
            1,
        )
        if values == "scaled":
            # Scaling has hidden which cells detected a feature.
            fractions[:] = np.nan
        return np.array([*fractions, log2_fold_change(*means, values)], np.float32)

    measures = np.hstack(run_blocks(describe, len(order), block=1))
    markers = scores.filter(scores["significant"])
    is_negative = (np.asarray(markers["z"]) < 0).astype(np.int32)
    markers = markers.append_column(
        "direction", named(is_negative, pa.array(["positive", "negative"]))
    )
    for name, measure in zip(
        ("fraction_in", "fraction_out", "log2_fold_change"), measures, strict=True
    ):
        markers = markers.append_column(name, pa.array(measure, from_pandas=True))
    return markers
