"""No upload reaches another file, or spends more than the limits allow."""

import gzip
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile

import h5py
import numpy as np
import pytest
from isal import igzip

from tests.engine.readers import writers
from tests.engine.readers.writers import (
    annotated,
    cell_ranger,
    dense,
    h5ad,
    load,
    notices,
    refusal,
    tar,
)

SAMPLE = writers.made_up()
BANNER = b"%%MatrixMarket matrix coordinate integer general\n"
READ_UNDER_A_CAP = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from semitones_engine.spec.errors import SemitonesError
from semitones_engine.readers import read
codes = []
for path in sys.argv[1:]:
    try:
        read(path)
    except SemitonesError as error:
        codes.append(error.code)
print(json.dumps(codes))
"""


def external_link(file, name, other):
    file[name] = h5py.ExternalLink(other, "secret")


def soft_link(file, name, other):
    file[name] = h5py.SoftLink("/obs")


def external_storage(file, name, other):
    file.create_dataset(name, (12, 8), "u1", external=[(other, 0, 96)])


def virtual_dataset(file, name, other):
    layout = h5py.VirtualLayout((12, 8), "f8")
    layout[:] = h5py.VirtualSource(other, "secret", (12, 8))
    file.create_virtual_dataset(name, layout)


def reaching_out(way, name, tmp_path):
    other = tmp_path / "other.h5"
    other.write_bytes(writers.hdf5({"secret": np.ones((12, 8))}))

    def edit(file):
        file.pop(name, None)
        way(file, name, str(other))

    return h5ad(annotated(SAMPLE), edit)


def declaring(shape, name="X"):
    """An h5ad in which an array is declared and never written."""

    def edit(file):
        for frame, size in zip(("obs", "var"), shape, strict=True):
            del file[frame]
            file.create_dataset(frame, (size,), [("index", "S1")], chunks=True)
        del file["X"]
        file.create_dataset(name, shape, "f4", chunks=True)

    return h5ad(annotated(SAMPLE), edit)


def bomb(start, filler, megabytes=20_000):
    """Gzip streams may be joined, so a vast one is made without compressing it all."""
    return gzip.compress(start) + gzip.compress(filler * (10**7 // len(filler))) * (megabytes // 10)


def link(name, kind, target):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = kind, str(target)
    return entry


@pytest.mark.parametrize("name", ["X", "uns/deep/down"])
@pytest.mark.parametrize("way", [external_link, soft_link, external_storage, virtual_dataset])
def test_hdf5_that_points_elsewhere_is_refused(way, name, tmp_path):
    error = refusal(reaching_out(way, name, tmp_path))
    assert error.code == "external_reference"
    assert name in error.detail


def test_links_terabytes_and_bombs_are_refused_under_a_memory_cap(tmp_path):
    member = tarfile.TarInfo("matrix.mtx")
    member.size = 20 * 10**9
    cases = [
        ("external_reference", reaching_out(external_link, "X", tmp_path)),
        ("too_many_bytes", declaring((5_000_000, 1_000_000))),
        ("expands_too_much", declaring((1_000_000, 30_000))),
        ("too_many_cells", declaring((10**12, 5))),
        ("too_many_bytes", BANNER + b"1000 1000 1000000000000\n1 1 1\n"),
        ("too_many_cells", BANNER + b"10 1000000000000 1\n1 1 1\n"),
        ("truncated_matrix", BANNER + b"1000 1000 10000000000\n1 1 1\n"),
        ("unsupported_format", bomb(b"", b"\0")),
        ("expands_too_much", bomb(BANNER + b"5 5 1\n", b"%" * 999 + b"\n")),
        ("expands_too_much", bomb(member.tobuf(), b"\0")),
        ("expands_too_much", tar(cell_ranger(SAMPLE) | {"barcodes.tsv": bomb(b"", b"AAAC\n")})),
    ]
    paths = [tmp_path / str(number) for number in range(len(cases))]
    for path, (_, data) in zip(paths, cases, strict=True):
        path.write_bytes(data)
    command = [sys.executable, "-c", READ_UNDER_A_CAP, *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert json.loads(printed) == [code for code, _ in cases]


def test_other_bombs_are_refused():
    small = {"limits": {"expansion_allowance": 10**6}}
    entries = bomb(BANNER + b"5 5 1000000000\n", b"1 1 1\n", 100)
    zipped = writers.zipped({"matrix.mtx": BANNER + b" " * 10**7})
    twice = gzip.compress(bomb(BANNER + b"5 5 1\n", b"\n", 1000))

    def zeros(file):
        del file["X"]
        file.create_dataset("X", (2000, 2000), "f4", chunks=True)

    empty = h5ad(annotated(writers.made_up(2000, 2000)), zeros)
    for data in (entries, zipped, twice, empty):
        assert refusal(data, **small).code == "expands_too_much"


def test_real_files_that_compress_well_are_read_without_any_allowance():
    sample = writers.made_up(500, 2000)
    counts = sample.counts * (np.random.default_rng(0).random(sample.counts.shape) < 0.002)
    hdf5 = h5ad(annotated(sample, counts.astype(float)), compression="gzip", compression_opts=9)
    np.testing.assert_array_equal(dense(load(hdf5, limits={"expansion_allowance": 0})), counts)


def test_a_small_file_may_expand_by_any_factor():
    banner = b"%%MatrixMarket matrix array real general\n1000 1000\n"
    packed = igzip.compress(banner + b"0.0000000000e+00\n" * (10**6 - 1) + b"7\n")
    assert dense(load(packed))[999, 999] == 7


def test_archive_members_neither_escape_nor_follow_links(tmp_path):
    secret, escaped = tmp_path / "secret.tsv", tmp_path / "escaped"
    secret.write_bytes(writers.lines(SAMPLE.cells))
    files = cell_ranger(SAMPLE) | {str(escaped): b"x", f"{'../' * 20}{escaped}": b"x"}
    for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE):
        dataset = load(tar(files | {"barcodes.tsv": link("barcodes.tsv", kind, secret)}))
        assert dataset.cells["cell"][0].as_py() == "cell_1"
        assert "barcodes.tsv" in notices(dataset)["links_ignored"]
    load(writers.zipped(files))
    load(files)
    assert not escaped.exists()
    assert refusal(tar({"a": link("a.h5ad", tarfile.SYMTYPE, secret)})).code == "only_links"


def test_a_zip_that_cannot_be_inflated_in_bounded_memory_is_refused():
    error = refusal(writers.zipped(cell_ranger(SAMPLE), zipfile.ZIP_BZIP2))
    assert "Deflate" in error.detail


@pytest.mark.parametrize(
    ("limit", "value", "files"),
    [
        ("max_cells", 11, cell_ranger(SAMPLE)),
        ("max_cells", 11, writers.tenx_h5(SAMPLE)),
        ("max_features", 7, h5ad(annotated(SAMPLE))),
        ("max_members", 3, tar(cell_ranger(SAMPLE))),
        ("max_members", 3, writers.zipped(cell_ranger(SAMPLE))),
        ("max_bytes", 5000, gzip.compress(tar(cell_ranger(SAMPLE)))),
        ("max_hdf5_objects", 5, h5ad(annotated(SAMPLE))),
        ("max_annotation_bytes", 100, h5ad(annotated(SAMPLE))),
        ("min_free_bytes", 2 * shutil.disk_usage("/").total + 10**15, cell_ranger(SAMPLE)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_limit_is_kept_and_named(limit, value, files):
    load(files)
    assert f"`{limit}`" in refusal(files, limits={limit: value}).detail


@pytest.mark.parametrize(
    ("data", "mentions"),
    [
        (gzip.compress(b"X\n\0\0\0\3\0\4\2\1"), ("R data file", "write10xCounts")),
        (b"RDX3\nX\n\0\0\0\3", ("R data file", "write_h5ad")),
        (b"7z\xbc\xaf\x27\x1c", ("7z", "gzip")),
        (writers.hdf5({"assays/RNA/counts": [1], "cell.names": [1]}), ("h5Seurat", "Convert")),
        (b"\n<!DOCTYPE html><title>404</title>", ("HTML", "Download")),
        (b"", ("empty", "h5ad")),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_other_formats_are_named_whatever_they_are_called(data, mentions):
    error = refusal({"data.h5ad": data})
    assert error.code == "unsupported_format"
    assert all(mention in error.detail for mention in mentions)


def test_a_heap_that_would_hang_hdf5_is_refused():
    data = bytearray(h5ad(annotated(SAMPLE)))
    first_string = data.index(b"GCOL") + 16
    data[first_string : first_string + 16] = bytes(16)
    assert refusal(bytes(data)).code == "damaged_file"


def test_a_string_type_that_would_crash_h5py_is_refused():
    utf8_string, neither_string_nor_list = b"\x19\x01\x01\0\x10", b"\x19\x03\x01\0\x10"
    data = h5ad(annotated(SAMPLE)).replace(utf8_string, neither_string_nor_list)
    assert refusal(data).code == "damaged_file"
