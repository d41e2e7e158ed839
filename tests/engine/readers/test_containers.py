"""zarr stores, MuData and loom; and that no format changes what is stored."""

import gzip
import json
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semitones_engine import find_markers
from tests.engine.readers import writers
from tests.engine.readers.tissue import CLEAN, LOGGED, markers, twin
from tests.engine.readers.writers import (
    annotated,
    dense,
    feature_column,
    h5mu,
    load,
    loom,
    refusal,
    zarr_files,
    zipped,
)

SAMPLE = writers.made_up()
RICH = annotated(
    SAMPLE,
    obs={"type": pd.Categorical([*"ab"] * 6), "n": pd.array([1, None] * 6), "name": SAMPLE.cells},
    obsm={"spatial": np.arange(24.0).reshape(12, 2)},
    layers={"dense": SAMPLE.counts + 1},
)
STORES = {version: zarr_files(RICH, version) for version in (2, 3)}
READ_UNDER_A_CAP = """
import json, os, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from pathlib import Path
from semitones_engine.readers import ingest
from semitones_engine.spec.errors import SemitonesError
from semitones_engine.spec.read_options import ReadLimits, ReadOptions
codes = []
for path in map(Path, sys.argv[1:]):
    try:
        limits = ReadLimits(max_cells=10**5, max_features=10**5)
        ingest({"upload": path}, path.with_suffix(".out"), options=ReadOptions(), limits=limits)
    except SemitonesError as error:
        codes.append([error.code, os.listdir(path.with_suffix(".out"))])
print(json.dumps(codes))
"""


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(n_cells=st.integers(2, 30), n_features=st.integers(4, 30), seed=st.integers(0, 2**16))
def test_every_format_gives_the_same_stored_dataset(tmp_path_factory, n_cells, n_features, seed):
    sample = writers.made_up(n_cells, n_features, seed)
    sample = replace(sample, symbols=sample.ids, counts=sample.counts**5)
    adata = annotated(sample)
    forms = [
        writers.h5ad(adata),
        zipped(zarr_files(adata, 2 + seed % 2)),
        h5mu({"rna": adata}),
        loom(sample),
        writers.cell_ranger(sample),
        writers.table(sample),
        writers.table(sample, cells_as_rows=True),
    ]
    stored = []
    for files in forms:
        folder = writers.stored(files, tmp_path_factory.mktemp("form"))
        summary = json.loads((folder / "dataset.json").read_bytes())["summary"] | {"warnings": []}
        arrays = {path.name: path.read_bytes() for path in folder.glob("*-0.*32")}
        dataset = writers.open_dataset(folder)
        tables = [dataset.cells.to_pydict(), dataset.matrices["X"].features.to_pydict()]
        np.testing.assert_array_equal(dense(dataset), sample.counts)
        stored.append((summary, arrays, tables))
    assert stored == [stored[0]] * len(forms)


@pytest.mark.parametrize(
    ("version", "pack"),
    [
        (2, zipped),
        (3, zipped),
        (2, lambda files: writers.tar({f"data.zarr/{name}": files[name] for name in files})),
        (3, dict),
    ],
    ids=["2 zipped", "3 zipped", "2 in a tar", "3 loose"],
)
def test_a_zarr_store_is_read_like_its_h5ad(version, pack):
    dataset, expected = load(pack(STORES[version])), load(writers.h5ad(RICH))
    assert dataset.summary == expected.summary
    assert dataset.cells.equals(expected.cells)
    np.testing.assert_array_equal(dense(dataset, "layers/dense"), SAMPLE.counts + 1)
    np.testing.assert_array_equal(dataset.embeddings["spatial"], RICH.obsm["spatial"])


def edited(version, arrays, **fields):
    files = dict(STORES[version])
    for array in arrays:
        name = f"{array}/{'.zarray' if version == 2 else 'zarr.json'}"
        files[name] = json.dumps(json.loads(files[name]) | fields).encode()
    return zipped(files)


def test_a_pickle_codec_is_refused_wherever_it_is_named():
    pickle = {"name": "numcodecs.pickle"}
    sharded = {"name": "sharding_indexed", "configuration": {"codecs": [pickle]}}
    for store in (
        edited(2, ["obs/name"], filters=[{"id": "pickle"}]),
        edited(2, ["X/data"], compressor={"id": "pickle"}),
        edited(3, ["obs/name"], codecs=[pickle]),
        edited(3, ["obs/name"], codecs=[sharded]),
    ):
        assert refusal(store).code == "unsafe_codec"


def test_a_store_that_lacks_a_chunk_of_values_is_not_read_as_zeros():
    files = {name: data for name, data in STORES[2].items() if name != "X/data/0"}
    assert "0 of its 1 chunks" in refusal(files).detail


def test_modalities_become_feature_types_each_with_its_own_kind_of_values():
    antibodies = writers.Sample(
        CLEAN.counts[:9:-1, :20] + 5, CLEAN.cells[:9:-1], [*"ABCDEFGHIJKLMNOPQRST"], [""] * 20
    )
    genes = annotated(CLEAN, LOGGED, obs={"depth": CLEAN.counts.sum(axis=1)})
    dataset = load(h5mu({"rna": genes, "prot": annotated(antibodies, obs={"n": range(140)})}))
    assert dataset.summary.feature_types == {"Gene Expression": 300, "Antibody Capture": 20}
    np.testing.assert_array_equal(dense(dataset)[:9:-1, 300:], antibodies.counts)
    assert dataset.cells["prot:n"].to_pylist() == [None] * 10 + [*range(140)][::-1]
    assert markers(dataset) == twin("logged")
    job = find_markers(dataset, until="embedding", matrix={"feature_type": "Antibody Capture"})
    assert job.resolved.matrix.transform == "lognorm"


def test_a_modalitys_counts_are_preferred_to_its_scaled_values():
    genes = annotated(SAMPLE, SAMPLE.counts - 1.5, layers={"counts": SAMPLE.counts})
    np.testing.assert_array_equal(dense(load(h5mu({"rna": genes}))), SAMPLE.counts)


def test_a_loom_file_gives_its_layers_columns_and_maps():
    umap, axis = np.arange(24.0).reshape(12, 2), np.arange(12.0)
    more = {"col_attrs__umap": umap, "col_attrs___X": axis, "col_attrs___Y": axis}
    dataset = load(loom(SAMPLE, layers__spliced=SAMPLE.counts.T // 2, col_attrs__n=axis, **more))
    np.testing.assert_array_equal(dense(dataset, "layers/spliced"), SAMPLE.counts // 2)
    assert feature_column(dataset, "feature_name") == SAMPLE.symbols
    assert dataset.cells.column_names == ["cell", "n"]
    assert {e.name: e.spatial for e in dataset.summary.embeddings} == {"umap": 0, "layout": 0}


def test_cut_vast_and_mistyped_files_are_refused_under_a_memory_cap_and_leave_nothing(tmp_path):
    def vast(place, shape, dtype="f4"):
        def edit(file):
            del file[place]
            file.create_dataset(place, shape, dtype, chunks=True)

        return edit

    def edited_loom(edit):
        path = tmp_path / "edited.loom"
        path.write_bytes(loom(SAMPLE))
        with h5py.File(path, "r+") as file:
            edit(file)
        return path.read_bytes()

    rna, text = {"rna": annotated(SAMPLE)}, writers.table(SAMPLE)
    cases = [
        ("damaged_file", gzip.compress(text)[:-20]),
        ("malformed_table", text[:-7]),
        ("too_many_cells", text + (b"A" + b",0" * 12 + b"\n") * 10**5),
        ("malformed_table", text + b"A" + b",TRUE" * 12 + b"\n"),
        ("damaged_file", zipped(STORES[3])[:-2000]),
        ("too_many_cells", edited(2, ["obs/_index"], shape=[10**12])),
        ("expands_too_much", edited(2, ["X/data"], shape=[10**12], chunks=[10**12])),
        ("damaged_matrix", edited(2, ["X/indptr"], dtype="|S4", fill_value=None)),
        ("damaged_file", edited(3, ["X/data"], shape="many")),
        ("damaged_file", h5mu(rna)[:-2000]),
        ("too_many_cells", h5mu(rna, vast("mod/rna/obs/_index", (10**12,), "S1"))),
        ("damaged_matrix", h5mu(rna, vast("mod/rna/X/data", (5,), "S1"))),
        ("damaged_file", loom(SAMPLE)[:-2000]),
        ("too_many_cells", edited_loom(vast("matrix", (10**6, 10**7)))),
        ("damaged_file", edited_loom(vast("matrix", (8, 12), "S1"))),
    ]
    paths = [tmp_path / str(number) for number in range(len(cases))]
    for path, (_, data) in zip(paths, cases, strict=True):
        path.write_bytes(data)
    command = [sys.executable, "-c", READ_UNDER_A_CAP, *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert json.loads(printed) == [[code, []] for code, _ in cases]
