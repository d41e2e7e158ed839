"""Loads or compiles the readers' kernels, so that no upload waits for that."""

import tempfile
from pathlib import Path

from semitones_engine.readers.ingestion import read
from semitones_engine.spec.read_options import ReadLimits

SMALLEST_FILES = {
    "matrix.mtx": "%%MatrixMarket matrix coordinate integer general\n1 1 1\n1 1 1\n",
    "counts.csv": "gene,cell_1,cell_2\ngene_1,1,0\ngene_2,0,2.5\n",
}


def warm_up() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in SMALLEST_FILES.items():
            path = Path(folder, name)
            path.write_text(text)
            read(path, limits=ReadLimits(min_free_bytes=0))
