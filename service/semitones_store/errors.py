"""The service's members of the error family. Only the HTTP edge knows their status numbers."""

import errno
from typing import TypedDict

from semitones_engine.spec.errors import DataError, LimitError, OptionError, SemitonesError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
FILES_MISSING = "files_missing"


class NotFoundError(SemitonesError):
    """No such thing exists for this owner."""


class ConflictError(SemitonesError):
    """The thing is not in a state that allows this."""


class SetupError(SemitonesError):
    """The service cannot start as it is set up."""


class UnavailableError(SemitonesError):
    """A part of the service is down for now."""


class BusyError(SemitonesError):
    """The owner has too much work waiting."""


class InternalError(SemitonesError):
    """The fault is the service's, not the caller's."""


class DiskFullError(SemitonesError):
    """The data folder has no room."""


FAMILIES: dict[str, type[SemitonesError]] = {
    "data": DataError,
    "option": OptionError,
    "limit": LimitError,
    "not_found": NotFoundError,
    "conflict": ConflictError,
    "unavailable": UnavailableError,
    "busy": BusyError,
    "disk_full": DiskFullError,
    "internal": InternalError,
}
"""By the identifiers that the database holds, which never change."""


class StoredError(TypedDict):
    """An error as a failed job or dataset keeps it."""

    family: str
    code: str
    detail: str


def stored(error: SemitonesError) -> StoredError:
    family = next((name for name, type_ in FAMILIES.items() if isinstance(error, type_)), "data")
    return {"family": family, "code": error.code, "detail": error.detail}


def restored(error: StoredError) -> SemitonesError:
    return FAMILIES[error["family"]](error["code"], error["detail"])


def disk_full() -> DiskFullError:
    return DiskFullError(
        "disk_full", "The server's disk is full. Delete datasets or jobs, or tell its operator."
    )


def files_missing() -> NotFoundError:
    return NotFoundError(
        FILES_MISSING,
        "Its files are not in the server's data folder, as after a restore from a backup that "
        "lacked them. Delete it, and upload or run it again.",
    )


def internal_error() -> InternalError:
    return InternalError(
        "internal_error", "The service failed by a fault of its own. Its log has the details."
    )
