"""From the files that people have to a stored dataset.

    upload -> files -> the chosen matrix -> its reader -> Source -> dataset folder

Each format's reader only says what the file holds, as a `Source`. Everything that makes datasets
alike (unique names, column types, sorted entries, the summary) is done once, after that.
"""

from semitones_engine.readers.cell_tables.adding import stage_cell_table
from semitones_engine.readers.ingestion import from_anndata, ingest, ingest_datasets, join, read
from semitones_engine.readers.kernels import warm_up

__all__ = [
    "from_anndata",
    "ingest",
    "ingest_datasets",
    "join",
    "read",
    "stage_cell_table",
    "warm_up",
]
