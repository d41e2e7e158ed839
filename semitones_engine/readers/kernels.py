"""Loads or compiles the readers' kernels, so that no upload waits for that."""

import tempfile
from pathlib import Path

import numpy as np

from semitones_engine.readers.hdf5.guards import sizes_add_up
from semitones_engine.readers.ingestion import read
from semitones_engine.spec.read_options import ReadLimits

SMALLEST_FILES = {
    "matrix.mtx": "%%MatrixMarket matrix coordinate integer general\n1 1 1\n1 1 1\n",
    "counts.csv": "gene,cell_1,cell_2\ngene_1,1,0\ngene_2,0,2.5\n",
}


def warm_up() -> None:
    sizes_add_up(np.frombuffer(b"", np.int64))
    with tempfile.TemporaryDirectory() as folder:
        for name, text in SMALLEST_FILES.items():
            path = Path(folder, name)
            path.write_text(text)
            read(path, limits=ReadLimits(min_free_bytes=0))
