"""Writes one matrix in the forms that tools and people write it, and reads it back."""

import gzip
import io
import tarfile
import tempfile
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from semitones_engine.readers import ingest
from semitones_engine.spec.errors import SemitonesError
from semitones_engine.spec.read_options import ReadLimits, ReadOptions
from semitones_engine.storage import open_dataset


@dataclass(frozen=True)
class Sample:
    counts: np.ndarray
    cells: list[str]
    ids: list[str]
    symbols: list[str]


def made_up(n_cells=12, n_features=8, seed=0):
    rng = np.random.default_rng(seed)
    return Sample(
        rng.poisson(1.0, (n_cells, n_features)),
        ["".join(rng.choice(list("ACGT"), 16)) + "-1" for _ in range(n_cells)],
        [f"ENSG{number:011}" for number in range(n_features)],
        [f"SYM{number}" for number in range(n_features)],
    )


def lines(*columns, delimiter="\t", header=None, end="\n"):
    rows = [delimiter.join(map(str, row)) for row in zip(*columns, strict=True)]
    return "".join(row + end for row in [*([] if header is None else [header]), *rows]).encode()


def mtx(on_disk, field="integer", value="{}"):
    entries = sparse.coo_array(on_disk)
    head = f"%%MatrixMarket matrix coordinate {field} general\n%\n"
    size = f"{entries.shape[0]} {entries.shape[1]} {entries.nnz}"
    values = [value.format(number) for number in entries.data]
    return lines(entries.row + 1, entries.col + 1, values, delimiter=" ", header=head + size)


def cell_ranger(sample, prefix=""):
    types = ["Gene Expression"] * len(sample.ids)
    return {
        f"{prefix}matrix.mtx": mtx(sample.counts.T),
        f"{prefix}barcodes.tsv": lines(sample.cells),
        f"{prefix}features.tsv": lines(sample.ids, sample.symbols, types),
    }


def gzipped(files):
    return {f"{name}.gz": gzip.compress(data, 1, mtime=0) for name, data in files.items()}


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            entry = data if isinstance(data, tarfile.TarInfo) else tarfile.TarInfo(name)
            entry.size = 0 if entry is data else len(data)
            archive.addfile(entry, None if entry is data else io.BytesIO(data))
    return buffer.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def annotated(sample, matrix=None, **parts):
    with warnings.catch_warnings(action="ignore"):
        return anndata.AnnData(
            sparse.csr_matrix(sample.counts.astype(np.float32)) if matrix is None else matrix,
            obs=pd.DataFrame(parts.pop("obs", {}), index=sample.cells),
            var=pd.DataFrame(parts.pop("var", {"gene_symbols": sample.symbols}), index=sample.ids),
            **parts,
        )


def h5ad(adata, edit=None, **options):
    """The file's bytes, after `edit` has had it open."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder) / "data.h5ad"
        adata.write_h5ad(path, **options)
        if edit:
            with h5py.File(path, "r+") as file:
                edit(file)
        return path.read_bytes()


def hdf5(arrays, attributes=None):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for name, array in arrays.items():
            file[name] = array
        for name, values in (attributes or {}).items():
            file[name].attrs.update(values)
    return buffer.getvalue()


def tenx_h5(sample, genome=None, genomes=None):
    """Version 3, or version 2 if the group is named for a `genome`."""
    entries = sparse.csr_array(sample.counts)
    ids, symbols = ("genes", "gene_names") if genome else ("features/id", "features/name")
    arrays = {
        "data": entries.data.astype(np.int32),
        "indices": entries.indices.astype(np.int64),
        "indptr": entries.indptr.astype(np.int64),
        "shape": sample.counts.T.shape,
        "barcodes": np.array(sample.cells, "S"),
        ids: np.array(sample.ids, "S"),
        symbols: np.array(sample.symbols, "S"),
    }
    if genomes:
        arrays["features/genome"] = np.array(genomes, "S")
    return hdf5({f"{genome or 'matrix'}/{name}": array for name, array in arrays.items()})


def table(sample, *, cells_as_rows=False, values=None, **options):
    """As pandas writes it, with `options` for `to_csv`."""
    frame = pd.DataFrame(sample.counts if values is None else values, sample.cells, sample.ids)
    return (frame if cells_as_rows else frame.T).to_csv(**options).encode()


def zarr_files(adata, version=2):
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
        anndata.settings.override(zarr_write_format=version),
    ):
        adata.write_zarr(folder)
        paths = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def h5mu(modalities, edit=None):
    """The layout of the MuData specification: the modalities under `mod`, and all their cells."""
    cells = dict.fromkeys(cell for adata in modalities.values() for cell in adata.obs_names)
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file, warnings.catch_warnings(action="ignore"):
        anndata.io.write_elem(file, "obs", pd.DataFrame(index=list(cells)))
        anndata.io.write_elem(file, "mod", modalities)
        masks = {name: np.isin(list(cells), a.obs_names) for name, a in modalities.items()}
        anndata.io.write_elem(file, "obsm", masks)
        if edit:
            edit(file)
    return buffer.getvalue()


def loom(sample, **more):
    """`more` has arrays by their place, with `__` for each slash."""
    arrays = {
        "matrix": sample.counts.T.astype(np.float32),
        "row_attrs/Accession": np.array(sample.ids, "S"),
        "row_attrs/Gene": np.array(sample.symbols, h5py.string_dtype()),
        "col_attrs/CellID": np.array(sample.cells, "S"),
    }
    return hdf5(arrays | {name.replace("__", "/"): array for name, array in more.items()})


def replace(file, name, array):
    del file[name]
    file[name] = array


def load(files, *, limits=None, **options):
    """Ingest files given as bytes by name; plain bytes stand for a raw upload."""
    with tempfile.TemporaryDirectory() as name:
        return open_dataset(stored(files, Path(name), limits=limits, **options))


def stored(files, parent, *, limits=None, **options):
    files = {"upload": files} if isinstance(files, bytes) else files
    paths = {name: parent / f"part-{number}" for number, name in enumerate(files)}
    for name, path in paths.items():
        path.write_bytes(files[name])
    folder = parent / "dataset"
    ingest(paths, folder, options=ReadOptions(**options), limits=ReadLimits(**limits or {}))
    return folder


def refusal(files, **options):
    with pytest.raises(SemitonesError) as caught:
        load(files, **options)
    return caught.value


def dense(dataset, name="X"):
    """The matrix, after checking all that kernels take on trust."""
    entries = dataset.matrices[name].entries
    shape = (entries.n_cells, entries.n_features)
    matrix = sparse.csc_array((entries.values, entries.indices, entries.indptr), shape, copy=True)
    matrix.check_format(full_check=True)
    assert matrix.has_canonical_format
    assert (entries.values != 0).all()
    assert shape == (len(dataset.cells), len(dataset.matrices[name].features))
    return matrix.toarray()


def feature_column(dataset, column, name="X"):
    return dataset.matrices[name].features[column].to_pylist()


def notices(dataset):
    return {notice.code: notice.detail for notice in dataset.summary.warnings}
