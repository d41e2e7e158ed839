"""The colouring that a request asks for."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa

from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import Options
from semitones_service.views import colouring, palette
from semitones_service.views.changes import change_colouring
from semitones_service.views.colouring import Colouring
from semitones_service.views.columns import column_in, groups_in, holds_numbers
from semitones_service.views.job_view import JobView
from semitones_service.views.scales import DETECTED

_DATASET = "dataset"


class ColumnQuery(Options):
    column: str | None = None
    """A cell column of the dataset, or of the job's `cells` table, such as `population` or an
    annotation's `label`."""
    of: str | None = None
    """Whose `column` is meant: `dataset`, or the id of any job on it."""


class ColourQuery(ColumnQuery):
    reference: str | None = None
    """Colour the cells by this reference's neighbourhood."""
    feature: str | None = None
    """Colour the cells by this feature, given by id or name."""
    change: Literal["abundance", "feature"] | None = None
    """In a `comparison` job, colour them by the change in abundance, or in that `feature`."""
    level: str | None = None
    """Whose change; by default the first level."""


def find_colouring(view: JobView, query: ColourQuery) -> Colouring:
    if sum(choice is not None for choice in (query.reference, query.column, query.feature)) > 1:
        raise OptionError("invalid_request", "Give one of `reference`, `column` and `feature`.")
    if query.change is not None:
        if (query.change == "feature") != (query.feature is not None):
            raise OptionError("invalid_request", "`change=feature`, and no other, takes `feature`.")
        return change_colouring(view, feature=query.feature, level=query.level)
    if query.feature is not None:
        return of_feature(view, query.feature)
    if query.column is not None:
        return of_column(view, query.column, query.of)
    if query.reference is not None:
        title = f"Neighbourhood {view.position_of(query.reference) + 1}"
        values = view.similarities(query.reference)
        return colouring.by_amount(title, values, "similarity to the reference", clip=False)
    return colouring.plain(view.cells.num_rows)


def of_feature(view: JobView, key: str) -> Colouring:
    found = view.feature(key)
    if found.unit != DETECTED:
        return colouring.by_amount(found.name, found.values, found.unit)
    codes = np.where(found.values > 0, 0, -1).astype(np.int32)
    return colouring.by_groups(
        found.name, [DETECTED], codes, missing="not detected", colours=[palette.AMOUNT[3]]
    )


def of_column(view: JobView, name: str, of: str | None = None) -> Colouring:
    job = _job_holding(view, name, of)
    cells = view.dataset.cells if job is None else job.cells
    column = column_in(cells, name)
    if holds_numbers(column):
        values = np.full(len(column), np.nan)
        values[view.analysed] = column.cast(pa.float64(), safe=False).to_numpy()[view.analysed]
        return colouring.by_numbers(name, values)
    if job is not None and name in ("population", "nearest_reference"):
        return _by_reference(job, name)
    missing = "no label" if job is not None and name == "label" else "no value"
    return colouring.by_groups(name, *groups_in(cells, name), missing=missing)


def _job_holding(view: JobView, column: str, of: str | None) -> JobView | None:
    if of is not None:
        return None if of == _DATASET else view.sibling(of)
    # Many files bring a `label` of their own, but an annotation is asked for the one it made.
    is_jobs = column == "label" or column not in view.dataset.cells.column_names
    return view if is_jobs and column in view.cells.column_names else None


def _by_reference(view: JobView, column: str) -> Colouring:
    """In the references' order and under their names, not their barcodes."""
    levels, codes = groups_in(view.cells, column)
    positions = np.array([view.position_of(level) for level in levels], np.int32)
    ranks = np.append(np.argsort(np.argsort(positions)), -1).astype(np.int32)
    titles = [view.titles[position] for position in np.sort(positions)]
    found = colouring.by_groups(
        column.replace("_", " ").capitalize(), titles, ranks[codes], missing="none"
    )
    return replace(found, references=[view.references[i] for i in np.sort(positions)])
