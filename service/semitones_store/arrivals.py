"""Uploads on their way."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Arrival:
    """The folder of an upload on its way. Its process holds a lock, which ends when it dies."""

    folder: Path

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def lock(self) -> Path:
        return self.folder / "lock"

    @property
    def forwarding_note(self) -> Path:
        return self.folder / "destination"

    @property
    def reservation(self) -> Path:
        """Says how many bytes count against its owner's storage, until a record counts them."""
        return self.folder / "reserved"

    def reserved_bytes(self) -> int:
        with suppress(FileNotFoundError):
            return int(self.reservation.read_text() or 0)
        return 0

    def destination(self) -> list[str]:
        """The ids of the dataset and job that the files were moved to, if they were."""
        with suppress(FileNotFoundError):
            return self.forwarding_note.read_text().split()
        return []
