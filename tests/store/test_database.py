import subprocess
from datetime import datetime

import psycopg
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, text

from semitones_store import backups
from semitones_store.database import FAULTS, MIGRATIONS, OUTAGES
from semitones_store.errors import SetupError
from semitones_store.records import DatasetRecord, JobRecord, Record
from tests.servers import free_port
from tests.stacks import SEMITONES, environment


def test_the_migrations_build_the_tables_that_the_code_declares(store):
    store.database.migrate()
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Record.metadata) == []


def test_a_database_from_a_newer_release_is_refused(store):
    with store.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer release"):
        store.database.migrate()


def test_errors_and_lists_of_revision_0001_are_migrated(store):
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS))
    Record.metadata.drop_all(store.database.engine)
    with store.database.write() as session:
        session.execute(text("DROP TABLE alembic_version"))
        config.attributes["connection"] = connection = session.connection()
        command.upgrade(config, "0001")
        old = MetaData()
        old.reflect(connection)
        error = {"family": "LimitError", "code": "memory_limit", "detail": "Too large."}
        shared = {"owner": "one", "created_at": datetime(2026, 1, 1), "labels": {}, "error": error}
        shared["status"] = "failed"
        dataset = {"id": "ds", "sha256": "", "upload_bytes": 1, "ingest_job": "", "cache_bytes": 0}
        job = dict.fromkeys(["n_bytes", "attempt", "lost_attempts", "fraction"], 0)
        job |= {
            "id": "job",
            "dataset_id": "ds",
            "kind": "feature_sets",
            "quick": True,
            "inputs": {},
        }
        job |= {"published_at": shared["created_at"], "request": {"seed": 1, "sets": "x" * 10**5}}
        connection.execute(old.tables["datasets"].insert(), shared | dataset)
        connection.execute(old.tables["jobs"].insert(), shared | job)
    with pytest.raises(SetupError, match="earlier release"):
        backups.back_up(store, store.files.root / "copy")
    store.database.migrate()
    with store.database.read() as session:
        dataset, job = session.get(DatasetRecord, "ds"), session.get(JobRecord, "job")
    assert dataset.error == job.error == error | {"family": "limit"}
    assert job.brief == {"request": {"seed": 1}, "omitted": ["request.sets"]}
    assert (job.name, job.reference_names, job.memory_bytes) == (None, {}, 0)


def test_a_statement_that_can_never_work_is_no_outage(store):
    with pytest.raises(FAULTS) as raised, store.database.read() as session:
        session.execute(text("SELECT FROM WHERE"))
    assert not isinstance(raised.value, OUTAGES)


@pytest.mark.parametrize(
    ("name", "fault", "remedy"),
    [
        ("api", "no rights", "GRANT"),
        ("check-worker", "no tables", "SEMITONES_DATABASE_URL"),
        ("check-worker", "no server", "SEMITONES_DATABASE_URL"),
        ("check", "no tables", "No service has used"),
        ("check", "no address", "postgresql://"),
    ],
)
def test_a_command_explains_a_fault_of_the_database(postgres_server, tmp_path, name, fault, remedy):
    url = postgres_server.new_url()
    if fault == "no rights":
        with psycopg.connect(url) as connection:
            connection.execute("CREATE USER guest; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    url = {
        "no rights": url.replace("semitones@", "guest@"),
        "no server": url.replace(str(postgres_server.port), str(free_port())),
        "no address": "localhost",
    }.get(fault, url)
    variables = environment(data_dir=tmp_path, database_url=url)
    ended = subprocess.run([*SEMITONES, name], env=variables, capture_output=True, text=True)
    assert ended.returncode == 1
    assert remedy in ended.stderr
    assert len(ended.stderr.splitlines()) == 1
