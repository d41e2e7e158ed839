"""What the files of several paths are called when they are read together. Light to import."""

import os
from collections.abc import Sequence
from pathlib import Path


def path_names(paths: Sequence[Path]) -> dict[str, Path]:
    """Each path under as much of it as tells it from the others. A lone folder has no name."""
    absolute = list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))  # noqa: PTH100
    if len(absolute) < 2:
        return {"" if path.is_dir() else path.name: path for path in absolute}
    top = os.path.commonpath(absolute)
    return {path.relative_to(top).as_posix(): path for path in absolute}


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
