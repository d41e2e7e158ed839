"""Picks the matrix among an upload's files, and the files that belong to it, by their names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.source import Notices, listing
from semitones_engine.spec.errors import DataError, OptionError

FILTERING = {"filtered": 0, "raw": 2, "unfiltered": 2}
"""Lower wins; a name that says neither counts as 1."""
FORMAT_WORDS = frozenset(
    ("matrix", "mtx", "h5", "gz", "bz2", "xz", "zst", "tsv", "csv", "txt", "bed", "tar", "zip")
)


def choose_matrix(
    candidates: Sequence[InputFile], wanted: str | None, notices: Notices
) -> InputFile:
    pool = list(candidates) if wanted is None else named(candidates, wanted)
    if not pool:
        raise OptionError(
            "unknown_matrix",
            f"No matrix file is called {wanted!r}. Set `matrix` to one of "
            f"{listing(f.name for f in candidates)}. (A layer of an h5ad is chosen in the job.)",
        )
    if len({sample_of(file) for file in pool}) > 1:
        raise DataError(
            "several_matrices",
            "The upload holds several matrices. Set `matrix` to one of "
            f"{listing(sorted(file.name for file in pool), most=100)}.",
        )
    chosen = min(pool, key=lambda file: (_filtering(file), file.content != "hdf5"))
    if others := [file.name for file in candidates if file is not chosen]:
        notices.add(
            "matrix_chosen",
            f"Read {chosen.name!r} and not {listing(others)}. Set `matrix` to read another.",
        )
    return chosen


def sample_of(file: InputFile) -> tuple[str, ...]:
    """Equal for the raw and filtered, and the .h5 and .mtx, forms of one matrix."""
    return tuple(word for word in _words(file.name) if word not in FILTERING)


def companion(
    matrix: InputFile,
    files: Sequence[InputFile],
    rivals: Sequence[InputFile],
    patterns: Sequence[str],
) -> InputFile | None:
    """The file in a role that is nearest to `matrix`, and no nearer to one of its `rivals`.

    A file has the role if its name matches one of `patterns`; an earlier pattern is preferred.
    """
    by_score = defaultdict(list)
    for file in files:
        name = PurePosixPath(file.name).name.lower()
        rank = next((n for n, pattern in enumerate(patterns) if re.search(pattern, name)), None)
        if rank is not None and file.content not in ("mtx", "hdf5", "zarr"):
            folders, *words = _nearness(file, matrix)
            by_score[folders, -rank, *words].append(file)

    groups = (
        [file for file in by_score[score] if belongs(file, matrix, rivals)]
        for score in sorted(by_score, reverse=True)
    )
    if not (tied := next(filter(None, groups), None)):
        return None
    if len({tuple(_words(file.name)) for file in tied}) > 1:
        raise DataError(
            "ambiguous_files",
            f"Each of {listing(file.name for file in tied)} could belong to "
            f"{matrix.name!r}. Send only the one that does.",
        )
    return tied[0]


def belongs(file: InputFile, matrix: InputFile, rivals: Sequence[InputFile]) -> bool:
    nearness = _nearness(file, matrix)
    return all(nearness >= _nearness(file, rival) for rival in rivals)


def named(candidates: Sequence[InputFile], wanted: str) -> list[InputFile]:
    """An exact path, or else a part that begins and ends with a word: `spliced` is only that."""
    part = re.compile(rf"(?<![^\W_]){re.escape(wanted.strip('/'))}(?![^\W_])")
    exact = [file for file in candidates if file.name == wanted]
    return exact or [file for file in candidates if part.search(file.name)]


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", name.lower()) if word not in FORMAT_WORDS]


def _filtering(file: InputFile) -> int:
    return next((FILTERING[w] for w in reversed(_words(file.name)) if w in FILTERING), 1)


def _nearness(file: InputFile, matrix: InputFile) -> tuple[tuple[int, int], int, int]:
    """Shared and unshared folders, then words of the file name; greater is nearer."""
    own, other = PurePosixPath(file.name), PurePosixPath(matrix.name)
    shared_folders = len(set(own.parents) & set(other.parents))
    own_words, other_words = set(_words(own.name)), set(_words(other.name))
    return (
        (shared_folders, 2 * shared_folders - len(own.parents) - len(other.parents)),
        len(own_words & other_words),
        -len(own_words ^ other_words),
    )
