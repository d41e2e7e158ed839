"""What a person should know of a comparison that ran."""

from collections import Counter

import numpy as np

from semitones_engine.kinds.comparison.study import Study
from semitones_engine.spec.resolved import COMPUTED, ResolvedOptions
from semitones_engine.spec.summary import Notice

_REASONS = {
    "too_few_samples": "too few samples of a condition have `min_sample_cells` there",
    "confounded": "in the samples there, the condition is confounded with `adjust_for`",
    "no_residual": "the samples there are too few for all of `adjust_for`",
    "too_few_counts": "too few features have enough counts",
}


def choices(study: Study, sample: str, options: ResolvedOptions) -> list[Notice]:
    sizes = zip(np.bincount(study.level), study.levels, strict=True)
    baseline, *others = (f"{n} of {name!r}" for n, name in sizes)
    detail = f"Compared the samples in {sample!r}: {', '.join(others)} against {baseline}."
    notices = [Notice(code="replicates", detail=detail)]
    embedding = options.embedding
    if embedding.source == COMPUTED and not (embedding.batch or embedding.split_by):
        detail = (
            "The samples were not integrated, so cells whose features changed may show as one "
            "neighbourhood's loss and another's gain. Set `embedding.batch` to `auto`."
        )
        notices.append(Notice(code="not_integrated", detail=detail))
    return notices


def untested(reasons: list[str | None]) -> list[Notice]:
    return [
        Notice(
            code="references_not_tested",
            detail=f"Features were not tested at {n} of {len(reasons)} references: "
            f"{_REASONS[reason]}. Their abundance was.",
        )
        for reason, n in Counter(filter(None, reasons)).items()
    ]
