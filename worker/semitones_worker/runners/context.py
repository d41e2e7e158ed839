"""What a runner is given."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from semitones_engine.runtime.progress import Progress
from semitones_engine.storage import open_dataset
from semitones_engine.storage.dataset import Dataset
from semitones_store.files import Files
from semitones_store.records import DatasetRecord, JobRecord
from semitones_store.settings import Settings


@dataclass(frozen=True)
class Context:
    job: JobRecord
    dataset: DatasetRecord
    files: Files
    settings: Settings
    progress: Progress

    @property
    def output(self) -> Path:
        """This attempt's own folder, empty at the start."""
        return self.files.output(self.job)

    @property
    def cache(self) -> Path:
        """Stages are kept by the names of columns, and a removal frees a name for other values."""
        n_removed = self._dataset.n_removed
        return self.files.cache(self.dataset.id) / (f"after-{n_removed}" if n_removed else "")

    @cached_property
    def _dataset(self) -> Dataset:
        """With all that the request could name, even if that has been removed since."""
        return open_dataset(self.files.arrays(self.dataset), as_of=self.job.created_at)

    def open_dataset(self) -> Dataset:
        return self._dataset
