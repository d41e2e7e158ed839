"""A data folder written by release 0.1.0 opens whole. `freeze.py` made it, with its answers."""

import io
import json
import shutil
import tarfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import anndata
import networkx as nx
import pandas as pd
import pytest

from tests.client import expect
from tests.released.freeze import N_CELLS, content_of
from tests.stacks import Stack

READERS = {
    "parquet": pd.read_parquet,
    "csv": pd.read_csv,
    "tsv": lambda file: pd.read_csv(file, sep="\t"),
}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """Today's service on that folder, the `ids` of what it holds, and the release's `answers`."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    record = json.loads((folder / "record.json").read_text())
    with closing(Stack(folder)) as stack:
        yield SimpleNamespace(api=stack.start().api, data_dir=stack.data_dir, **record)


def assert_holds(new, old, place):
    """`new` says all that `old` said; an object may have gained fields."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), place
        for name, value in old.items():
            assert_holds(new[name], value, f"{place}.{name}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for i, value in enumerate(old):
            assert_holds(new[i], value, f"{place}[{i}]")
    elif isinstance(old, float):
        assert new == old or new == pytest.approx(old, rel=1e-5, nan_ok=True), place
    else:
        assert new == old, place


def graph_in(graphml):
    graph = nx.parse_graphml(graphml)
    return dict(graph.nodes(data=True)) | {frozenset(e): graph.edges[e] for e in graph.edges}


def test_every_answer_of_the_release_still_holds(old):
    for path, answer in old.answers.items():
        response = old.api.get(path)
        assert response.status_code == 200, (path, response.text)
        new = content_of(response)
        if path.endswith("graphml"):
            new, answer = graph_in(new), graph_in(answer)
        assert_holds(new, answer, path)


def test_every_dataset_and_job_is_listed(old):
    lists = [expect(old.api.get(f"/v1/{name}"))["items"] for name in ("datasets", "jobs")]
    assert {item["id"] for items in lists for item in items} >= set(old.ids.values())
    labelled = expect(old.api.get("/v1/jobs?label=sample=S7"))["items"]
    assert [job["id"] for job in labelled] == [old.ids["pooled"]]


@pytest.mark.parametrize("format_", READERS)
def test_every_table_is_had_in_each_format(old, format_):
    tables = {p: answer for p, answer in old.answers.items() if "?" not in p and "rows" in answer}
    assert len(tables) > 50
    for path, answer in tables.items():
        table = READERS[format_](io.BytesIO(old.api.get(path, params={"format": format_}).content))
        assert len(table) == answer["total"], path
        assert all(row.keys() <= set(table) for row in answer["rows"][:1]), path


@pytest.mark.parametrize("name", ["testing", "selection", "annotation", "coenrichment"])
def test_results_are_written_as_h5ad(old, name):
    response = old.api.get(f"/v1/jobs/{old.ids[name]}/results/h5ad")
    assert anndata.read_h5ad(io.BytesIO(response.content)).n_obs == N_CELLS


@pytest.mark.parametrize("name", ["testing", "of_slides", "annotation", "feature_sets"])
def test_results_have_a_report(old, name):
    assert "semitones-service 0.1.0" in " ".join(
        old.api.get(f"/v1/jobs/{old.ids[name]}/report").text.split()
    )


def test_every_plot_is_drawn(old):
    trees = old.answers[f"/v1/jobs/{old.ids['coenrichment']}/results/edges"]["rows"]
    for name, plot in (
        ("testing", "references?column=plate"),
        ("of_tissue", "feature?feature=gene_1"),
        ("of_peaks", "markers"),
        ("testing", "dots"),
        ("testing", "populations"),
        ("coenrichment", f"tree?reference={trees[0]['reference']}"),
    ):
        assert old.api.get(f"/v1/jobs/{old.ids[name]}/plots/{plot}").content[:4] == b"\x89PNG", plot


@pytest.mark.parametrize(
    ("name", "cached"),
    [("testing", True), *((n, False) for n in ("testing", "of_peaks", "of_slides"))],
)
def test_adding_a_reference_keeps_the_old_ones_and_their_scores(old, name, cached):
    job = old.answers[f"/v1/jobs/{old.ids[name]}"]
    if not cached:
        shutil.rmtree(old.data_dir / "datasets" / job["dataset"] / "cache", ignore_errors=True)
    results = f"/v1/jobs/{job['id']}/results"
    references = [row["reference"] for row in old.answers[f"{results}/references"]["rows"]]
    added = next(cell for i in range(1, N_CELLS) if (cell := f"cell_{i}") not in references)

    extended = old.api.run({"from": job["id"], "selection": {"add": [added]}})

    rows = old.api.rows(extended, "references")
    assert [row["reference"] for row in rows] == [*references, added]
    scores = {(r["reference"], r["feature"]): r["score"] for r in old.api.rows(extended, "scores")}
    for row in old.answers[f"{results}/scores"]["rows"]:
        assert scores[row["reference"], row["feature"]] == pytest.approx(row["score"], abs=1e-5)


def test_a_job_from_one_that_kept_its_samples_apart_integrates_them(old):
    job = old.api.run({"from": old.ids["batch"]})
    assert job["resolved"]["embedding"]["batch"] == "sample"
    assert {row["n_samples"] for row in old.api.rows(job, "references")} == {3}
