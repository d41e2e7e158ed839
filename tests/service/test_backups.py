"""Backups of a running service, by `semitones backup` and by the operator's own tools."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import update

from semitones_store import backups, checking, datasets, jobs, leftovers
from semitones_store.database import SQLITE_FILE
from semitones_store.errors import SetupError
from semitones_store.records import LeftoverRecord, now
from tests.client import expect, problem
from tests.servers import eventually
from tests.stalling import StalledDataset


class Work:
    """Finished work, and work of each sort that waits until `finish`."""

    def __init__(self, stack, file):
        api = self._api = stack.api
        kept, self.doomed = (api.ready(file)["id"] for _ in range(2))
        self.finished, self.doomed_job = (api.run(dataset=each) for each in (kept, self.doomed))
        self.markers = api.rows(self.finished, "markers")
        self._stalled = StalledDataset(stack, file)
        self.running = self._stalled.start(memory_bytes=2**60)
        self._stalled.mend()
        cell = expect(api.get(f"/v1/datasets/{kept}/cells"))["rows"][0]["cell"]
        started = [
            api.post("/v1/jobs", json={"kind": "testing", "dataset": kept}),
            api.post(f"/v1/datasets/{kept}/cells", content=f"cell,donor\n{cell},A\n"),
            api.post("/v1/datasets", content=file.read_bytes()),
        ]
        self.queued, self.table, self.unread = (expect(each, 202)["id"] for each in started)

    def finish(self):
        self._api.post(f"/v1/jobs/{self.running}/cancel")
        self.ends_well(self._api, self.queued, self.table)

    def ends_well(self, api, *job_ids):
        assert {api.job(job_id, wait=True)["status"] for job_id in job_ids} == {"succeeded"}
        eventually(lambda: expect(api.get(f"/v1/datasets/{self.unread}"))["status"] == "ready")
        for job in (self.finished, {"id": self.queued}, api.run(dataset=self.unread)):
            assert api.rows(job, "markers") == self.markers


def test_a_backup_restores_as_it_was_into_either_database(
    new_stack, redis_server, postgres_server, simulated_h5ad, tmp_path
):
    urls = {"broker_url": redis_server.new_url(), "database_url": postgres_server.new_url()}
    stack = new_stack(**urls).start()
    stack.api = stack.client("local")
    work = Work(stack, simulated_h5ad)
    assert stack.command("backup", tmp_path / "copy").returncode == 0
    work.finish()

    elsewhere = new_stack(database_url=postgres_server.new_url())
    assert "agree: 4 datasets" in elsewhere.command("restore", tmp_path / "copy").stdout
    with pytest.raises(SetupError, match="empty one"):
        backups.restore(elsewhere.store, tmp_path / "copy")

    restored = new_stack()
    restored.store.prepare()
    backups.restore(restored.store, tmp_path / "copy")
    restored.api.headers = stack.api.headers
    work.ends_well(restored.start().api, work.queued, work.table, work.running)
    assert checking.check(restored.store).is_clean


def test_what_is_deleted_during_a_backup_stays_until_its_end(stack, simulated_h5ad):
    dataset = stack.api.ready(simulated_h5ad)["id"]
    folder = stack.store.files.dataset(dataset)
    with stack.store.files.holding_removals():
        assert stack.api.delete(f"/v1/datasets/{dataset}").status_code == 204
        with stack.store.database.write() as session:
            session.execute(
                update(LeftoverRecord).filter_by(dataset_id=dataset).values(due_at=now())
            )
        leftovers.clear_noted(stack.store)
        assert any(folder.rglob("dataset.json"))
    eventually(lambda: not folder.exists())


def test_a_database_copied_before_its_folder_restores(new_stack, simulated_h5ad, tmp_path):
    stack, restored = new_stack().start(), new_stack()
    work = Work(stack, simulated_h5ad)
    with closing(sqlite3.connect(stack.data_dir / SQLITE_FILE)) as database:
        database.execute("VACUUM INTO ?", [str(tmp_path / SQLITE_FILE)])
    work.finish()
    later = stack.api.ready(simulated_h5ad)["id"]
    stack.api.delete(f"/v1/datasets/{work.doomed}")
    eventually(lambda: not any(stack.data_dir.glob("datasets/**/upload")))
    passing = shutil.ignore_patterns(f"{SQLITE_FILE}*", "broker", "cache")
    shutil.copytree(stack.data_dir, restored.data_dir, ignore=passing)
    shutil.copy(tmp_path / SQLITE_FILE, restored.data_dir)

    found = restored.command("check")
    assert found.returncode == 1
    assert f"Left over: {restored.store.files.dataset(later)}" in found.stdout
    assert f"(dataset {work.doomed} of local)" in found.stdout
    assert f"(job {work.doomed_job['id']} of local)" in found.stdout
    assert restored.command("check", "--repair").returncode == 0
    assert any(restored.data_dir.glob(f"set-aside/*/datasets/{later}/**/dataset.json"))

    jobs.cancel(restored.store, jobs.get(restored.store, "local", work.running))
    work.ends_well(restored.start().api, work.queued, work.table)
    assert "restore" in problem(restored.api.table(work.doomed_job, "markers"), 409, "job_failed")
    assert checking.check(restored.store).is_clean

    # A file that was cut short is found, and a folder that is not this database's is left alone.
    scores = restored.store.files.output(jobs.get(restored.store, "local", work.queued))
    os.truncate(scores / "scores.arrow", 100)
    assert [lost.job.id for lost in checking.check(restored.store).missing] == [work.queued]
    wrong = new_stack(database_url=f"sqlite:///{restored.data_dir / SQLITE_FILE}").store
    wrong.prepare()
    with pytest.raises(SetupError, match="in common"):
        checking.repair(wrong, checking.check(wrong))
    assert datasets.find_ready(restored.store, "local", work.unread)
