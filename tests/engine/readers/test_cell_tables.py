import io
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from semitones_engine.readers import stage_cell_table
from semitones_engine.spec.errors import SemitonesError
from semitones_engine.spec.read_options import CellTableOptions, ReadLimits
from semitones_engine.storage import changes
from semitones_engine.storage import folder as storage
from tests.engine.readers.writers import cell_ranger, lines, made_up, notices, stored

SAMPLE = made_up(4)
TABLE = pd.DataFrame(
    {
        "x": [1.5, 2.25, -3.0, 1000.125],
        "y": [4, 5, 6, 7],
        "type": ["T, naive", "B", None, "None"],
        "depth": [10, 20, 30, 40],
        "doublet": [True, False, False, True],
    },
    index=pd.Index(SAMPLE.cells, name="barcode"),
)


def parquet(table):
    buffer = io.BytesIO()
    table.to_parquet(buffer)
    return buffer.getvalue()


FORMS = {
    "CSV": TABLE.to_csv(),
    "TSV": TABLE.to_csv(sep="\t"),
    "Parquet": parquet(TABLE),
    "Parquet without a named index": parquet(TABLE.rename_axis(None)),
    "semicolons and decimal commas": TABLE.to_csv(sep=";", decimal=","),
    "other order": TABLE[::-1].to_csv(),
    "R write.csv": TABLE.rename_axis(None).to_csv(quoting=2, na_rep="NA"),
    "R write.table": TABLE.to_csv(sep=" ", quoting=2, na_rep="NA", index_label=False),
    "row numbers, names last": TABLE.assign(cell=SAMPLE.cells).reset_index(drop=True).to_csv(),
    "two rows of headings": ",Position,,Labels,,\n" + TABLE.to_csv(),
    "Excel": "\ufeffMy cells,,,,,\r\n,,,,,\r\n" + TABLE.to_csv(lineterminator="\r\n") + ",,,,,\r\n",
}


@pytest.fixture
def folder(tmp_path):
    return stored(cell_ranger(SAMPLE), tmp_path)


def staged(folder, data, name="table", limits=None, **options):
    own = Path(tempfile.mkdtemp(dir=folder.parent))
    (own / "table").write_bytes(data.encode() if isinstance(data, str) else data)
    settings = {"options": CellTableOptions(**options), "limits": ReadLimits(**limits or {})}
    stage_cell_table(storage.open_dataset(folder), name, own / "table", own, **settings)
    return own


def add(folder, data, **options):
    own = staged(folder, data, **options)
    summary = changes.attach(folder, own, own.name)
    dataset = storage.open_dataset(folder)
    assert set(summary.embeddings) <= set(dataset.summary.embeddings)
    return dataset


def column(name, values, delimiter=","):
    return lines(SAMPLE.cells, values, delimiter=delimiter, header=f"cell{delimiter}{name}")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_coordinates_and_columns(folder, form):
    dataset = add(folder, FORMS[form])
    np.testing.assert_array_equal(dataset.embeddings["spatial"], TABLE[["x", "y"]])
    assert dataset.summary.embeddings[0].spatial
    others = TABLE.drop(columns=["x", "y"]).to_dict("list")
    others["type"] = ["T, naive", "B", None, "None"]
    assert dataset.cells.to_pydict() == {"cell": SAMPLE.cells, **others}
    assert [c.type for c in dataset.summary.cell_columns] == ["categorical", "numeric", "boolean"]


def test_unmatched_rows_and_cells_are_counted(folder):
    dataset = add(folder, TABLE.rename({SAMPLE.cells[0]: "stranger"}).to_csv())
    told = notices(dataset)["unmatched_rows"]
    assert "3 rows match a cell, 1 match none, and 1 cells have no row" in told
    assert dataset.cells["depth"].to_pylist() == [None, 20, 30, 40]
    assert np.isnan(dataset.embeddings["spatial"][0]).all()


def test_options_name_the_embedding_and_the_labels(folder):
    table = TABLE.rename(columns={"x": "UMAP_2", "y": "UMAP_1"})
    dataset = add(folder, table[["UMAP_2", "UMAP_1"]].to_csv())
    np.testing.assert_array_equal(dataset.embeddings["umap"], TABLE[["y", "x"]])
    options = {"coordinates": ["y", "x"], "embedding": "slide", "categorical": ["depth"]}
    dataset = add(folder, TABLE.to_csv(), spatial=True, **options)
    assert [(e.name, e.spatial) for e in dataset.summary.embeddings] == [
        ("umap", False),
        ("slide", True),
    ]
    assert dataset.cells["depth"].to_pylist() == ["10", "20", "30", "40"]
    dataset = add(folder, TABLE[["x", "y"]].to_csv(), embedding="tsne")
    assert not dataset.summary.embeddings[-1].spatial


def test_in_tissue_is_known_in_any_spelling(folder):
    flags = add(folder, column("In Tissue", ["1.0", "0", "NA", "1"])).cells["in_tissue"]
    assert flags.to_pylist() == [True, False, False, True]


def test_a_mark_that_reads_two_ways_needs_the_option(folder):
    with pytest.raises(SemitonesError, match=r"'15\.000'.*`decimal`"):
        add(folder, column("n", ["15.000", "3.250", "7", "8"], ";"))
    table = column("n", ["1,234", "2,000", "7", "NA"], "\t")
    with pytest.raises(SemitonesError, match=r"'1,234'.*`decimal`"):
        add(folder, table)
    assert add(folder, table, decimal=".").cells["n"].to_pylist() == [1234, 2000, 7, None]
    assert add(folder, table, decimal=",", prefix="b").cells["bn"].to_pylist()[0] == 1.234


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("cell,a\nfoo,1\n", {}, "The table has 'foo' and the dataset has '[ACGT]+-1'"),
        (TABLE.iloc[[0, 0, 1]].to_csv(), {}, "more than one row"),
        (TABLE.to_csv(header=False), {}, "should name the columns"),
        (TABLE.to_csv().replace("2.25", "2.2mm"), {}, "'x'.*'2.2mm'"),
        (TABLE.to_csv() + "a,b\n", {}, "'a,b' has 2 fields, and most have 6"),
        (TABLE.to_csv().encode("utf-16"), {}, "UTF-8"),
        (TABLE.to_csv(), {"coordinates": ["x", "q"]}, "no column 'q'"),
        (TABLE[[]].to_csv(), {}, "no column beside"),
        (parquet(TABLE)[:-20], {}, "damaged"),
    ],
    ids=lambda value: "",
)
def test_a_bad_table_is_explained_and_changes_nothing(folder, table, options, message):
    before = sorted(folder.iterdir())
    with pytest.raises(SemitonesError, match=message):
        add(folder, table, **options)
    assert sorted(folder.iterdir()) == before


def test_a_name_that_exists_is_refused_whole(folder):
    before = add(folder, column("type", "abcd")).summary
    with pytest.raises(SemitonesError, match="'type'") as caught:
        add(folder, TABLE.to_csv())
    assert caught.value.code == "name_taken"
    assert storage.open_dataset(folder).summary == before
    assert add(folder, TABLE.to_csv(), prefix="new_").cells["type"].to_pylist() == list("abcd")


def test_a_call_can_be_repeated_after_a_crash_at_any_point(folder, monkeypatch):
    table = staged(folder, TABLE.to_csv())
    before = storage.open_dataset(folder).summary
    with monkeypatch.context() as patch:
        patch.setattr(storage, "write_manifest", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            changes.attach(folder, table, "mark")
    assert storage.open_dataset(folder).summary == before
    after = changes.attach(folder, table, "mark")
    assert len(after.cell_columns) == 3
    assert changes.attach(folder, table, "mark") == after


def test_tables_added_at_once_are_all_kept(folder):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: add(folder, column(f"c{n}", [n] * 4)), range(8)))
    cells = storage.open_dataset(folder).cells
    assert [cells[f"c{n}"][0].as_py() for n in range(8)] == list(range(8))


def test_a_table_is_removed_whole_with_its_warnings(folder):
    before = storage.open_dataset(folder)
    changes.attach(folder, staged(folder, TABLE[1:].to_csv()), "mistake")
    kept = add(folder, column("kept", "abcd").replace(b"cell,", b"id,"), prefix="my_")
    assert kept.summary.warnings != before.summary.warnings
    summary = changes.remove(folder, tables=["mistake"])
    assert (summary.embeddings, summary.warnings) == ([], before.summary.warnings)
    assert storage.open_dataset(folder).cells.column_names == ["cell", "my_kept"]


def test_what_is_removed_stays_for_earlier_jobs_while_its_name_is_used_again(folder):
    times = []
    for scale in (1, 2, 3):
        if scale > 1:
            changes.remove(folder, columns=["depth"], embeddings=["spatial"])
        add(folder, (scale * TABLE[["x", "y", "depth"]]).to_csv())
        add(folder, TABLE[["y", "x"]].to_csv(), embedding=f"other{scale}")
        times.append(datetime.now(UTC))
    for scale, as_of in zip((1, 2, 3, 3), [*times, None], strict=True):
        dataset = storage.open_dataset(folder, as_of=as_of)
        assert dataset.cells["depth"].to_pylist() == list(scale * TABLE["depth"])
        np.testing.assert_array_equal(dataset.embeddings["spatial"], scale * TABLE[["x", "y"]])
        np.testing.assert_array_equal(dataset.embeddings["other2"], TABLE[["x", "y"]])
        assert dataset.n_removed == 2 * (scale - 1)


@pytest.mark.parametrize("unknown", [{"columns": ["cell"]}, {"tables": ["nothing"]}])
def test_a_removal_that_names_something_unknown_removes_nothing(folder, unknown):
    before = add(folder, TABLE.to_csv()).summary
    with pytest.raises(SemitonesError):
        changes.remove(folder, embeddings=["spatial"], **unknown)
    assert storage.open_dataset(folder).summary == before


def test_a_column_that_the_first_release_added_can_be_removed(folder):
    add(folder, TABLE.to_csv())
    manifest = json.loads((folder / storage.MANIFEST).read_text())
    del manifest["tables"], manifest["removals"]
    (folder / storage.MANIFEST).write_text(json.dumps(manifest))
    changes.remove(folder, columns=["type"])
    dataset = add(folder, column("type", "abcd"))
    assert dataset.cells.column_names == ["cell", "depth", "doublet", "type"]
    assert dataset.cells["type"].to_pylist() == list("abcd")
