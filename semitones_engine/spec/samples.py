"""Which cell column says what sample, donor or slide a cell is from."""

from semitones_engine.spec.summary import DatasetSummary


def sample_column(summary: DatasetSummary, *, spatial: bool) -> str | None:
    """The column that `embedding.batch: auto` takes."""
    return None
