from dataclasses import replace

import numpy as np

from semitones_engine.kinds.comparison.labels import Labels
from semitones_engine.kinds.comparison.options import MOST_BYTES_OF_SUMS, ComparisonOptions
from semitones_engine.kinds.comparison.study import MAX_CONDITIONS, study_of
from semitones_engine.kinds.estimates import Estimate, estimate, matrix_of, scored_rows
from semitones_engine.kinds.kind import JobKind
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import STAGES, AnalysisOptions, EmbeddingOptions
from semitones_engine.spec.planning import Shape, is_spatial, plan
from semitones_engine.spec.resolved import COMPUTED, ResolvedOptions
from semitones_engine.spec.samples import sample_column
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage.dataset import Dataset
from semitones_engine.storage.lookup import cells_where

_COUNTED = ("counts", "binary")
_NUMBERED_LEVELS = 4
"""Assumed of a numeric column, whose summary does not count its values."""


def _settle(
    own: ComparisonOptions, options: AnalysisOptions, dataset: Dataset
) -> tuple[ComparisonOptions, AnalysisOptions]:
    """Finds the samples, and sees to it that each neighbourhood can hold every condition."""
    summary = dataset.summary
    columns = ", ".join(repr(column.name) for column in summary.cell_columns[:30]) or "none"
    if own.condition is None:
        raise OptionError(
            "invalid_option",
            f"Give `condition`, the cell column of the treatment or group. There are: {columns}.",
        )
    embedding = plan(options, summary, Shape.of(summary)).embedding
    usual = sample_column(summary, spatial=is_spatial(embedding, summary))
    found = (name for name in (embedding.batch, usual) if name not in (None, own.condition))
    sample = next(found, None) if own.sample == "auto" else own.sample
    if sample is None or sample == own.condition:
        raise OptionError(
            "too_few_replicates",
            f"Give `sample`, a cell column other than {own.condition!r} that names the donors or "
            f"replicates; cells of one sample are not replicates. There are: {columns}.",
        )
    if own.condition in own.adjust_for:
        raise OptionError(
            "confounded", f"Take the condition {own.condition!r} out of `adjust_for`."
        )
    integrated = _integration(options.embedding, embedding, sample, own.condition, dataset)
    own = own.model_copy(update={"sample": sample})
    return own, options.model_copy(update={"embedding": integrated})


def _integration(
    asked: EmbeddingOptions,
    planned: EmbeddingOptions,
    sample: str,
    condition: str,
    dataset: Dataset,
) -> EmbeddingOptions:
    """With the batch named, a strong treatment cannot pass for a difference of populations."""

    def leaves_conditions_apart(batch: str) -> bool:
        return planned.source == COMPUTED and not _is_within(batch, condition, dataset)

    batch = planned.batch
    if asked.batch == "auto" and (batch is None or leaves_conditions_apart(batch)):
        batch = sample
    split_by = condition if batch and leaves_conditions_apart(batch) else planned.split_by
    return asked.model_copy(update={"batch": batch, "split_by": split_by})


def _is_within(column: str, condition: str, dataset: Dataset) -> bool:
    """Whether each value of `column` has one condition."""
    inner, outer = Labels.of(column, dataset), Labels.of(condition, dataset)
    known = (inner.codes >= 0) & (outer.codes >= 0)
    pairs = inner.codes[known] * len(outer.names) + outer.codes[known]
    return len(np.unique(pairs)) == len(inner.present(known))


def _check(own: ComparisonOptions, options: ResolvedOptions, dataset: Dataset) -> None:
    matrix = matrix_of(options, dataset.summary)
    if matrix.values not in _COUNTED:
        counted = [m.name for m in dataset.summary.matrices if m.values in _COUNTED]
        remedy = f"Set `matrix.source` to {counted[0]!r}." if counted else "Upload the raw counts."
        raise OptionError(
            "not_counts",
            f"A comparison adds up each sample's counts, and {matrix.name!r} holds {matrix.values} "
            f"values. {remedy}",
        )
    study_of(own, dataset, cells_where(options.subset.where, dataset))


def _estimate(
    own: ComparisonOptions, options: ResolvedOptions, summary: DatasetSummary
) -> Estimate:
    n_levels = {column.name: column.n_levels for column in summary.cell_columns}
    n_conditions = min(n_levels[str(own.condition)] or _NUMBERED_LEVELS, MAX_CONDITIONS)
    rows = scored_rows(options, summary)
    # `scores`, and `changes` for each level but the baseline.
    found = estimate(options, summary, n_rows=n_conditions * rows)
    n_sums = rows * n_conditions * (n_levels.get(own.sample) or summary.n_cells)
    return replace(found, memory_bytes=found.memory_bytes + min(8 * n_sums, MOST_BYTES_OF_SUMS))


COMPARISON = JobKind(
    name="comparison",
    title="Comparison",
    options=ComparisonOptions,
    run="semitones_engine.kinds.comparison.run:run",
    stages=(*STAGES, "tables", "comparison"),
    estimate=_estimate,
    settle=_settle,
    check=_check,
    example={"condition": "treatment", "baseline": "ctrl", "adjust_for": ["donor"]},
)
