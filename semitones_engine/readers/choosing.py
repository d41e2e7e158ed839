"""Picks the matrix among an upload's files, and the files that belong to it, by their names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.hdf5 import holds_matrix
from semitones_engine.readers.members import Member
from semitones_engine.readers.signatures import ACCEPTED, unsupported
from semitones_engine.readers.source import Notices, listing
from semitones_engine.spec.errors import DataError, OptionError

FILTERING = {"filtered": 0, "raw": 2, "unfiltered": 2}
"""Lower wins; a name that says neither counts as 1."""
FORMAT_WORDS = frozenset(("matrix", "mtx", "h5", "gz", "tsv", "csv", "txt", "bed", "tar", "zip"))


def matrix_candidates(members: Sequence[Member], budget: Budget) -> list[Member]:
    candidates = [member for member in members if member.content in ("mtx", "hdf5")]
    if len(candidates) > 1:
        readable = [
            m for m in candidates if m.content == "mtx" or m.gzipped or holds_matrix(m, budget)
        ]
        candidates = readable or candidates[:1]
    if candidates:
        return candidates
    telling = [member for member in members if member.content in ("r", "html", "pointer")]
    if culprits := members if len(members) == 1 else telling:
        raise unsupported(culprits[0].name, culprits[0].content)
    names = listing(member.name for member in members) or "no data files"
    raise DataError(
        "no_matrix", f"There is no matrix in the upload, which holds {names}. {ACCEPTED}."
    )


def choose_matrix(candidates: Sequence[Member], wanted: str | None, notices: Notices) -> Member:
    pool = list(candidates) if wanted is None else _named(candidates, wanted)
    if not pool:
        raise OptionError(
            "unknown_matrix",
            f"No matrix file is called {wanted!r}. Set `matrix` to one of "
            f"{listing(m.name for m in candidates)}. (A layer of an h5ad is chosen in the job.)",
        )
    if len({sample_of(member) for member in pool}) > 1:
        raise DataError(
            "several_matrices",
            "The upload holds several matrices. Set `matrix` to one of "
            f"{listing(sorted(member.name for member in pool), most=100)}.",
        )
    chosen = min(pool, key=lambda member: (_filtering(member), member.content != "hdf5"))
    if others := [member.name for member in candidates if member is not chosen]:
        notices.add(
            "matrix_chosen",
            f"Read {chosen.name!r} and not {listing(others)}. Set `matrix` to read another.",
        )
    return chosen


def sample_of(member: Member) -> tuple[str, ...]:
    """Equal for the raw and filtered, and the .h5 and .mtx, forms of one matrix."""
    return tuple(word for word in _words(member.name) if word not in FILTERING)


def companion(
    matrix: Member, members: Sequence[Member], rivals: Sequence[Member], patterns: Sequence[str]
) -> Member | None:
    """The file in a role that is nearest to `matrix`, and no nearer to one of its `rivals`.

    A file has the role if its name matches one of `patterns`; an earlier pattern is preferred.
    """
    by_score = defaultdict(list)
    for member in members:
        name = PurePosixPath(member.name).name.lower()
        rank = next((n for n, pattern in enumerate(patterns) if re.search(pattern, name)), None)
        if rank is not None and member.content not in ("mtx", "hdf5"):
            folders, *words = _nearness(member, matrix)
            by_score[folders, -rank, *words].append(member)

    groups = (
        [member for member in by_score[score] if belongs(member, matrix, rivals)]
        for score in sorted(by_score, reverse=True)
    )
    if not (tied := next(filter(None, groups), None)):
        return None
    if len({tuple(_words(member.name)) for member in tied}) > 1:
        raise DataError(
            "ambiguous_files",
            f"Each of {listing(member.name for member in tied)} could belong to "
            f"{matrix.name!r}. Send only the one that does.",
        )
    return tied[0]


def belongs(member: Member, matrix: Member, rivals: Sequence[Member]) -> bool:
    nearness = _nearness(member, matrix)
    return all(nearness >= _nearness(member, rival) for rival in rivals)


def _named(candidates: Sequence[Member], wanted: str) -> list[Member]:
    """An exact path, or else a part that begins and ends with a word: `spliced` is only that."""
    part = re.compile(rf"(?<![^\W_]){re.escape(wanted.strip('/'))}(?![^\W_])")
    exact = [member for member in candidates if member.name == wanted]
    return exact or [member for member in candidates if part.search(member.name)]


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", name.lower()) if word not in FORMAT_WORDS]


def _filtering(member: Member) -> int:
    return next((FILTERING[w] for w in reversed(_words(member.name)) if w in FILTERING), 1)


def _nearness(member: Member, matrix: Member) -> tuple[tuple[int, int], int, int]:
    """Shared and unshared folders, then words of the file name; greater is nearer."""
    own, other = PurePosixPath(member.name), PurePosixPath(matrix.name)
    shared_folders = len(set(own.parents) & set(other.parents))
    own_words, other_words = set(_words(own.name)), set(_words(other.name))
    return (
        (shared_folders, 2 * shared_folders - len(own.parents) - len(other.parents)),
        len(own_words & other_words),
        -len(own_words ^ other_words),
    )
