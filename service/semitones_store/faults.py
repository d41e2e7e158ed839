"""Faults of the database and the data folder, as an operator is told of them."""

from collections.abc import Iterator
from contextlib import contextmanager

from semitones_store.database import FAULTS
from semitones_store.errors import SetupError

_GRANT = "Let its user make and change tables: GRANT ALL ON SCHEMA public TO NAME."
_REMEDIES = {"42501": _GRANT, "3F000": _GRANT}
"""By SQLSTATE: insufficient privilege, and no schema to create in."""
_GENERAL_REMEDY = "Check SEMITONES_DATABASE_URL and SEMITONES_DATA_DIR."


@contextmanager
def explaining_faults() -> Iterator[None]:
    """For a command, where a fault of the database or the data folder is the operator's to mend."""
    try:
        yield
    except OSError as error:
        raise SetupError("no_data_folder", f"Cannot use the data folder: {error}") from error
    except FAULTS as error:
        cause = getattr(error, "orig", None) or error
        remedy = _REMEDIES.get(getattr(cause, "sqlstate", None) or "", _GENERAL_REMEDY)
        first_line = str(cause).partition("\n")[0].rstrip(".")
        detail = f"Cannot use the database: {first_line}. {remedy}"
        raise SetupError("no_database", detail) from error
