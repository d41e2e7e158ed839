import pytest

from semitones_engine.spec.read_options import ReadOptions
from semitones_store import datasets, jobs
from semitones_store.files import Upload
from semitones_store.settings import Settings
from semitones_store.store import Store


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    """An empty store on each database, with no API and no worker."""
    url = None
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_server").new_url()
    store = Store(Settings(data_dir=tmp_path, database_url=url, broker_url=None))
    store.prepare()
    yield store
    store.database.disconnect()


@pytest.fixture
def new_dataset(store):
    """Makes a dataset of an owner, with its job of reading queued."""

    def make(owner):
        with store.files.arrival(owner) as arrival:
            (arrival.files / "0").write_bytes(b"x")
            upload = Upload(arrival, ["file"], "0" * 64, 1)
            return datasets.create(store, owner, upload, name=None, options=ReadOptions())

    return make


@pytest.fixture
def claim(store):
    """Starts an attempt at one job, whether or not it is its turn."""

    def start(job_id):
        with store.database.write() as session:
            return jobs.start(store, session, job_id, "worker")

    return start
