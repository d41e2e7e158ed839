"""One runner per kind of job."""

from collections.abc import Callable

from semitones_engine.spec.options import STAGES
from semitones_store.jobs import Outcome
from semitones_store.records import CELL_TABLE, EXPORT, INGEST
from semitones_worker.runners import analysis, applications, h5ad, layout, reading
from semitones_worker.runners.context import Context

RUNNERS: dict[str, Callable[[Context], Outcome]] = {
    INGEST: reading.read_upload,
    CELL_TABLE: reading.read_cell_table,
    **dict.fromkeys(STAGES, analysis.run),
    "annotation": applications.annotation,
    "feature_sets": applications.feature_sets,
    "coenrichment": applications.coenrichment,
    "layout": layout.run,
    EXPORT: h5ad.run,
}
