"""Files that are read where they lie, in the folders that the operator has listed.

A path is judged by the file that it opens, not by its spelling, and is then read through that
open descriptor. So no link leads outside, even one that is put in place after the check.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from semitones_engine.spec.errors import DataError, LimitError, OptionError
from semitones_engine.spec.paths import allow_open_files, path_names
from semitones_engine.spec.skipped_files import is_wanted
from semitones_store.errors import NotFoundError
from semitones_store.settings import Settings

OWNER = "{owner}"
DESCRIPTORS = Path("/proc/self/fd")


@dataclass(frozen=True)
class ImportFolders:
    """Where one owner may read."""

    listed: list[Path]
    private: Path
    """The data folder holds everyone's data, and is never read even if it lies in a listed one."""

    @classmethod
    def of(cls, settings: Settings, owner: str) -> "ImportFolders":
        if not settings.import_dirs:
            raise OptionError(
                "imports_disabled",
                "This service reads no files from its own disks. Upload them, or ask its operator "
                "to list their folder in SEMITONES_IMPORT_DIRS.",
            )
        listed = [Path(folder.replace(OWNER, owner)) for folder in settings.import_dirs]
        return cls(listed, settings.data_dir)

    def holds(self, real: Path) -> bool:
        inside = any(real.is_relative_to(folder.resolve()) for folder in self.listed)
        return inside and not real.is_relative_to(self.private)

    def find(self, given: str) -> Path:
        """A relative path is looked for in each folder. One outside looks like one that is not."""
        # Through `..`, the answer would tell which folders there are outside.
        for folder in self.listed if ".." not in Path(given).parts else []:
            with suppress(OSError, RuntimeError):  # A loop of links raises either.
                if self.holds((folder / given).resolve(strict=True)):
                    return folder / given
        raise NotFoundError(
            "path_not_found",
            f"There is no {given[:300]!r} that the service may read for you. Give a file or folder "
            f"in {', '.join(repr(str(folder)) for folder in self.listed)}, without `..`.",
        )


@dataclass
class Opened:
    files: dict[str, Path] = field(default_factory=dict)
    """By name; each path is that of an open descriptor."""
    passed_over: list[str] = field(default_factory=list)
    """Links that lead elsewhere or nowhere, and what is neither a file nor a folder."""


@contextmanager
def open_files(settings: Settings, owner: str, given: Sequence[str]) -> Iterator[Opened]:
    """The files that these paths are or hold. They are only ever opened for reading."""
    folders = ImportFolders.of(settings, owner)
    named = path_names([folders.find(path) for path in given])
    most = settings.limits.max_members
    allow_open_files(most)
    opened = Opened()
    pending = [(Path(name), path, frozenset[Path]()) for name, path in reversed(named.items())]
    n_found = len(pending)
    with ExitStack() as stack:
        while pending:
            name, path, above = pending.pop()
            held = _hold(path, name, stack)
            real = held.readlink() if held else None
            if held is None or real is None or real in above or not folders.holds(real):
                opened.passed_over.append(name.as_posix())
            elif held.is_file() and above and not is_wanted(name.as_posix()):
                continue  # Reads and images lie beside a matrix, and would count as its size.
            elif not os.access(held, os.R_OK):
                raise _unreadable(name)
            elif held.is_file():
                opened.files[name.as_posix()] = held
            else:
                with os.scandir(held) as entries:
                    inner = [e.name for e, _ in zip(entries, range(most + 1), strict=False)]
                if (n_found := n_found + len(inner)) > most:
                    raise LimitError(
                        "too_many_members",
                        f"The path holds more than {most:,} files and folders. Give a folder "
                        "further down, or have the limit `max_members` raised.",
                    )
                pending += [(name / n, held / n, above | {real}) for n in sorted(inner)[::-1]]
        if not opened.files:
            raise DataError("no_files", "The path holds no file that the service may read.")
        yield opened


def _hold(path: Path, name: Path, stack: ExitStack) -> Path | None:
    """A path that stays with this file or folder. O_PATH neither reads nor waits for a pipe."""
    try:
        descriptor = os.open(path, os.O_PATH)
    except OSError:
        if path.is_symlink():
            return None
        raise _unreadable(name) from None
    stack.callback(os.close, descriptor)
    mode = os.fstat(descriptor).st_mode
    return DESCRIPTORS / str(descriptor) if stat.S_ISREG(mode) or stat.S_ISDIR(mode) else None


def _unreadable(name: Path) -> DataError:
    return DataError(
        "unreadable_file",
        f"The service cannot read {name.as_posix()!r}. Let its user read it, and try again.",
    )
