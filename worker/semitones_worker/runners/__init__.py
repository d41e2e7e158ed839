"""One runner per kind of job."""

from collections.abc import Callable

from semitones_engine.kinds.registry import KINDS
from semitones_store.jobs import Outcome
from semitones_store.records import CELL_TABLE, EXPORT, INGEST
from semitones_worker.runners import analysis, h5ad, reading
from semitones_worker.runners.context import Context

RUNNERS: dict[str, Callable[[Context], Outcome]] = {
    INGEST: reading.read_dataset,
    CELL_TABLE: reading.read_cell_table,
    **dict.fromkeys(KINDS, analysis.run),
    EXPORT: h5ad.run,
}
