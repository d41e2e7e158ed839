"""Label files, and choices among the files of an upload."""

import dataclasses

import numpy as np
import pytest

from semitones_engine.readers import ingest
from semitones_engine.spec.read_options import ReadLimits, ReadOptions
from tests.engine.readers import writers
from tests.engine.readers.writers import (
    cell_ranger,
    dense,
    feature_column,
    lines,
    load,
    made_up,
    mtx,
    notices,
    refusal,
)

SAMPLE = made_up()
FILES = cell_ranger(SAMPLE)


def test_labels_stay_text_as_written():
    ids = ["1", "2", "3", "4", "5", "6", "7", "8"]
    symbols = ["nan", "NA", "null", "007", "1-Mar", 'a"b', "5'UTR, long", "=1+1"]
    cells = [f"Sample {number}" for number in range(12)]
    dataset = load(cell_ranger(dataclasses.replace(SAMPLE, ids=ids, symbols=symbols, cells=cells)))
    assert feature_column(dataset, "feature") == ids
    assert feature_column(dataset, "feature_name") == symbols
    assert dataset.cells["cell"].to_pylist() == cells


def test_repeated_names_get_ids_that_collide_with_no_real_name():
    names = ["A", "A", "A-1", "A", "A-3", "A-1", "B", "C"]
    cells = ["X1"] * 12
    dataset = load(FILES | {"features.tsv": lines(names), "barcodes.tsv": lines(cells)})
    assert feature_column(dataset, "feature") == [
        "A",
        "A-2",
        "A-1",
        "A-4",
        "A-3",
        "A-1-1",
        "B",
        "C",
    ]
    assert feature_column(dataset, "feature_name") == names
    assert len(dataset.cells["cell"].unique()) == 12
    assert dataset.cells["cell_name"].to_pylist() == cells
    assert {"repeated_cells", "repeated_features"} <= set(notices(dataset))


@pytest.mark.parametrize(
    ("barcodes", "count"),
    [
        (lines(SAMPLE.cells[1:]), 11),
        (lines(["TTTTTTTTTTTTTTTT-1", *SAMPLE.cells]), 13),
        (lines(SAMPLE.cells[1:], header="barcode"), 11),
        (lines(SAMPLE.cells[1:], header="x"), 11),
    ],
    ids=["one short", "one over", "a header and one short", "R's header and one short"],
)
def test_labels_never_shift(barcodes, count):
    error = refusal(FILES | {"barcodes.tsv": barcodes})
    assert error.code == "label_mismatch"
    assert "12 columns" in error.detail
    assert f"has {count} labels" in error.detail


def test_a_square_matrix_follows_the_layout_unless_told():
    square = made_up(8, 8)
    ten_x = cell_ranger(square)
    kallisto = {
        "cells_x_genes.mtx": mtx(square.counts),
        "cells_x_genes.barcodes.txt": lines(square.cells),
        "cells_x_genes.genes.txt": lines(square.ids),
    }
    for files, other_way in ((ten_x, "cells_as_rows"), (kallisto, "features_as_rows")):
        np.testing.assert_array_equal(dense(load(files)), square.counts)
        assert other_way in notices(load(files))["orientation_assumed"]
        np.testing.assert_array_equal(dense(load(files, orientation=other_way)), square.counts.T)
    assert "`orientation`" in refusal(FILES, orientation="cells_as_rows").detail


def test_several_samples_can_each_be_read_alone_with_its_own_labels():
    samples = {"GSM1_a_": made_up(seed=1), "GSM10_a_": made_up(seed=2), "x/y/": made_up(seed=3)}
    files = {}
    for prefix, sample in samples.items():
        files |= cell_ranger(sample, prefix)
    for prefix, sample in samples.items():
        dataset = load(files, matrix=prefix.removesuffix("_a_"))
        np.testing.assert_array_equal(dense(dataset), sample.counts)
        assert dataset.cells["cell"].to_pylist() == sample.cells
    assert refusal(files, matrix="GSM2").code == "unknown_matrix"

    del files["GSM1_a_barcodes.tsv"]
    assert "no_cell_names" in notices(load(files, matrix="GSM1"))


def test_samples_may_share_one_feature_file():
    files = cell_ranger(SAMPLE, "GSM1_") | cell_ranger(made_up(seed=1), "GSM2_")
    files["GSE9_features.tsv"] = files.pop("GSM1_features.tsv")
    del files["GSM2_features.tsv"]
    assert feature_column(load(files, matrix="GSM2"), "feature") == SAMPLE.ids


def test_the_raw_matrix_can_be_asked_for():
    raw = made_up(30)
    files = cell_ranger(raw, "Gene/raw/") | cell_ranger(SAMPLE, "Gene/filtered/")
    assert "Gene/raw/matrix.mtx" in notices(load(files))["matrix_chosen"]
    assert load(files, matrix="raw").cells["cell"].to_pylist() == raw.cells


def test_peaks_are_named_from_a_bed_file():
    files = {name: FILES[name] for name in ("matrix.mtx", "barcodes.tsv")}
    bed = lines(["chr1"] * 8, range(8), range(100, 108), header="# id=sample\n# made by a tool")
    dataset = load(files | {"peaks.bed": bed})
    assert feature_column(dataset, "feature")[7] == "chr1:7-107"
    assert dataset.summary.feature_types == {"Peaks": 8}


def test_a_third_column_is_a_type_only_if_it_names_assays():
    def types(column):
        features = lines(SAMPLE.ids, SAMPLE.symbols, column)
        return load(FILES | {"features.tsv": features}).summary.feature_types

    assert types(["Peaks"] + ["Antibody Capture"] * 7) == {"Peaks": 1, "Antibody Capture": 7}
    assert types(["protein_coding", "lncRNA"] * 4) == {"Gene Expression": 8}


def test_one_of_several_genomes_can_be_scored():
    genomes = ["GRCh38"] * 5 + ["mm10"] * 3
    ids = [f"{genome:_<6}_{gene}" for genome, gene in zip(genomes, SAMPLE.ids, strict=True)]
    prefixed = cell_ranger(dataclasses.replace(SAMPLE, ids=ids))
    for files in (writers.tenx_h5(SAMPLE, genomes=genomes), prefixed):
        assert "'GRCh38', 'mm10'" in notices(load(files))["several_genomes"]
        types = load(files, genome="mm10").summary.feature_types
        assert types == {"Gene Expression": 3, "Gene Expression (GRCh38)": 5}
        assert refusal(files, genome="hg19").code == "unknown_genome"


def test_millions_of_empty_barcodes_are_kept_and_counted():
    matrix = b"%%MatrixMarket matrix coordinate integer general\n30000 2000000 2\n1 1 1\n5 9 2\n"
    detail = notices(load(matrix))["empty_cells"]
    assert "1,999,998 cells" in detail
    assert "leave them out" in detail


def test_tables_beside_the_matrix_are_joined_and_the_rest_is_named():
    backwards = SAMPLE.cells[::-1]
    dataset = load(
        FILES
        | {
            "metadata.tsv": lines(backwards, "ab" * 6, header="cell\ttype"),
            "coords.csv": lines(backwards, range(12), [5] * 12, delimiter=",", header="id,x,y"),
            "README.txt": b"Counts of one sample.\n",
            "analysis/clusters.csv": lines(backwards, range(12), header="cell\tcluster"),
            "scalefactors.json": b"{}",
        }
    )
    assert dataset.cells.to_pydict() == {"cell": SAMPLE.cells, "type": list("ba" * 6)}
    assert dataset.embeddings["spatial"][0].tolist() == [11, 5]
    told = notices(dataset)
    assert "'x', 'y'" in told["spatial_assumed"]
    assert "README.txt" in told["table_not_joined"]
    assert "Not read: 'analysis/clusters.csv'." in told["files_not_read"]


def test_positions_that_match_no_spot_are_refused():
    positions = {"spatial/tissue_positions_list.csv": b"AAAA-1,1,0,0,50,60\n"}
    assert refusal(FILES | positions).code == "no_cells_match"


def test_progress_rises_to_one_and_no_temporary_file_stays(tmp_path):
    upload, shares = tmp_path / "upload", []
    upload.write_bytes(writers.tar(FILES))
    ingest(
        {"upload": upload},
        tmp_path / "dataset",
        options=ReadOptions(),
        limits=ReadLimits(),
        progress=lambda stage, share: shares.append(share),
    )
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert len(list((tmp_path / "dataset").iterdir())) == 6
