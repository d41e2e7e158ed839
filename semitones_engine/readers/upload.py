"""What every reader is given beside its file."""

from contextlib import ExitStack
from dataclasses import dataclass

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.source import Notices
from semitones_engine.spec.read_options import ReadOptions


@dataclass(frozen=True)
class Upload:
    files: list[InputFile]
    options: ReadOptions
    budget: Budget
    notices: Notices
    stack: ExitStack
    """Keeps files open until the dataset is stored: a `Source` reads its matrices lazily."""
