"""Which cell column says what sample, donor or slide a cell is from."""

import re

from semitones_engine.spec.summary import ColumnSummary, DatasetSummary

MOST_SAMPLES = 2000
_FEWEST_CELLS = 10
"""In the average sample. On plates, `sample` often names the well."""

_SAMPLES = (
    *("sample", "biosample", "specimen", "origident", "library", "channel", "batch"),
    *("donor", "patient", "subject", "individual", "participant", "mouse", "animal", "replicate"),
)
"""The finer units first: a donor may have given several samples."""
_SLIDES = ("slide", "section", "slice", "capturearea", "brainsection", "tissuesection")


def sample_column(summary: DatasetSummary, *, spatial: bool) -> str | None:
    """The column that `embedding.batch: auto` takes, unless the values then speak against it.

    `spatial` says that neighbourhoods come from positions in a tissue.
    """
    stems = [*_SAMPLES, *_SLIDES]
    if any(column.name == "instance_id" for column in summary.cell_columns):
        stems.append("region")  # SpatialData's word for a section; elsewhere it means anatomy
    found = [
        column
        for stem in stems
        for column in summary.cell_columns
        if _stem(column.name) == stem and _may_name_samples(column, summary.n_cells)
    ]
    if spatial:
        # Sections overlap in their positions, whether a slide holds several or a sample does.
        found.sort(key=lambda column: -(column.n_levels or 2))
    return found[0].name if found else None


def are_samples(n_groups: int, n_cells: int) -> bool:
    """Whether so many groups of cells can be a study's samples."""
    return 2 <= n_groups <= min(n_cells // _FEWEST_CELLS, MOST_SAMPLES)


def _may_name_samples(column: ColumnSummary, n_cells: int) -> bool:
    """The distinct values of a numeric column are not known until it is read."""
    return column.n_levels is None or are_samples(column.n_levels, n_cells)


def _stem(name: str) -> str:
    """`Sample_ID`, `sampleName` and `samples` are all `sample`."""
    letters = re.sub(r"[\W_]", "", name.casefold())
    return re.sub(r"(ids?|names?|label|key|number|uuid|s)$", "", letters)
