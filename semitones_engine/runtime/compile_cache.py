"""A place for compiled kernels when neither the package's folder nor a home can be written."""

import atexit
import os
import shutil
import stat
import tempfile
from pathlib import Path

import numba


def use_temporary_cache() -> None:
    """Also for the kernels of other libraries, and of processes that this one starts."""
    folder = Path(tempfile.gettempdir(), f"semitones-kernels-{os.getuid()}")
    if not _make_private(folder):
        folder = Path(tempfile.mkdtemp(prefix="semitones-kernels-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    numba.config.reload_config()


def _make_private(folder: Path) -> bool:
    """The cache holds code that is run, so no one else may be able to write there."""
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError:
        return False
    found = folder.lstat()
    return found.st_uid == os.getuid() and found.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700
