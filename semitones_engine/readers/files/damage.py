"""Turns what a format's library raises on a broken file into one clear error."""

import errno
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from semitones_engine.spec.errors import DataError

SYSTEM_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.EACCES, errno.ENOENT)
DAMAGE = (
    *(OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError, OverflowError),
    *(ZeroDivisionError, EOFError, zlib.error, pa.ArrowException),
)
"""h5py and zarr have no error of their own: what they raise depends on which part is broken."""


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Arrow's is also one of its own errors.
        raise
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno in SYSTEM_FAULTS:
            raise
        telling = error.args and not isinstance(error, TypeError | AttributeError | IndexError)
        raise damaged(name, error.args[-1] if telling else "a part has the wrong form") from error


def damaged(name: str, cause: object) -> DataError:
    return DataError(
        "damaged_file",
        f"{name!r} is damaged or cut short ({str(cause)[:300]}). Download or write it again.",
    )
