"""One handle on everything that is kept."""

from datetime import datetime

from semitones_engine.storage import open_dataset
from semitones_engine.storage.dataset import Dataset
from semitones_store.database import Database
from semitones_store.errors import SetupError
from semitones_store.faults import explaining_faults
from semitones_store.files import Files
from semitones_store.queue import Queue
from semitones_store.records import DatasetRecord, JobRecord
from semitones_store.results import Results, open_results
from semitones_store.settings import Settings


class Store:
    """Making one touches nothing; `prepare` does."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.files = Files(settings.data_dir)
        self.database = Database(settings)
        self.queue = Queue(settings)

    def dataset(self, record: DatasetRecord, *, as_of: datetime | None = None) -> Dataset:
        """The arrays of a dataset that is ready, with what was removed after `as_of`."""
        return open_dataset(self.files.arrays(record), as_of=as_of)

    def results(self, job: JobRecord) -> Results:
        """Of a job that succeeded, with the names that its owner gave to references."""
        return open_results(self.files.output(job)).with_names(job.reference_names)

    def require_used(self) -> None:
        """A mistyped address must not pass for a service with nothing in it."""
        if self.database.state() == "unused":
            raise SetupError(
                "unused_database",
                "No service has used this database. Check SEMITONES_DATABASE_URL and "
                "SEMITONES_DATA_DIR.",
            )

    def prepare(self) -> None:
        with explaining_faults():
            self.files.create()
            self.database.migrate()
