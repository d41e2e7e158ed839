"""What a comparison adjusts for, and whether the condition can be told from it. Light to import."""

from dataclasses import dataclass, replace

import numpy as np

from semitones_engine.kinds.comparison.design import Design, Term, design_of
from semitones_engine.kinds.comparison.labels import Labels, listed
from semitones_engine.spec.arrays import Int64s
from semitones_engine.spec.errors import LimitError, OptionError
from semitones_engine.spec.summary import Notice

MAX_GROUPS = 200
_ALONE = 0.1
"""The share of samples that may have a whole number to themselves, if it is to name a group."""


@dataclass(frozen=True)
class Terms:
    terms: list[Term]
    design: Design
    """Of the whole study."""
    warnings: list[Notice]


def terms_of(
    columns: list[Labels],
    pairing: Labels | None,
    sample: Int64s,
    names: list[str],
    level: Int64s,
    condition: str,
) -> Terms:
    """`sample` is each cell's, or -1; `names` and `level` are each sample's."""
    everyone = np.ones(len(level), np.bool_)
    terms, warnings = [], []
    if pairing is not None:
        pairs = _per_sample(pairing, sample, names).astype(np.float64)
        terms.append(Term(pairing.column, pairs, grouping=True))
        detail = f"Values of {pairing.column!r} hold several conditions, so they were paired by it."
        warnings.append(Notice(code="paired", detail=detail))
    for labels in columns:
        if pairing is not None and labels.column == pairing.column:
            continue
        term = _term(labels, _per_sample(labels, sample, names), level)
        terms.append(term)
        if labels.numeric:
            reading = "names of groups" if term.grouping else "an amount with a linear effect"
            detail = f"The numbers in {term.name!r} were taken as {reading}."
            warnings.append(Notice(code="numeric_term", detail=detail))

    _require_few_columns(terms)
    design = design_of(level, terms, everyone)
    if not isinstance(design, Design):
        raise _refusal(design.reason, terms, level, condition)
    if alone := [names[i] for i in np.setdiff1d(np.arange(len(level)), design.samples)]:
        detail = f"No other sample is of the same group as {listed(alone)}, which went unused."
        warnings.append(Notice(code="samples_not_compared", detail=detail))
    return Terms(terms, design, warnings)


def _per_sample(labels: Labels, sample: Int64s, names: list[str]) -> Int64s:
    of_cell, codes = sample[sample >= 0], labels.codes[sample >= 0]
    found = np.zeros(len(names), np.int64)
    found[of_cell] = codes
    if len(varying := np.unique(of_cell[found[of_cell] != codes])):
        raise OptionError(
            "term_varies_in_sample",
            f"`adjust_for` takes columns with one value per sample, and {labels.column!r} varies "
            f"within {listed([names[i] for i in varying])}. Leave it out or, if it names the "
            "replicates, give it as `sample`.",
        )
    return found


def _term(labels: Labels, codes: Int64s, level: Int64s) -> Term:
    if not labels.numeric:
        return Term(labels.column, codes.astype(np.float64), grouping=True)
    values = np.array([float(labels.names[code]) for code in codes])
    groups = Term(labels.column, values, grouping=True)
    # Donors and batches are often numbered. Ages are whole numbers too, but are seldom all shared.
    alone = np.count_nonzero(np.bincount(codes) == 1)
    numbered = (values % 1 == 0).all() and alone <= max(1, _ALONE * len(values))
    if numbered and _separable(level, [groups]):
        return groups
    return replace(groups, grouping=False)


def _require_few_columns(terms: list[Term]) -> None:
    """The term with the most groups costs little; the others' cost grows with their square."""
    groups = sorted(len(np.unique(term.values)) for term in terms if term.grouping)
    if sum(groups[:-1]) > MAX_GROUPS:
        raise LimitError(
            "too_many_terms",
            f"Beside its largest, the columns in `adjust_for` have {sum(groups[:-1]):,} groups; "
            f"the limit is {MAX_GROUPS}. Adjust for less.",
        )


def _separable(level: Int64s, terms: list[Term]) -> bool:
    return isinstance(design_of(level, terms, np.ones(len(level), np.bool_)), Design)


def _refusal(reason: str, terms: list[Term], level: Int64s, condition: str) -> OptionError:
    at_fault = [term for term in terms if not _separable(level, [term])] or terms
    names = listed([term.name for term in at_fault])
    if reason == "no_residual" or (reason == "confounded" and len(terms) >= len(level) - 1):
        return OptionError(
            "too_few_replicates",
            f"Adjusting for {names} uses up all {len(level)} samples, so none is left to show how "
            "much replicates vary. Adjust for less.",
        )
    return OptionError(
        "confounded",
        f"{condition!r} is confounded with {names}: too few samples differ in the condition while "
        "they are alike in that, so the two effects cannot be told apart. Leave it out of "
        "`adjust_for`. If it names donors that each gave several samples of one condition, give it "
        "as `sample`.",
    )
