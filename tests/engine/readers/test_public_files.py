"""Files that other tools wrote, against what anndata, SciPy and h5py read from them."""

import gzip
import shutil
import warnings

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from semitones_engine.readers import read
from semitones_engine.spec.errors import SemitonesError
from semitones_engine.spec.read_options import ReadOptions
from tests.engine.readers.writers import dense, feature_column

REFUSED = {
    "v1_multiple_genomes.h5": ("several_genomes", "hg19_chr21"),
    "multiome_pbmc3k.tar.gz": ("no_entries", "10 cells"),
    "anndata_v0.11.4.h5ad": ("no_matrix", "`X`"),
    "kb_velocity": ("several_matrices", "unspliced.mtx"),
}
CELLS_AS_ROWS = ("kb_", "parse_", "alevin_")
VALUES = {
    "intestine_grun": {"X": "counts"},
    "pbmc68k_reduced": {"X": "scaled", "raw": "logged"},
    "anndata_v0.5.0": {"X": "scaled", "raw": "logged"},
    "nan_values_cellxgene": {"X": "scaled"},
    "ensembl_index_feature_name": {"X": "logged"},
    "squidpy_visium": {"X": "logged"},
}


def entries(public_data, *patterns):
    paths = [path for pattern in patterns for path in sorted(public_data.glob(pattern))]
    assert paths
    return [path for path in paths if path.name not in REFUSED]


def fields(folder, *patterns):
    path = next(p for pattern in patterns for p in folder.rglob(pattern) if p.name[0] != ".")
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        rows = [line.replace(",", "\t").split("\t") for line in file.read().splitlines()]
    return rows[1:] if path.suffix == ".csv" else rows


@pytest.mark.parametrize("name", REFUSED)
def test_unusable_files_are_refused_with_their_cause(public_data, name):
    code, mention = REFUSED[name]
    with pytest.raises(SemitonesError, match=mention) as caught:
        read(next(public_data.glob(f"formats/*/{name}")))
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("path", "options", "shape"),
    [
        ("10x_h5/v1_multiple_genomes.h5", {"genome": "hg19_chr21"}, (12, 343)),
        ("mtx/kb_velocity", {"matrix": "spliced"}, (278, 17)),
    ],
)
def test_the_option_that_a_refusal_names_settles_it(public_data, path, options, shape):
    assert (
        dense(read(public_data / "formats" / path, options=ReadOptions(**options))).shape == shape
    )


def test_h5ad_files_agree_with_anndata(public_data):
    for path in entries(public_data, "formats/h5ad/*"):
        with warnings.catch_warnings(action="ignore"):
            adata = anndata.read_h5ad(path)
        dataset = read(path)
        expected = {"X": adata.X, **{f"layers/{n}": a for n, a in adata.layers.items() if n}}
        expected |= {} if adata.raw is None else {"raw": adata.raw.X}
        assert set(dataset.matrices) == set(expected), path
        for name, array in expected.items():
            array = array.toarray() if sparse.issparse(array) else array
            np.testing.assert_array_equal(dense(dataset, name), array.astype(np.float32))
        names = "cell_name" if "cell_name" in dataset.cells.column_names else "cell"
        assert dataset.cells[names].to_pylist() == list(adata.obs_names), path
        assert feature_column(dataset, "feature") == list(adata.var_names), path
        for name, coordinates in dataset.embeddings.items():
            np.testing.assert_array_equal(coordinates, adata.obsm[name])
        for name, column in adata.obs.select_dtypes("category").items():
            labels = [None if pd.isna(label) else str(label) for label in column]
            assert dataset.cells[name].to_pylist() == labels, (path, name)


def test_seurat_disk_factors_and_raw_features_get_their_names(public_data):
    dataset = read(public_data / "formats/h5ad/seuratdisk_counts.h5ad")
    assert feature_column(dataset, "feature", "raw")[:2] == ["MS4A1", "CD79B"]
    assert set(dataset.cells["letter.idents"].to_pylist()) == {"A", "B"}


def test_10x_h5_files_agree_with_h5py(public_data):
    for path in entries(public_data, "formats/10x_h5/*", "formats/visium/*/*.h5"):
        with h5py.File(path) as file:
            (group,) = file.values()
            arrays = tuple(group[name][:] for name in ("data", "indices", "indptr"))
            expected = sparse.csc_array(arrays, tuple(group["shape"][:])).T.toarray()
            cells = list(group["barcodes"].asstr())
            names = list(group.get("features/name", group.get("gene_names")).asstr())
        dataset = read(path)
        np.testing.assert_array_equal(dense(dataset), expected)
        assert dataset.cells["cell"].to_pylist() == cells
        assert feature_column(dataset, "feature_name") == names


def test_matrix_market_layouts_agree_with_scipy(public_data, tmp_path):
    patterns = ("formats/mtx/*", "formats/archives/*", "formats/visium/*_mtx", "layouts/*")
    for path in entries(public_data, *patterns):
        folder = path if path.is_dir() else tmp_path / path.name
        if path.is_file():
            with warnings.catch_warnings(action="ignore"):
                shutil.unpack_archive(path, folder)
        expected = sparse.csr_array(scipy.io.mmread(next(folder.rglob("*.mtx*"))))
        expected = expected if path.name.startswith(CELLS_AS_ROWS) else expected.T
        if path.name == "alevin_fry_usa":
            expected = expected[:, :2] + expected[:, 2:4] + expected[:, 4:]
        cells = fields(folder, "*barcodes.*", "*_rows.txt", "cell_metadata.csv")
        features = fields(folder, "*features.*", "*.genes.txt", "*genes.[tc]sv*", "*cols*", "*.bed")
        ids = ["{}:{}-{}".format(*row) if "atac" in path.name else row[0] for row in features]

        dataset = read(path)
        found = dataset.matrices["X"].entries
        matrix = sparse.csc_array((found.values, found.indices, found.indptr), expected.shape)
        assert (matrix != expected).nnz == 0, path
        assert dataset.cells["cell"].to_pylist() == [row[0] for row in cells], path
        assert feature_column(dataset, "feature")[: len(ids)] == ids, path


def test_visium_positions_are_joined_by_barcode(public_data):
    for folder in entries(public_data, "formats/visium/*"):
        path = next(folder.glob("spatial/tissue_positions*"))
        if path.suffix == ".parquet":
            table = pd.read_parquet(path).set_index("barcode")
        else:
            table = pd.read_csv(path, index_col=0, header=None if "list" in path.name else 0)
        dataset = read(folder)
        table = table.reindex(dataset.cells["cell"].to_pylist())
        np.testing.assert_array_equal(dataset.embeddings["spatial"], table.iloc[:, [4, 3]])
        assert dataset.cells["in_tissue"].to_pylist() == list(table.iloc[:, 0] == 1)
        assert dataset.summary.embeddings[0].spatial


def test_real_data_is_described_truly(public_data):
    fractional = [f"formats/h5ad/{name}.h5ad" for name in list(VALUES)[2:]]
    for path in entries(public_data, "rna/*", "atac/*", "spatial/*", *fractional):
        summary = read(path).summary
        values = {matrix.name: matrix.values for matrix in summary.matrices}
        assert values == VALUES.get(path.stem, {"X": "counts"}), path
        types = ["Peaks" if path.parent.name == "atac" else "Gene Expression"]
        assert list(summary.feature_types) == types, path
        is_spatial = path.parent.name == "spatial" or "visium" in path.name
        assert any(embedding.spatial for embedding in summary.embeddings) == is_spatial, path
