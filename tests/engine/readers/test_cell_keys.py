"""Which column of a table is its key, however that is spelled; sheets, units and workbooks."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from semitones_engine.spec.errors import SemitonesError
from tests.engine.readers.test_cell_tables import add, parquet
from tests.engine.readers.writers import (
    annotated,
    cell_ranger,
    h5ad,
    lines,
    load,
    made_up,
    notices,
    stored,
    zipped,
)

N = 60
SAMPLE = made_up(N)
ORDER = np.random.default_rng(0).permutation(N)
NUMBERS = [str(number) for number in range(1, N + 1)]
SECOND = SAMPLE.cells[:5] + made_up(N, seed=1).cells[5:]


def dataset_of(tmp_path, cells=SAMPLE.cells, **obs):
    return stored(h5ad(annotated(replace(SAMPLE, cells=cells), obs=obs)), tmp_path)


def study_of(tmp_path, second=SECOND):
    other = replace(made_up(N, seed=1), cells=second)
    files = cell_ranger(SAMPLE, "GSM1_ctrl_") | cell_ranger(other, "GSM2_stim_")
    return stored(files, tmp_path), second


def labelled(keys, heading="barcode", **others):
    """In another order. Each cell's label is its place in the dataset."""
    table = pd.DataFrame({heading: keys, **others, "label": [f"L{n}" for n in range(len(keys))]})
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


def is_right(dataset):
    return dataset.cells["label"].to_pylist() == [f"L{n}" for n in range(len(dataset.cells))]


def refused(folder, table, **options):
    with pytest.raises(SemitonesError) as caught:
        add(folder, table, **options)
    return caught.value


@pytest.mark.parametrize("heading", ["cell_id", "Cell ID", "barcode", "EntityID", "id"])
def test_a_named_column_wins_over_row_numbers(tmp_path, heading):
    table = labelled(NUMBERS, heading, rank=ORDER + 1)
    table.index += 1
    assert is_right(add(dataset_of(tmp_path, NUMBERS), table.to_csv()))


def test_the_named_column_wins_although_fewer_of_its_rows_match(tmp_path):
    table = labelled([*NUMBERS[:10], *range(1000, 1050)], "cell")
    labels = add(dataset_of(tmp_path, NUMBERS), table.to_csv()).cells["label"].to_pylist()
    assert labels == [f"L{n}" for n in range(10)] + [None] * 50


@pytest.mark.parametrize(
    "table",
    [
        labelled(NUMBERS, "object").to_csv(),
        labelled(NUMBERS, "cell", barcode=ORDER + 1).to_csv(index=False),
        labelled([f"{n}000" for n in NUMBERS], "cell", object=NUMBERS).to_csv(index=False),
    ],
    ids=["row numbers", "two named", "the named one fits nothing"],
)
def test_the_caller_is_asked_where_the_key_is_in_doubt(tmp_path, table):
    folder = dataset_of(tmp_path, NUMBERS)
    assert refused(folder, table).code == "ambiguous_key"
    key = "object" if "object" in table else "cell"
    assert is_right(add(folder, table.replace("cell,object", "old,object"), cell_column=key))


def test_whole_number_ids_are_not_taken_for_the_values_of_a_cell_column(tmp_path):
    folder = dataset_of(tmp_path, NUMBERS, fov=[1, 2, 3] * 20)
    dataset = add(folder, "object,a\n1,x\n2,y\n", cell_column="object")
    assert dataset.cells["a"].to_pylist() == ["x", "y", *[None] * 58]


def test_row_numbers_from_one_are_not_ids_from_zero(tmp_path):
    folder = dataset_of(tmp_path, [str(n) for n in range(N)])
    table = pd.DataFrame({"label": [f"L{n}" for n in range(N)]})
    assert refused(folder, table.set_index(table.index + 1).to_csv()).code == "ambiguous_key"
    assert is_right(add(folder, table.to_csv()))


SPELLINGS = {
    "R": lambda cell: cell.replace("-", "."),
    "no suffix": lambda cell: cell[:-2],
    "a prefix": lambda cell: f"pbmc_3k_{cell}",
    "a prefix and no suffix": lambda cell: f"pbmc:{cell[:-2]}",
    "Seurat's merge": lambda cell: f"{cell}_2",
    "aggr": lambda cell: f"{cell[:-2]}-3",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("side", ["table", "dataset"])
def test_respelled_barcodes_are_joined_and_that_is_said(tmp_path, spelling, side):
    respelled = list(map(SPELLINGS[spelling], SAMPLE.cells))
    cells, keys = (SAMPLE.cells, respelled) if side == "table" else (respelled, SAMPLE.cells)
    dataset = add(dataset_of(tmp_path, cells), labelled(keys).to_csv())
    assert is_right(dataset)
    assert repr(keys[0]) in notices(dataset)["names_respelled"]


@pytest.mark.parametrize("form", ["X{}", "slide_2_{}", "{}-slide2"])
def test_other_names_may_be_respelled_too(tmp_path, form):
    table = labelled([form.format(n) for n in NUMBERS], "cell").to_csv()
    assert is_right(add(dataset_of(tmp_path, NUMBERS), table))


def test_a_merged_table_gives_one_sample_its_own_rows(tmp_path):
    others = [*SAMPLE.cells[:3], *made_up(N, seed=1).cells[3:]]
    keys = [f"{cell[:-2]}-2" for cell in SAMPLE.cells] + others
    assert is_right(add(dataset_of(tmp_path), labelled(keys).to_csv()))


def test_a_match_that_is_not_one_to_one_or_only_by_chance_is_refused(tmp_path):
    folder = dataset_of(tmp_path)
    twice = [f"{slide}_{cell}" for slide in "ab" for cell in SAMPLE.cells]
    chance = [f"b_{cell}" for cell in (*SAMPLE.cells[:3], *made_up(N, seed=1).cells)]
    for keys in (twice, chance):
        assert refused(folder, labelled(keys).to_csv()).code == "no_cells_match"


@pytest.mark.parametrize("forms", [("{}_1", "{}_2"), ("x.{}", "y.{}"), ("ctrl_{}", "stim_{}")])
def test_a_study_takes_the_names_of_any_merge(tmp_path, forms):
    folder, second = study_of(tmp_path)
    keys = [*map(forms[0].format, SAMPLE.cells), *map(forms[1].format, second)]
    assert is_right(add(folder, labelled(keys).to_csv()))


def test_slides_with_the_same_barcodes_need_their_sample_named(tmp_path):
    folder, _ = study_of(tmp_path, SAMPLE.cells)
    numbered = [f"{cell}_{n}" for n in (1, 2) for cell in SAMPLE.cells]
    assert refused(folder, labelled(numbered).to_csv()).code == "no_cells_match"
    assert refused(folder, labelled(SAMPLE.cells).to_csv()).code == "no_cells_match"
    table = labelled(SAMPLE.cells * 2, sample=["ctrl"] * N + ["stim"] * N)
    assert is_right(add(folder, table.to_csv()))


@pytest.mark.parametrize(
    "sheet",
    [
        "sample,age\nGSM2_stim,61\nGSM1_ctrl,34\n",
        "age;Sample ID\n34;CTRL\n61;stim\n70;other\n",
        "file,age\nrun/GSM1_ctrl_matrix.mtx.gz,34\nrun/GSM2_stim_matrix.mtx.gz,61\n",
        "sample,barcode,paired_with,age\nctrl,BC001,stim,34\nstim,BC002,ctrl,61\n",
    ],
)
def test_a_sample_sheet_gives_each_cell_its_samples_row(tmp_path, sheet):
    dataset = add(study_of(tmp_path)[0], sheet)
    assert dataset.cells["age"].to_pylist() == [34] * N + [61] * N


def test_a_sheet_may_go_by_any_column_and_its_numbers_are_not_cell_ids(tmp_path):
    folder = dataset_of(tmp_path, NUMBERS, donor=[101, 102, 103] * 20)
    dataset = add(folder, "donor,age,PC1,PC2\n102,7,0.1,0.2\n101,9,0.3,0.4\n")
    assert dataset.cells["age"].to_pylist() == [9, 7, None] * 20
    assert not dataset.embeddings
    assert "20 cells have no row: those of '103'" in notices(dataset)["unmatched_rows"]


def test_a_sheet_has_one_row_for_each_sample(tmp_path):
    folder, _ = study_of(tmp_path)
    error = refused(folder, "sample,lane\nctrl,1\nctrl,2\nstim,1\n")
    assert (error.code, "GSM1_ctrl" in error.detail) == ("repeated_rows", True)
    strangers = labelled(made_up(N, seed=5).cells, sample="ctrl")
    assert refused(folder, strangers.to_csv()).code == "no_cells_match"


@pytest.mark.parametrize("form", ["{}%", "{} %", "{} µm²", "{}ng/ul", "{}\u00a0°C", "{} reads"])
@pytest.mark.parametrize("write", [pd.DataFrame.to_csv, parquet])
def test_numbers_may_have_a_unit(tmp_path, form, write):
    values = [None, *(n / 4 for n in range(1, N))]
    table = pd.DataFrame({"v": [v and form.format(v) for v in values]}, index=SAMPLE.cells)
    assert add(dataset_of(tmp_path), write(table)).cells["v"].to_pylist() == values


def test_conditions_and_mixed_units_stay_labels(tmp_path):
    sizes = [f"{n} um" for n in range(N - 1)] + ["2 mm"]
    table = pd.DataFrame({"time": ["6h", "24h"] * 30, "size": sizes}, index=SAMPLE.cells)
    dataset = add(dataset_of(tmp_path), table.to_csv())
    assert [c.type for c in dataset.summary.cell_columns] == ["categorical"] * 2
    assert "'size' holds mostly numbers" in notices(dataset)["numbers_as_labels"]
    assert "'2 mm'" in notices(dataset)["numbers_as_labels"]


def test_a_sheet_may_be_typed_by_hand(tmp_path):
    folder = dataset_of(tmp_path, sample=["a", "b", "c"] * 20)
    rows = ["sample;drug;dose;bmi", "a;IFN b;1\u00a0250,5;21,5", "b;IFN\u00a0b;\uff17;30,1"]
    dataset = add(folder, "\n".join([*rows, "c;IFN b;n.d.;about 25"]))
    assert dataset.summary.cell_columns[1].levels == ["IFN b"]
    assert dataset.cells["dose"].to_pylist()[:3] == [1250.5, 7, None]
    assert "'about 25'" in notices(dataset)["numbers_as_labels"]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


ROWS = [[None, cell, 1 + n / 1000, f"L{n}", n > 0] for n, cell in enumerate(SAMPLE.cells)]
BOOK = workbook(
    Notes=[["Made on", "Monday"], ["by", "a script"]],
    Cells=[[None, "Table S1"], [], [None, "barcode", "score", "label", "kept"], *ROWS],
    Other=[["barcode", "other"], [SAMPLE.cells[0], 5]],
)


def test_a_workbook_gives_its_first_sheet_that_fits_or_the_one_named(tmp_path):
    folder = dataset_of(tmp_path)
    dataset = add(folder, BOOK)
    assert is_right(dataset)
    assert dataset.cells["score"].to_pylist()[:2] == [1, 1.001]
    assert dataset.cells["kept"].to_pylist()[:2] == [False, True]
    assert add(folder, BOOK, sheet="Other").cells["other"][0].as_py() == 5
    assert refused(folder, BOOK, sheet="Nope").code == "unknown_sheet"
    assert is_right(load(cell_ranger(SAMPLE) | {"cells.xlsx": BOOK}))


def edited(edit):
    with zipfile.ZipFile(io.BytesIO(BOOK)) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet = "xl/worksheets/sheet2.xml"
    return zipped(parts | {sheet: edit(parts[sheet])})


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: BOOK[:-50], "damaged_file"),
        (lambda: edited(lambda xml: xml[:-200]), "damaged_file"),
        (lambda: edited(lambda xml: xml.replace(b"1.001", b"one")), "damaged_file"),
        (lambda: edited(lambda xml: xml + b" " * 200_000), "too_many_annotation_bytes"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "unsupported_format"),
    ],
    ids=["cut off", "a sheet cut off", "wrong types", "too large", "xls"],
)
def test_a_bad_workbook_is_explained(tmp_path, make, code):
    limits = {"max_annotation_bytes": 100_000}
    assert refused(dataset_of(tmp_path), make(), limits=limits).code == code


@pytest.mark.parametrize(
    ("name", "headings", "method"),
    [
        ("UMAP.coords.tsv", "cell\tx\ty", "umap"),
        ("GSM1_tSNE.txt", "cell\tV1\tV2", "tsne"),
        ("positions.tsv", "cell\tx\ty", "spatial"),
        ("cells_with_umap.tsv", "cell\tx_centroid\ty_centroid", "spatial"),
    ],
)
def test_a_files_name_tells_what_plain_axes_are(name, headings, method):
    table = lines(SAMPLE.cells, range(N), ORDER, header=headings)
    (embedding,) = load(cell_ranger(SAMPLE) | {name: table}).summary.embeddings
    assert (embedding.name, embedding.spatial) == (method, method == "spatial")


def test_a_pipelines_other_files_make_no_noise():
    cells = pd.DataFrame({"cell_id": SAMPLE.cells, "x_centroid": ORDER, "y_centroid": ORDER})
    outlines = pd.concat([cells, cells]).to_csv().encode()
    files = {"cells.csv": cells.to_csv().encode(), "cells.parquet": parquet(cells)}
    files |= {"cell_boundaries.csv": outlines, "metrics_summary.csv": b"cells\n60\n"}
    dataset = load({"data.h5ad": h5ad(annotated(SAMPLE))} | files)
    assert notices(dataset) == {"table_joined": "Read 'spatial' from 'cells.parquet'."}
