"""Stored folders must open in every later release. Add a layout for a new format; change none."""

import json
import struct
import subprocess
import sys

import pyarrow as pa
import pytest

from semitones_engine.spec.errors import DataError
from semitones_engine.storage import open_dataset
from tests.engine.readers.writers import dense, feature_column

MANIFEST_1 = """{"format": 1, "additions": ["mark"], "summary": {
    "n_cells": 3, "n_features": 2, "feature_types": {"Gene Expression": 2},
    "matrices": [{"name": "layers/counts", "values": "counts", "n_features": 2, "n_entries": 3,
                  "feature_types": {"Gene Expression": 2}}],
    "embeddings": [{"name": "spatial", "dimensions": 2, "spatial": true}],
    "cell_columns": [{"name": "in_tissue", "type": "boolean", "n_levels": 2,
                      "levels": ["false", "true"]},
                     {"name": "type", "type": "categorical", "n_levels": 1, "levels": ["B"]}],
    "warnings": [{"code": "off_tissue", "detail": "1 spots are not on the tissue."}]}}"""


def arrow_file(**columns):
    sink, table = pa.BufferOutputStream(), pa.table(columns)
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


@pytest.fixture
def format_1(tmp_path):
    files = {
        "dataset.json": MANIFEST_1.encode(),
        "cells-0.arrow": arrow_file(cell=["a", "b", "c"], in_tissue=[True, False, True]),
        "cells-1.arrow": arrow_file(type=pa.array(["B", None, "B"]).dictionary_encode()),
        "matrix-0.starts.i64": struct.pack("<3q", 0, 2, 3),
        "matrix-0.cells.i32": struct.pack("<3i", 0, 2, 1),
        "matrix-0.values.f32": struct.pack("<3f", 5, 6, 7),
        "matrix-0.features.arrow": arrow_file(
            feature=["g1", "g2"], feature_name=["A", "B"], feature_type=["Gene Expression"] * 2
        ),
        "embedding-0.f64": struct.pack("<6d", 1, 2, 3, 4, 5, 6),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    return tmp_path


def test_a_folder_of_format_1_opens(format_1):
    dataset = open_dataset(format_1)
    assert dense(dataset, "layers/counts").tolist() == [[5, 0], [0, 7], [6, 0]]
    assert feature_column(dataset, "feature_name", "layers/counts") == ["A", "B"]
    assert dataset.cells.to_pylist()[1] == {"cell": "b", "in_tissue": False, "type": None}
    assert dataset.embeddings["spatial"].tolist() == [[1, 2], [3, 4], [5, 6]]
    assert dataset.summary.embeddings[0].spatial
    assert dataset.summary.warnings[0].code == "off_tissue"


def test_a_newer_format_is_refused(format_1):
    (format_1 / "dataset.json").write_text(json.dumps({"format": 1000}))
    with pytest.raises(DataError, match="Upgrade"):
        open_dataset(format_1)


def test_opening_a_dataset_loads_no_numerics(format_1):
    script = (
        "import pathlib, sys, semitones_engine.storage as storage;"
        "storage.open_dataset(pathlib.Path(sys.argv[1]));"
        "print(sorted({'numba', 'scipy', 'pandas', 'anndata', 'h5py'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, format_1], text=True) == "[]\n"
