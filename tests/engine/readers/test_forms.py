"""One real matrix, written in every form, is stored like the clean file."""

import gzip

import anndata
import hdf5plugin
import numpy as np
import pytest
from scipy import sparse

from semitones_engine.notebook import analyse
from semitones_engine.readers import from_anndata
from semitones_engine.spec.options import AnalysisOptions
from tests.engine.readers.writers import (
    Sample,
    annotated,
    cell_ranger,
    dense,
    feature_column,
    gzipped,
    h5ad,
    hdf5,
    lines,
    load,
    mtx,
    replace,
    tar,
    tenx_h5,
    zipped,
)

CLUTTER = {"__MACOSX/._matrix.mtx": b"\0\5", "._barcodes.tsv": b"\0\5", ".DS_Store": b"\0\0\0\1"}


@pytest.fixture(scope="module")
def sample(public_data):
    adata = anndata.read_h5ad(public_data / "rna" / "pbmc3k_labelled_umap.h5ad")[:150]
    counts = adata.X.toarray().astype(np.int64)
    kept = np.sort(np.argsort(counts.sum(axis=0))[-400:][::4])
    ids = [f"ENSG{number:011}" for number in kept]
    return Sample(counts[:, kept], list(adata.obs_names), ids, list(adata.var_names[kept]))


def quoted(names):
    return [f'"{name}"' for name in names]


def row_numbers(names, first=1):
    return range(first, first + len(names))


def with_matrix(s, matrix):
    return cell_ranger(s) | {"matrix.mtx": matrix}


def with_labels(s, cells, features, ending="tsv"):
    return {"matrix.mtx": mtx(s.counts.T), f"barcodes.{ending}": cells, f"genes.{ending}": features}


def shuffled_with_repeats_and_zeros(counts):
    entries = sparse.coo_array(counts)
    empty = np.argwhere(counts == 0)[:50].T
    rows = np.concatenate([entries.row, entries.row, empty[0]])
    columns = np.concatenate([entries.col, entries.col, empty[1]])
    values = np.concatenate([entries.data - 1, np.ones(entries.nnz, int), np.zeros(50, int)])
    order = np.random.default_rng(0).permutation(len(rows))
    return sparse.coo_array((values[order], (rows[order], columns[order])), counts.shape)


def untidy_csr(s):
    entries = shuffled_with_repeats_and_zeros(s.counts)
    order = np.argsort(entries.row, kind="stable")

    def edit(file):
        replace(file, "X/data", entries.data[order])
        replace(file, "X/indices", entries.col[order])
        replace(file, "X/indptr", np.append(0, np.cumsum(np.bincount(entries.row))))

    return h5ad(annotated(s), edit)


def retyped(s, **dtypes):
    def edit(file):
        for name, dtype in dtypes.items():
            replace(file, f"X/{name}", file[f"X/{name}"][:].astype(dtype))

    return h5ad(annotated(s), edit)


def chunked(s, chunks):
    def edit(file):
        del file["X"]
        file.create_dataset("X", data=s.counts, chunks=chunks, compression="gzip")

    return h5ad(annotated(s), edit)


def before_anndata_0_7(s):
    entries = sparse.csr_array(s.counts)
    return hdf5(
        {
            "obs": np.rec.fromarrays([np.array(s.cells, "S")], names="index"),
            "var": np.rec.fromarrays(np.array([s.ids, s.symbols], "S"), names="index,symbol"),
            **{f"X/{name}": getattr(entries, name) for name in ("data", "indices", "indptr")},
        },
        {"X": {"h5sparse_format": "csr", "h5sparse_shape": entries.shape}},
    )


def from_seurat_disk(s):
    def edit(file):
        file["var"].attrs["_index"] = "index"
        file["var/index"] = np.arange(len(s.ids))

    return h5ad(annotated(s), edit)


def alevin_usa(s):
    spliced, unspliced = s.counts // 2, s.counts // 3
    names = [f"{gene}{state}" for state in ("", "-U", "-A") for gene in s.ids]
    return {
        "quants_mat.mtx": mtx(np.hstack([spliced, unspliced, s.counts - spliced - unspliced])),
        "quants_mat_rows.txt": lines(s.cells),
        "quants_mat_cols.txt": lines(names),
    }


def other_sample(s):
    return Sample(np.ones((3, len(s.ids)), int), ["a", "b", "c"], s.ids, s.symbols)


WITH_SYMBOLS = {
    "cell ranger 3": lambda s: gzipped(cell_ranger(s)),
    "cell ranger 2": lambda s: with_labels(s, lines(s.cells), lines(s.ids, s.symbols)),
    "10x h5": tenx_h5,
    "10x h5 version 2": lambda s: tenx_h5(s, "hg19"),
    "kallisto": lambda s: {
        "cells_x_genes.mtx": mtx(s.counts, "real"),
        "cells_x_genes.barcodes.txt": lines(s.cells),
        "cells_x_genes.genes.txt": lines(s.ids),
        "cells_x_genes.genes.names.txt": lines(s.symbols),
    },
    "parse": lambda s: {
        "DGE.mtx": mtx(s.counts),
        "cell_metadata.csv": lines(
            s.cells, s.counts.sum(axis=1), delimiter=",", header="bc_wells,tscp_count"
        ),
        "all_genes.csv": lines(
            s.ids,
            s.symbols,
            ["hg38"] * len(s.ids),
            delimiter=",",
            header="gene_id,gene_name,genome",
        ),
    },
    "zip with clutter": lambda s: zipped(cell_ranger(s, "a/b/") | CLUTTER),
    "stored zip": lambda s: zipped(gzipped(cell_ranger(s)), method=0),
    "tar": lambda s: tar(gzipped(cell_ranger(s, "./GSM1_x_")) | CLUTTER),
    "tar.gz": lambda s: gzip.compress(tar(cell_ranger(s, "outs/"))),
    "tar of tar.gz": lambda s: tar(gzipped({"GSM1.tar": tar(cell_ranger(s))})),
    "gzipped twice": lambda s: gzipped(gzipped(cell_ranger(s))),
    "gzipped but not named so": lambda s: {
        name: gzip.compress(data) for name, data in cell_ranger(s).items()
    },
    "windows folders": lambda s: cell_ranger(s, "C:\\data\\") | CLUTTER,
    "raw beside filtered": lambda s: tar(
        cell_ranger(other_sample(s), "raw_feature_bc_matrix/")
        | cell_ranger(s, "filtered_feature_bc_matrix/")
        | {"raw_feature_bc_matrix.h5": tenx_h5(other_sample(s)), "other.h5": hdf5({"a": [1]})}
    ),
    "flat raw beside filtered": lambda s: (
        cell_ranger(other_sample(s), "GSM1_raw_") | cell_ranger(s, "GSM1_filtered_")
    ),
    "cells as rows": lambda s: with_matrix(s, mtx(s.counts)),
    "six columns": lambda s: with_labels(
        s,
        lines(s.cells),
        lines(s.ids, s.symbols, ["Gene Expression\tchr1\t5\t9"] * len(s.ids)),
    ),
    "header rows": lambda s: with_labels(
        s, lines(s.cells, header="barcode"), lines(s.symbols, s.ids, header="symbol\tgene_id")
    ),
    "notes and titles": lambda s: with_labels(
        s,
        lines(s.cells, header="# exported today"),
        lines(s.ids, s.symbols, delimiter=";", header="sep=;\nGenes;\n;\nGene ID;Gene name"),
        "csv",
    ),
    "R write.csv": lambda s: with_labels(
        s,
        lines(quoted(row_numbers(s.cells)), quoted(s.cells), delimiter=",", header='"","x"'),
        lines(
            *map(quoted, (row_numbers(s.ids), s.ids, s.symbols)),
            delimiter=",",
            header='"","V1","V2"',
        ),
        "csv",
    ),
    "R write.table": lambda s: with_labels(
        s,
        lines(quoted(row_numbers(s.cells)), quoted(s.cells), delimiter=" ", header='"x"'),
        lines(quoted(s.ids), quoted(s.symbols), delimiter=" ", header='"symbol"'),
        "txt",
    ),
    "pandas to_csv": lambda s: with_labels(
        s,
        lines(row_numbers(s.cells, 0), s.cells, delimiter=",", header=",0"),
        lines(s.ids, s.symbols, delimiter=",", header="0,1"),
        "csv",
    ),
    "CRLF, BOM and blank last lines": lambda s: {
        name: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n \r\n"
        for name, data in cell_ranger(s).items()
    },
    "no last line end": lambda s: {name: data.rstrip() for name, data in cell_ranger(s).items()},
    "real values": lambda s: with_matrix(s, mtx(s.counts.T, "real", "{:.15e}")),
    "array": lambda s: with_matrix(
        s,
        lines(
            s.counts.ravel(),
            header="%%MatrixMarket matrix array integer general\n{1} {0}".format(*s.counts.shape),
        ),
    ),
    "repeats and zeros": lambda s: with_matrix(s, mtx(shuffled_with_repeats_and_zeros(s.counts.T))),
    "h5ad CSR": lambda s: h5ad(annotated(s)),
    "h5ad CSC": lambda s: h5ad(annotated(s, sparse.csc_matrix(s.counts))),
    "h5ad dense": lambda s: h5ad(annotated(s, s.counts.astype(np.float16))),
    "h5ad dense in column chunks": lambda s: chunked(s, (len(s.cells), 7)),
    "h5ad unsigned": lambda s: retyped(s, data="u2", indices="u8", indptr="u8"),
    "h5ad big-endian": lambda s: retyped(s, data=">f8", indices=">i4", indptr=">i8"),
    "h5ad gzip": lambda s: h5ad(annotated(s), compression="gzip"),
    "h5ad lzf": lambda s: h5ad(annotated(s), compression="lzf"),
    "h5ad zstd": lambda s: h5ad(annotated(s), **hdf5plugin.Zstd()),
    "h5ad.gz": lambda s: gzip.compress(h5ad(annotated(s))),
    "h5ad in a zip": lambda s: zipped({"data/a.h5ad": h5ad(annotated(s))}),
    "h5ad unsorted with repeats": untidy_csr,
    "h5ad with feature_name": lambda s: h5ad(annotated(s, var={"feature_name": s.symbols})),
    "h5ad before 0.7": before_anndata_0_7,
    "h5ad from SeuratDisk": from_seurat_disk,
}
WITHOUT_SYMBOLS = {
    "one column": lambda s: with_labels(s, lines(s.cells), lines(s.ids)),
    "one column under x": lambda s: with_labels(
        s, lines(s.cells, header="x"), lines(s.ids, header="x")
    ),
    "alevin-fry": alevin_usa,
}
FORMS = WITH_SYMBOLS | WITHOUT_SYMBOLS


def assert_stored_as_clean(dataset, sample, names):
    np.testing.assert_array_equal(dense(dataset), sample.counts)
    assert dataset.cells["cell"].to_pylist() == sample.cells
    assert feature_column(dataset, "feature") == sample.ids
    assert feature_column(dataset, "feature_name") == names
    assert dataset.summary.feature_types == {"Gene Expression": len(names)}
    assert dataset.summary.matrices[0].values == "counts"


def scores(dataset):
    options = AnalysisOptions(embedding={"components": 5}, selection={"n_references": 4})
    table = analyse(dataset, options, until="scoring").tables["scores"]
    return table.select(["reference", "feature", "score"]).to_pydict()


@pytest.fixture(scope="module")
def clean_scores(sample):
    clean = scores(load(cell_ranger(sample)))
    assert len(clean["score"]) == 4 * len(sample.ids)
    return clean


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_stored_and_scored_like_the_clean_file(sample, clean_scores, form):
    dataset = load(FORMS[form](sample))
    assert_stored_as_clean(dataset, sample, sample.symbols if form in WITH_SYMBOLS else sample.ids)
    assert scores(dataset) == clean_scores


@pytest.mark.parametrize("array", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_an_anndata_in_memory_is_stored_like_its_file(sample, array):
    dataset = from_anndata(annotated(sample, array(sample.counts)))
    assert_stored_as_clean(dataset, sample, sample.symbols)
