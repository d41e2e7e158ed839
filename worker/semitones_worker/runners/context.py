"""What a runner is given."""

from dataclasses import dataclass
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
        return self.files.cache(self.dataset.id)

    def open_dataset(self) -> Dataset:
        return open_dataset(self.files.arrays(self.dataset))
