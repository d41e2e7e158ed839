"""Filters and formats, on tables whose every value the test chose."""

import csv
import io
import json

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semitones_service.dependencies import LOCAL_OWNER
from semitones_store import jobs
from semitones_store.results.writing import write_results
from tests.client import expect, problem

NAMES = ["=1+1", "<b>", 'a"b', "a,b", "a\tb", "a\nb", "@x", "-1", "+cmd", "NA", "ü", "twin", "twin"]
FEATURES = [f"id{i}" for i in range(len(NAMES))]
REFERENCES = ["r3", "=r1", "r2", "r0"]


def make_rows():
    random = np.random.default_rng(0)
    return [
        {
            "feature": FEATURES[f],
            "feature_name": NAMES[f],
            "reference": reference,
            "rank": rank,
            "score": round(0.7 - rank / 10, 1),
            "q_value": [0.01, 0.1, 0.7, None][random.integers(4)],
        }
        for reference in REFERENCES
        for rank, f in enumerate(random.permutation(len(NAMES)), 1)
    ]


SCORES = make_rows()
TABLES = {
    "scores": SCORES,
    "markers": [row for row in SCORES if row["q_value"] == 0.01 and row["reference"] != "r2"],
    "nothing": [],
}
TEXT = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema(
    dict.fromkeys(["feature", "feature_name", "reference"], TEXT)
    | {"rank": pa.int32(), "score": pa.float32(), "q_value": pa.float32()}
)
N_LONG = 150_000
PEAKS = {
    "chr1:1-2": "chr1\t1\t2\tchr1:1-2",
    "chr1:1-2-1": "chr1\t1\t2\tchr1:1-2-1",
    "chr2_30_40": "chr2\t30\t40\tchr2_30_40",
    "X-0-6": "X\t0\t6\tX-0-6",
    "chr1_gl000191_random_7_80": "chr1_gl000191_random\t7\t80\tchr1_gl000191_random_7_80",
    "scaffold_12_3:4-5": "scaffold_12_3\t4\t5\tscaffold_12_3:4-5",
    "GL000194.1-8-9": "GL000194.1\t8\t9\tGL000194.1-8-9",
    "=1+1\tpeak": "chrM\t1\t9\t'=1+1_peak",
}
PEAK_NAMES = ["chr1:1-2", "chr1:1-2", *list(PEAKS)[2:-1], "chrM:1-9"]


@pytest.fixture(scope="module")
def job(embedded, simulated):
    job = embedded.api.run(kind="embedding", dataset=simulated["id"])
    tables = {name: pa.Table.from_pylist(rows, SCHEMA) for name, rows in TABLES.items()}
    tables["references"] = pa.table({"reference": REFERENCES})
    tables["features"] = pa.table({"feature": FEATURES, "feature_name": NAMES})
    tables["odd"] = pa.table({"=name": [None, "", "a"], "value": [np.nan, np.inf, 1e-300]})
    tables["long"] = pa.table(
        {"reference": pa.array(["a", "b"] * (N_LONG // 2), TEXT), "n": np.arange(N_LONG)}
    )
    tables["peaks"] = pa.table({"feature": list(PEAKS), "feature_name": PEAK_NAMES})
    tables["backwards"] = pa.table(dict.fromkeys(["feature", "feature_name"], ("chr1:9-5",)))
    tables["nodes"] = pa.Table.from_pylist([row | {"betweenness": 0.5} for row in SCORES])
    tables["edges"] = pa.Table.from_pylist(
        [
            {"reference": reference, "source": FEATURES[0], "target": target, "score": 0.25}
            for reference in REFERENCES
            for target in FEATURES[1:]
        ]
    )
    store = embedded.store
    write_results(store.files.output(jobs.get(store, LOCAL_OWNER, job["id"])), tables)
    return job


def filter_slowly(rows, reference=(), feature=(), top=None, max_q=None, direction="both"):
    if direction != "both":
        rows = [
            row for row in rows if row["score"] * {"positive": 1, "negative": -1}[direction] > 0
        ]
    best = slice(-top, None) if top and direction == "negative" else slice(top)
    if max_q is not None:
        rows = [row for row in rows if row["q_value"] is not None and row["q_value"] <= max_q]
    kept = []
    for name in REFERENCES:
        if not reference or name in reference:
            kept += [row for row in rows if row["reference"] == name][best]
    return [
        row for row in kept if not feature or {row["feature"], row["feature_name"]} & {*feature}
    ]


FILTERS = st.fixed_dictionaries(
    {},
    optional={
        "reference": st.lists(st.sampled_from(REFERENCES), max_size=3),
        "feature": st.lists(st.sampled_from(FEATURES + NAMES), max_size=4),
        "top": st.integers(1, 15),
        "direction": st.sampled_from(["positive", "negative", "both"]),
        "max_q": st.sampled_from([0, 0.01, 0.1, 0.5, 1]),
    },
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(table=st.sampled_from(list(TABLES)), filters=FILTERS, limit=st.integers(3, 60))
def test_pages_of_any_filter_add_up_to_the_slow_answer(api, job, table, filters, limit):
    expected = filter_slowly(TABLES[table], **filters)
    page = expect(api.table(job, table, limit=limit, **filters))
    rows = page["rows"]
    while page["next"]:
        assert len(page["rows"]) == limit
        page = expect(api.get(page["next"]))
        rows += page["rows"]
    assert (rows, page["total"]) == (expected, len(expected))


def test_json_has_a_thousand_rows_unless_told_otherwise(api, job):
    page = expect(api.table(job, "long"))
    assert (len(page["rows"]), page["total"]) == (1000, N_LONG)


def test_every_format_streams_all_of_a_long_table(api, job):
    expected = [*range(0, N_LONG, 2), *range(1, N_LONG, 2)]
    assert [row["n"] for row in api.rows(job, "long")] == expected
    parquet = pq.read_table(pa.BufferReader(api.table(job, "long", format="parquet").content))
    assert parquet["n"].to_pylist() == expected
    lines = api.table(job, "long", format="tsv").text.splitlines()
    assert lines == ["reference\tn", *(f"{'ab'[n % 2]}\t{n}" for n in expected)]


@pytest.mark.parametrize("table", TABLES)
def test_parquet_keeps_names_and_says_how_it_was_made(api, job, table):
    read = pq.read_table(pa.BufferReader(api.table(job, table, format="parquet").content))
    assert read["feature_name"].to_pylist() == [row["feature_name"] for row in TABLES[table]]
    assert json.loads(read.schema.metadata[b"resolved"]) == job["resolved"]
    assert json.loads(read.schema.metadata[b"versions"]) == job["versions"]


@pytest.mark.parametrize("query", [{}, {"limit": 1}])
@pytest.mark.parametrize(("name", "separator"), [("csv", ","), ("tsv", "\t")])
def test_names_stay_text_in_a_spreadsheet_and_numbers_are_short(api, job, name, separator, query):
    def shown(value):
        if value in ("=1+1", "@x", "+cmd", "=r1"):
            return f"'{value}"
        return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    text = api.table(job, "scores", format=name, **query).text
    expected = [{k: shown(v) for k, v in row.items()} for row in SCORES[: query.get("limit")]]
    assert list(csv.DictReader(io.StringIO(text), delimiter=separator)) == expected


def test_bed_reads_every_spelling_of_a_peak(api, job):
    lines = api.table(job, "peaks", format="bed").text.splitlines()
    assert lines == [f"{line}\t0\t." for line in PEAKS.values()]
    assert "chr1:9-5" in problem(api.table(job, "backwards", format="bed"), 422, "not_peaks")


@pytest.mark.parametrize("query", [{}, {"direction": "both"}, {"direction": "negative", "top": 2}])
def test_gmt_lists_present_features_by_default_and_keeps_names_as_text(api, job, query):
    shown = {"a\tb": "a b", "a\nb": "a b"} | {n: f"'{n}" for n in ("=1+1", "@x", "+cmd", "=r1")}
    rows = filter_slowly(SCORES, **{"direction": "positive"} | query)
    expected = []
    for reference in REFERENCES:
        names = [row["feature_name"] for row in rows if row["reference"] == reference]
        fields = [reference, "SEMITONES scores", *names]
        expected.append(list(dict.fromkeys(shown.get(field, field) for field in fields)))
    lines = api.table(job, "scores", format="gmt", **query).text.splitlines()
    assert [line.split("\t") for line in lines] == expected


def test_graphml_keeps_names_as_text_and_trees_apart(api, job):
    forest = nx.parse_graphml(api.table(job, "edges", format="graphml").text)
    assert nx.number_connected_components(forest) == len(REFERENCES)
    tree = nx.parse_graphml(api.table(job, "edges", format="graphml", reference="=r1").text)
    assert [name for _, name in tree.nodes.data("label")] == NAMES
    assert {value for _, value in tree.nodes.data("betweenness")} == {0.5}
    assert [weight for *_, weight in tree.edges.data("weight")] == [0.25] * (len(NAMES) - 1)


def test_headers_stay_text_and_json_has_no_nan(api, job):
    assert api.table(job, "odd", format="csv").text.startswith("'=name,value\n")
    assert [row["value"] for row in api.rows(job, "odd")] == [None, None, 1e-300]


def test_columns_come_in_the_order_asked(api, job):
    text = api.table(job, "nothing", format="csv", columns=["score,rank", "feature", "rank"]).text
    assert text == "score,rank,feature\n"


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("*/*", "application/json"),
        ("text/html,*/*;q=0.8", "application/json"),
        ("text/csv, */*", "text/csv"),
        ("text/csv;q=0.5, text/tab-separated-values", "text/tab-separated-values"),
        ("application/vnd.apache.parquet", "application/vnd.apache.parquet"),
        ("image/png", "application/problem+json"),
    ],
)
def test_accept_chooses_the_format(api, job, accept, media_type):
    response = api.get(f"/v1/jobs/{job['id']}/results/scores", headers={"Accept": accept})
    assert response.headers["content-type"].split(";")[0] == media_type


@pytest.mark.parametrize(
    ("table", "query", "code"),
    [
        ("markers", {"reference": "r9"}, "unknown_reference"),
        ("markers", {"feature": "TWIN"}, "unknown_feature"),
        ("markers", {"columns": "size"}, "unknown_column"),
        ("markers", {"format": "xlsx"}, "unknown_format"),
        ("markers", {"top": 0}, "invalid_request"),
        ("markers", {"gene": "twin"}, "invalid_request"),
        ("markers", {"format": "bed", "direction": "both"}, "not_peaks"),
        ("markers", {"format": "graphml"}, "format_not_applicable"),
        ("markers", {"format": "gmt", "columns": "feature_name"}, "format_not_applicable"),
        ("references", {"format": "bed"}, "format_not_applicable"),
        ("references", {"direction": "positive"}, "filter_not_applicable"),
        ("references", {"max_q": 0}, "filter_not_applicable"),
    ],
)
def test_a_filter_that_cannot_work_is_explained(api, job, table, query, code):
    problem(api.table(job, table, **query), 422, code)
