"""Sorts an upload's files by the sample that they belong to, going by their names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from semitones_engine.readers.files.choosing import named
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.samples.naming import runs, sample_names, telling_parts, words


@dataclass(frozen=True)
class SampleFiles:
    name: str
    matrices: list[InputFile]
    """The forms of its matrix, such as raw and filtered."""
    files: list[InputFile] = field(default_factory=list)
    """Its label files, positions and tables."""


def group_samples(
    candidates: Sequence[InputFile], files: Sequence[InputFile], wanted: str | None
) -> tuple[list[SampleFiles], list[InputFile]]:
    """The samples that have a matrix called `wanted`, by name; and the files of no one sample."""
    by_path = defaultdict(list)
    for matrix in candidates:
        by_path[telling_parts(matrix.name)].append(matrix)
    chosen = {file.name for file in (candidates if wanted is None else named(candidates, wanted))}
    if wanted is None and any("per_sample_outs/" in name for name in chosen):
        # Cell Ranger's `multi` also writes the pool that its samples were taken from.
        chosen = {name for name in chosen if "multi/count/" not in name}
    paths = [path for path, forms in by_path.items() if any(f.name in chosen for f in forms)]
    if len(paths) < 2:
        return [], list(files)

    samples = {
        path: SampleFiles(name, by_path[path])
        for path, name in zip(paths, sample_names(paths), strict=True)
    }
    matrices = {matrix.name: path for path, forms in by_path.items() for matrix in forms}
    shared = []
    for file in files:
        owner = matrices.get(file.name) if file.name in matrices else _owner(file.name, matrices)
        if owner is None:
            shared.append(file)
        elif owner in samples:
            samples[owner].files.append(file)
    return sorted(samples.values(), key=lambda sample: sample.name), shared


def _shared_folders(one: str, other: str) -> int:
    """How many characters of both paths are the same folders."""
    end = 0
    while (stop := one.find("/", end) + 1) and other.startswith(one[:stop]):
        end = stop
    return end


def _owner(name: str, matrices: dict[str, tuple[str, ...]]) -> tuple[str, ...] | None:
    """The sample with the nearest folder or, among several, the one that the file is named for."""
    folders = {matrix: _shared_folders(name, matrix) for matrix in matrices}
    depth = max(folders.values())
    near = {matrix: matrices[matrix] for matrix in matrices if folders[matrix] == depth}
    if len(set(near.values())) == 1:
        return next(iter(near.values()))
    stretches = runs(words(name[depth:])[:30])
    named_for = defaultdict(set)
    for matrix, path in near.items():
        if (own := words("_".join(telling_parts(matrix[depth:])[:1]))) in stretches:
            named_for[len(own)].add(path)
    longest = named_for[max(named_for, default=0)]
    return longest.pop() if len(longest) == 1 else None
