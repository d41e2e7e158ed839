"""A study's replicates and what is known of each, from its cell columns. Light to import."""

import re
from dataclasses import dataclass

import numpy as np

from semitones_engine.kinds.comparison.design import MIN_REPLICATES
from semitones_engine.kinds.comparison.labels import Labels, as_label, listed
from semitones_engine.kinds.comparison.options import ComparisonOptions
from semitones_engine.kinds.comparison.terms import Terms, terms_of
from semitones_engine.spec.arrays import Bools, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.planning import require_groups
from semitones_engine.spec.summary import Notice
from semitones_engine.storage.dataset import Dataset

MAX_CONDITIONS = 20
_FEWEST_CELLS = 10
"""Fewer cells of a second condition in a sample are strays, not one side of a pair."""
_CONTROL = re.compile(
    r"c(on)?tro?l|wt|wild.?type|healthy|normal|baseline|un(treated|stim(ulated)?|infected)"
    r"|vehicle|dmso|pbs|mock|sham|placebo|pre|before|false|no|0",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Study:
    """A sample here is one value of the sample column under one condition."""

    sample: Int64s
    """For each cell of the dataset, or -1 if it takes no part."""
    names: list[str]
    level: Int64s
    """Each sample's position in `levels`."""
    levels: list[str]
    """The baseline first."""
    split: bool
    """Whether values of the sample column hold several conditions."""
    model: Terms
    warnings: list[Notice]


def study_of(own: ComparisonOptions, dataset: Dataset, cells: Bools) -> Study:
    """The study among `cells`, or an error that says why it cannot be compared."""
    assert own.condition is not None
    condition, sample = Labels.of(own.condition, dataset), Labels.of(own.sample, dataset)
    others = [Labels.of(name, dataset) for name in dict.fromkeys(own.adjust_for)]
    cells, warnings = _complete(cells, [condition, sample, *others])
    require_groups(len(sample.present(cells)), f"The sample column {sample.column!r}")
    baseline = _baseline(own.baseline, condition, cells)
    split = _is_split(sample, condition, cells)
    levels, unreplicated = _replicated_levels(baseline, sample, condition, cells)
    cells = cells & np.isin(condition.codes, levels)

    position = np.zeros(len(condition.names), np.int64)
    position[levels] = np.arange(len(levels))
    keys = sample.codes[cells] * len(levels) + position[condition.codes[cells]]
    distinct, inverse = np.unique(keys, return_inverse=True)
    of_cell = np.full(len(cells), -1)
    of_cell[cells] = inverse
    source, level = np.divmod(distinct, len(levels))
    names = [sample.names[code] for code in source]
    level_names = [condition.names[code] for code in levels]
    model = terms_of(others, sample if split else None, of_cell, names, level, condition.column)
    warnings += unreplicated + model.warnings
    if lacking := sorted(set(range(1, len(levels))) - set(model.design.levels)):
        detail = (
            f"{listed([level_names[one] for one in lacking])} cannot be told apart from the terms "
            "that are adjusted for, and was not tested."
        )
        warnings.append(Notice(code="level_not_tested", detail=detail))
    return Study(of_cell, names, level, level_names, split, model, warnings)


def _complete(cells: Bools, columns: list[Labels]) -> tuple[Bools, list[Notice]]:
    warnings = []
    for labels in columns:
        lacking = cells & (labels.codes < 0)
        if (lacking == cells).all():
            raise OptionError(
                "invalid_option", f"No cell to be compared has a value in {labels.column!r}."
            )
        if n := np.count_nonzero(lacking):
            detail = f"Left {n:,} cells with no value in {labels.column!r} out of the comparison."
            warnings.append(Notice(code="cells_not_compared", detail=detail))
        cells = cells & ~lacking
    return cells, warnings


def _baseline(asked: bool | float | str, condition: Labels, cells: Bools) -> int:
    present = condition.present(cells)
    if not 2 <= len(present) <= MAX_CONDITIONS:
        raise OptionError(
            "invalid_option",
            f"`condition` needs 2 to {MAX_CONDITIONS} values, and {condition.column!r} has "
            f"{len(present):,} among the cells to be compared: {condition.listed(present)}. Name "
            "the column of the treatment or group, and check `subset.where`.",
        )
    names = {condition.names[code]: int(code) for code in present}
    wanted = as_label(asked)
    if wanted in names:
        return names[wanted]
    if asked == "auto":
        found = [name for name in names if _CONTROL.fullmatch(name)]
    else:
        # Python and R write True and TRUE.
        found = [name for name in names if name.casefold() == wanted.casefold()]
    if len(found) != 1:
        fault = "Give `baseline`" if asked == "auto" else f"`baseline` cannot be {wanted!r}"
        raise OptionError(
            "unknown_baseline",
            f"{fault}: it is the value of {condition.column!r} that the others are set against, "
            f"one of {', '.join(map(repr, names))}.",
        )
    return names[found[0]]


def _cell_numbers(sample: Labels, condition: Labels, cells: Bools) -> Int64s:
    """The samples that are present x the conditions that are."""
    rows, columns = (np.unique(x.codes[cells], return_inverse=True)[1] for x in (sample, condition))
    shape = (rows.max() + 1, columns.max() + 1)
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def _is_split(sample: Labels, condition: Labels, cells: Bools) -> bool:
    numbers = _cell_numbers(sample, condition, cells)
    mixed = np.count_nonzero(numbers, axis=1) > 1
    paired = np.count_nonzero(numbers >= _FEWEST_CELLS, axis=1) > 1
    if mixed.any() and 2 * paired.sum() < len(paired):
        raise OptionError(
            "condition_varies_in_sample",
            f"{condition.column!r} varies within {mixed.sum()} of the {len(mixed)} samples in "
            f"{sample.column!r}: {sample.listed(sample.present(cells)[mixed])}. A sample has one "
            "condition, unless at least half of them hold several, which makes the study paired. "
            "Correct these cells' labels, or name another column in `sample`.",
        )
    return bool(mixed.any())


def _replicated_levels(
    baseline: int, sample: Labels, condition: Labels, cells: Bools
) -> tuple[list[int], list[Notice]]:
    """The baseline and then the other conditions that have replicates."""
    present = condition.present(cells)
    enough = np.count_nonzero(_cell_numbers(sample, condition, cells), axis=0) >= MIN_REPLICATES
    others = [int(code) for code in present[enough] if code != baseline]
    single = f"{sample.column!r} gives only one sample of {condition.listed(present[~enough])}"
    if baseline not in present[enough] or not others:
        raise OptionError(
            "too_few_replicates",
            f"{single}, and each condition needs {MIN_REPLICATES} or more. Cells of one sample are "
            "not replicates: they cannot tell a condition from the differences between any two "
            "samples. If another column names donors or replicates, give it as `sample`.",
        )
    left_out = Notice(code="level_not_tested", detail=f"{single}, which was left out.")
    return [baseline, *others], [] if enough.all() else [left_out]
