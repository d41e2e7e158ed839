"""The files of several paths that are read together, and what they are called. Light to import."""

import os
import resource
from collections.abc import Sequence
from pathlib import Path

USUAL_OPEN_FILES = 256


def path_names(paths: Sequence[Path]) -> dict[str, Path]:
    """Each path under as much of it as tells it from the others. A lone folder has no name."""
    absolute = _absolute(paths)
    if len(absolute) < 2:
        return {"" if path.is_dir() else path.name: path for path in absolute}
    top = os.path.commonpath(absolute)
    return {path.relative_to(top).as_posix(): path for path in absolute}


def common_name(paths: Sequence[Path]) -> str:
    """The name of the one path, or of the folder that holds them all."""
    return Path(os.path.commonpath(_absolute(paths))).name


def _absolute(paths: Sequence[Path]) -> list[Path]:
    # `resolve` would name a link for its target.
    return list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))  # noqa: PTH100


def files_under(paths: Sequence[Path]) -> dict[str, Path]:
    """The files that these paths are or hold, by name."""
    files: dict[str, Path] = {}
    for name, path in path_names(paths).items():
        if path.is_dir():
            inside = (found for found in sorted(path.rglob("*")) if found.is_file())
            files |= {Path(name, found.relative_to(path)).as_posix(): found for found in inside}
        else:
            files[name] = path
    return files


def allow_open_files(count: int) -> None:
    """Make room for as many open files, if the system allows: a study can have thousands."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = USUAL_OPEN_FILES + count
    if 0 <= soft < wanted:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
        )
