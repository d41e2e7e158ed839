"""The dataset and its folder. Light to import."""

from semitones_engine.storage.folder import open_dataset

__all__ = ["open_dataset"]
