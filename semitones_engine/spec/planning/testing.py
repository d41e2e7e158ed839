"""The covariates of the test."""

from semitones_engine.spec.options import TestingOptions
from semitones_engine.spec.planning.checks import find, require_grouping, unfit
from semitones_engine.spec.summary import DatasetSummary


def plan_testing(
    options: TestingOptions, batch: str | None, summary: DatasetSummary
) -> TestingOptions:
    if options.null == "pooled":
        if options.covariates:
            raise unfit("The pooled test takes no covariates; use the calibrated one.")
        return options
    for column in options.covariates:
        if find(column, summary.cell_columns, "cell column").type != "numeric":
            require_grouping(column, summary)
    # A batch's own features would pass as markers of the neighbourhoods that lean towards it.
    covariates = [*options.covariates, *([batch] if batch else [])]
    return options.model_copy(update={"covariates": list(dict.fromkeys(covariates))})
