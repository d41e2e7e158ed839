"""Dense tables of counts, as people and instruments write them."""

import bz2
import csv
import gzip
import lzma
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from semitones_engine.readers.files.input_file import Stream
from tests.engine.readers import writers
from tests.engine.readers.tissue import CLEAN, markers, twin
from tests.engine.readers.writers import dense, feature_column, lines, load, notices, refusal, table

SAMPLE = writers.made_up(14, 12)
PLAIN = table(SAMPLE)
BY_CELL = table(SAMPLE, cells_as_rows=True)
FORMS = {
    "tabs": table(SAMPLE, sep="\t", index_label="gene"),
    "R": table(SAMPLE, sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "R by cell": table(SAMPLE, cells_as_rows=True, sep="\t", index_label=False),
    "all quoted": table(SAMPLE, quoting=csv.QUOTE_ALL),
    "all quoted, with spaces": table(SAMPLE, quoting=csv.QUOTE_ALL, sep=" "),
    "floats": table(SAMPLE, values=SAMPLE.counts * 1.0, float_format="%.3e"),
    "points": table(SAMPLE, values=SAMPLE.counts * 1.0),
    "German": table(SAMPLE, values=SAMPLE.counts * 1.0, sep=";", decimal=","),
    "Windows": b"\xef\xbb\xbf" + PLAIN.replace(b"\n", b"\r\n"),
    "old Mac": PLAIN.replace(b"\n", b"\r"),
    "no last line end": PLAIN.rstrip(),
    "padded": PLAIN.replace(b",", b" , ").replace(b"\n", b",,\n"),
    "titled": b"Table S1" + b"," * 14 + b"\n" + b"," * 14 + b"\n" + PLAIN + b",,,\n\n",
    "BD Rhapsody": b"####\n## Run ##\n\n" + b"Cell_Index" + BY_CELL,
    "totals below": BY_CELL + b"Total" + b",99" * 12 + b"\n",
    "totals right": PLAIN.replace(b"\n", b",99\n").replace(b",99\n", b",Total\n", 1),
    "gzip": gzip.compress(PLAIN),
    "bzip2": bz2.compress(PLAIN),
    "xz": lzma.compress(PLAIN),
    "zstd": pa.compress(PLAIN, "zstd", asbytes=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_counts(form):
    dataset = load(FORMS[form])
    np.testing.assert_array_equal(dense(dataset), SAMPLE.counts)
    assert dataset.cells["cell"].to_pylist() == SAMPLE.cells
    assert feature_column(dataset, "feature") == SAMPLE.ids


def test_a_table_gives_the_clean_files_markers_in_blocks_of_any_size(monkeypatch):
    monkeypatch.setattr(Stream, "blocks", small_blocks(Stream.blocks))
    assert markers(load(table(CLEAN, lineterminator="\r\n"))) == twin()


def small_blocks(blocks):
    def split(self, *size):
        for block in blocks(self, *size):
            yield from (block[start : start + 997] for start in range(0, len(block), 997))

    return split


def test_columns_that_describe_the_genes_are_not_cells():
    header = "\t".join(
        ["Geneid", "Chr", "Start", "End", "Strand", "Length", *SAMPLE.cells, "Symbol"]
    )
    described = [[field] * 12 for field in ("chr1;chr1", 100, 900, "+", 800)]
    dataset = load(lines(SAMPLE.ids, *described, *SAMPLE.counts, SAMPLE.symbols, header=header))
    np.testing.assert_array_equal(dense(dataset), SAMPLE.counts)
    assert feature_column(dataset, "feature_name") == SAMPLE.symbols


def test_columns_that_describe_the_cells_become_cell_columns():
    header = ",".join(["", "barcode", "assigned_cluster", *SAMPLE.ids])
    labels = [range(1, 15), SAMPLE.cells, ['"T, naive"', "B"] * 7]
    dataset = load(lines(*labels, *SAMPLE.counts.T, delimiter=",", header=header))
    np.testing.assert_array_equal(dense(dataset), SAMPLE.counts)
    assert dataset.cells.to_pydict() == {
        "cell": SAMPLE.cells,
        "assigned_cluster": ["T, naive", "B"] * 7,
    }


@pytest.mark.parametrize("cells_as_rows", [False, True])
def test_cells_may_be_named_by_numbers(cells_as_rows):
    numbered = replace(SAMPLE, cells=[str(number) for number in range(14)])
    dataset = load(table(numbered, cells_as_rows=cells_as_rows, index_label="name"))
    np.testing.assert_array_equal(dense(dataset), SAMPLE.counts)


def test_the_caller_is_asked_if_the_names_do_not_tell_the_way_round():
    vague = table(replace(SAMPLE, cells=[*"abcdefghijklmn"], ids=[*"opqrstuvwxyz"]))
    assert refusal(vague).code == "unclear_orientation"
    np.testing.assert_array_equal(dense(load(vague, orientation="features_as_rows")), SAMPLE.counts)
    np.testing.assert_array_equal(dense(load(vague, orientation="cells_as_rows")), SAMPLE.counts.T)


def test_quoted_decimal_commas_do_not_join_the_fields_beside_them():
    dataset = load(b'gene,cell1,cell2,cell3\nACTB,"1,5",12,3\nCD4,10,0,"0,25"\n')
    np.testing.assert_array_equal(dense(dataset).T, [[1.5, 12, 3], [10, 0, 0.25]])


def test_a_missing_value_is_not_taken_for_zero():
    dataset = load(b"gene,cell1,cell2,cell3\nACTB,1,,3\nCD4,NA,0,1\nCD14,0,#N/A,2\n")
    np.testing.assert_array_equal(
        dense(dataset).T, [[1, np.nan, 3], [np.nan, 0, 1], [0, np.nan, 2]]
    )
    assert "3 values" in notices(dataset)["not_finite"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (PLAIN[:-9], "line 13, which begins 'ENSG00000000011', has 11 fields and not 15"),
        (PLAIN + b"LAST" + b",1" * 15 + b"\n", "has 16 fields and not 15"),
        (PLAIN + b"LAST,1,many" + b",1" * 12 + b"\n", "has 'many' in column 3"),
        (PLAIN.replace(b"ENSG00000000011", b"\xe9"), "not UTF-8"),
        (b"gene\tcell1\tcell2\nACTB\t1,234\t0\nCD4\t0\t1\n", "decimals or thousands"),
        (b"barcode,x,y\n" + lines(SAMPLE.cells, range(14), range(14), delimiter=","), "no columns"),
        (b"barcode,mito\n" + lines(SAMPLE.cells, range(14), delimiter=","), "cell annotations"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_told_with_their_place(data, message):
    assert message in refusal(data).detail


def test_a_merscope_export_has_its_positions_and_its_blanks_apart():
    ids = [str(10**38 + number) for number in range(14)]
    export = replace(SAMPLE, cells=ids, ids=[*SAMPLE.symbols[:10], "Blank-1", "Blank-2"])
    positions = np.arange(28.0).reshape(14, 2)
    rows = [ids[::-1], np.arange(14)[::-1] // 7, *positions[::-1].T]
    dataset = load(
        {
            "region_0/cell_by_gene.csv": table(export, cells_as_rows=True, index_label="cell"),
            "region_0/cell_metadata.csv": lines(
                *rows, delimiter=",", header="EntityID,fov,center_x,center_y"
            ),
            "region_0/detected_transcripts.csv": b",barcode_id,global_x\n0,1,2\n",
        }
    )
    np.testing.assert_array_equal(dense(dataset), SAMPLE.counts)
    np.testing.assert_array_equal(dataset.embeddings["spatial"], positions)
    assert dataset.summary.feature_types == {"Gene Expression": 10, "Negative Control": 2}


def test_a_cosmx_export_is_joined_by_field_and_number_without_its_background_rows():
    keys = [np.arange(14) // 7 + 1, np.arange(14) % 7]
    is_cell = keys[1] > 0
    positions = np.arange(28.0).reshape(14, 2)
    header = ",".join(["fov", "cell_ID", *SAMPLE.symbols[:11], "NegPrb3"])
    described = "fov,cell_ID,CenterX_local_px,CenterY_local_px,CenterX_global_px,CenterY_global_px"
    rows = [column[is_cell][::-1] for column in (*keys, keys[1], keys[1], *positions.T)]
    dataset = load(
        {
            "Lung_exprMat_file.csv": lines(*keys, *SAMPLE.counts.T, delimiter=",", header=header),
            "Lung_metadata_file.csv": lines(*rows, delimiter=",", header=described),
            "Lung_fov_positions_file.csv": b"fov,x_global_px,y_global_px\n1,0,0\n",
        }
    )
    np.testing.assert_array_equal(dense(dataset), SAMPLE.counts[is_cell])
    np.testing.assert_array_equal(dataset.embeddings["spatial"], positions[is_cell])
    assert dataset.cells["cell"][6].as_py() == "c_2_1"
    assert dataset.summary.feature_types == {"Gene Expression": 11, "Negative Control": 1}
