"""A client that openapi-python-client makes from the served document, used as its users would."""

import importlib
import io
import os
import subprocess
import sys
from pathlib import Path

import anndata
import pyarrow.parquet as pq
import pytest

from tests.client import expect

WAIT = {"prefer": "wait=200"}


@pytest.fixture(scope="module")
def document(api):
    return expect(api.get("/openapi.json"))


@pytest.fixture(scope="module")
def load(api, tmp_path_factory):
    """Imports a module of the generated package. A route that it cannot serve fails this."""
    folder = tmp_path_factory.mktemp("client")
    (folder / "openapi.json").write_bytes(api.get("/openapi.json").content)
    (folder / "config.json").write_text('{"post_hooks": []}')
    options = ["--meta=none", "--output-path=generated", "--path=openapi.json"]
    program = Path(sys.executable).with_name("openapi-python-client")
    command = [program, "generate", *options, "--config=config.json", "--fail-on-warning"]
    subprocess.run(command, cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(os.fspath(folder))
        yield lambda name="": importlib.import_module(f"generated{name}")


@pytest.fixture(scope="module")
def call(load, embedded):
    settings = {"raise_on_unexpected_status": True, "httpx_args": {"trust_env": False}}
    with load().Client(embedded.url, **settings) as client:
        yield lambda name, *path, **query: load(f".api.{name}").sync(*path, client=client, **query)


@pytest.fixture(scope="module")
def dataset(load, call, simulated_h5ad):
    file = load(".types").File(io.BytesIO(simulated_h5ad.read_bytes()), "cells.h5ad")
    body = load(".models").CreateDatasetFilesBody(files=[file])
    return call("datasets.create_dataset", body=body, **WAIT)


def schemas_of_requests(document):
    """As text, with all that they refer to."""
    operations = [op for path in document["paths"].values() for op in path.values()]
    text = str([(op.get("parameters"), op.get("requestBody")) for op in operations])
    left = dict(document["components"]["schemas"])
    while referred := [name for name in left if f"schemas/{name}'" in text]:
        text += str([left.pop(name) for name in referred])
    return text


def test_defaults_of_requests_are_described_and_not_declared(document):
    text = schemas_of_requests(document)
    assert "'default':" not in text
    assert "is not scored. Default: `3`." in text


def test_a_preset_and_from_resolve_as_they_do_for_plain_json(api, load, call, dataset):
    models = load(".models")

    def run(plain, **typed):
        request = models.AnalysisRequest(kind=models.AnalysisRequestKind.TESTING, **typed)
        job = call("jobs.create_job", body=request, **WAIT).to_dict()
        assert job["request"] == {"kind": "testing", **plain}
        assert job["resolved"] == api.run(plain)["resolved"]
        return job

    # Without the preset's UMAP, which would take most of the suite's time to compile.
    paper = run(
        {"dataset": dataset.id, "preset": "paper", "embedding": {"umap": None}},
        dataset=dataset.id,
        preset="paper",
        embedding=models.EmbeddingOptions(umap=None),
    )
    stricter = run(
        {"from": paper["id"], "testing": {"alpha": 0.01}},
        from_=paper["id"],
        testing=models.TestingOptions(alpha=0.01),
    )
    assert stricter["resolved"]["testing"]["null"] == "pooled"
    assert stricter["resolved"]["embedding"]["method"] == "tfidf_svd"


def test_rows_come_as_objects(call, simulated_job):
    assert call("results.get_result", simulated_job["id"], "markers", top=1).rows[0]["rank"] == 1


@pytest.mark.parametrize("format_", ["json", "csv", "tsv", "gmt", "parquet"])
def test_a_table_is_downloaded_in_each_format(api, call, simulated_job, format_):
    file = call("results.download_result", simulated_job["id"], "markers", format_, top=2)
    assert file.payload.read() == api.table(simulated_job, "markers", format=format_, top=2).content


def test_a_datasets_tables_are_downloaded(call, dataset):
    for name, n_rows in (("cells", 400), ("features", 300)):
        file = call(f"datasets.download_{name}", dataset.id, "parquet")
        assert pq.read_table(file.payload).num_rows == n_rows


def test_the_h5ad_plots_and_values_are_fetched(load, call, simulated_job):
    job = simulated_job["id"]
    assert anndata.read_h5ad(call("results.get_h5ad", job).payload).shape == (400, 300)
    assert call("views.plot_markers", job).payload.read(4) == b"\x89PNG"
    svg = load(".models").PlotMarkersFormat.SVG
    assert b"<svg" in call("views.plot_markers", job, format_=svg).payload.read()
    assert len(call("views.get_feature_values", job, feature="gene_1").payload.read()) == 4 * 400
