"""A sample as the join takes it."""

from dataclasses import dataclass

from semitones_engine.storage.dataset import Dataset

ONE_ALONE = "Leave it out, or set `matrix` to a word that only the files to join have"


@dataclass(frozen=True)
class Part:
    name: str
    dataset: Dataset
