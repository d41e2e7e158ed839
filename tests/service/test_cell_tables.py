"""What a cell table's job reports and leaves, and taking a table away again."""

import pytest

from semitones_engine.storage import changes
from semitones_service.dependencies import LOCAL_OWNER
from semitones_store import datasets, jobs
from semitones_store.records import CELL_TABLE
from tests.client import WAIT, expect, problem
from tests.engine.readers.test_cell_tables import staged
from tests.servers import eventually


class Annotated:
    def __init__(self, api, file):
        self.api = api
        self.id = api.ready(file)["id"]
        self.url = f"/v1/datasets/{self.id}"
        rows = expect(api.get(f"{self.url}/cells", params={"limit": 10**6}))["rows"]
        self.cells = [row["cell"] for row in rows]

    def table(self, headings, fields, *, skip=0):
        rows = [f"{cell},{fields(n)}" for n, cell in enumerate(self.cells)]
        return "\n".join([f"cell,{headings}", *rows[skip:]])

    def send(self, table, headers=WAIT):
        return self.api.post(f"{self.url}/cells", content=table, headers=headers).json()

    def columns(self):
        """As the record and as the folder have them, which must agree."""
        described = [c["name"] for c in expect(self.api.get(self.url))["cell_columns"]]
        assert list(expect(self.api.get(f"{self.url}/cells"))["rows"][0]) == ["cell", *described]
        return described


@pytest.fixture
def dataset(api, simulated_h5ad):
    return Annotated(api, simulated_h5ad)


def test_each_job_reports_its_own_table_and_no_other(api, dataset):
    skipped = {"a": 3, "b": 3, "c": 0, "d": 7}
    sent = [dataset.send(dataset.table(n, str, skip=skip), {}) for n, skip in skipped.items()]
    for job, skip in zip(sent, skipped.values(), strict=True):
        told = [notice["detail"] for notice in api.job(job["id"], wait=True)["warnings"]]
        assert [f" {skip} cells have no row" in detail for detail in told] == [True] * bool(skip)


def test_a_table_is_in_the_dataset_only_if_its_job_succeeded(api, dataset):
    statuses = {}
    for name in "abcdef":
        job = dataset.send(dataset.table(name, str), {})
        eventually(lambda job=job: api.job(job["id"])["status"] != "queued")
        api.post(f"/v1/jobs/{job['id']}/cancel")
        statuses[name] = api.job(job["id"], wait=True)["status"]
    dataset.send(dataset.table("last", str))
    added = {name for name in dataset.columns() if name in statuses}
    assert added == {name for name, status in statuses.items() if status == "succeeded"}


def test_cancelling_takes_back_a_table_that_a_dead_attempt_had_attached(embedded, dataset):
    store, before = embedded.store, dataset.columns()
    record = datasets.find_ready(store, LOCAL_OWNER, dataset.id)
    job = jobs.draft(record, CELL_TABLE, request={}, inputs={}, quick=True)
    job.status, job.attempt, job.lease_until = "running", 1, jobs.lease_end(store)
    with store.database.write() as session:
        session.add(job)
    arrays = store.files.arrays(record)
    changes.attach(arrays, staged(arrays, dataset.table("left", str)), job.id)
    assert expect(embedded.api.post(f"/v1/jobs/{job.id}/cancel"))["status"] == "cancelled"
    assert dataset.columns() == before


def test_a_removed_table_stays_with_finished_jobs_and_its_names_can_be_used_again(api, dataset):
    before = dataset.columns()
    options = {
        "dataset": dataset.id,
        "embedding": {"source": "umap"},
        "subset": {"where": {"half": ["a"]}},
        "selection": {"n_references": 4},
    }

    def add(halves):
        headings = "UMAP_1,UMAP_2,half"
        return dataset.send(
            dataset.table(headings, lambda n: f"{n % 20},{n // 20},{halves[n % 2]}")
        )

    table, first = add("ab"), api.run(options)
    plot = f"/v1/jobs/{first['id']}/plots/references?embedding=umap&format=png"
    drawn = api.get(plot)
    assert drawn.status_code == 200

    assert api.delete(f"{dataset.url}/cells", params={"table": table["id"]}).status_code == 204
    assert (dataset.columns(), expect(api.get(dataset.url))["embeddings"]) == (before, [])
    problem(api.post("/v1/jobs", json={"kind": "testing", **options}), 422)
    assert api.get(plot).content == drawn.content

    add("ba")
    for job, cells in ((first, dataset.cells[::2]), (api.run(options), dataset.cells[1::2])):
        assert {row["reference"] for row in api.rows(job, "references")} <= set(cells)
    assert api.delete(f"{dataset.url}/cells", params={"column": "half"}).status_code == 204
    problem(api.delete(f"{dataset.url}/cells", params={"column": "half"}), 422)
    problem(api.delete(f"{dataset.url}/cells"), 422, "invalid_request")
