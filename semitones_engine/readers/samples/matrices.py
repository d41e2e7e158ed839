"""Chooses the samples' matrices that go together, and streams them as one."""

from collections.abc import Iterator, Sequence

import numpy as np

from semitones_engine.readers.array_entries import compressed_entries
from semitones_engine.readers.samples.part import Part
from semitones_engine.readers.source import Entries, Notices, listing
from semitones_engine.spec.arrays import Int32s
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.matrices import best_matrix, fault_of, is_partial
from semitones_engine.spec.summary import MatrixSummary
from semitones_engine.storage.dataset import SparseMatrix


def matching_matrices(
    parts: Sequence[Part], notices: Notices, *, values_given: bool
) -> dict[str, list[MatrixSummary]]:
    """For each matrix of the study, the one that each sample gives. The main one is first."""
    offered = [part.dataset.summary.matrices for part in parts]
    main = [best_matrix(own) for own in offered] if values_given else _on_one_scale(parts)
    chosen = {"X": main}
    if len({matrix.name for matrix in main}) == 1:
        chosen = {main[0].name: main}
        for first in offered[0]:
            alike = [
                m
                for own in offered
                for m in own
                if (m.name, m.values) == (first.name, first.values)
            ]
            if len(alike) == len(parts):
                chosen.setdefault(first.name, alike)
    left = {
        matrix.name
        for number, own in enumerate(offered)
        for matrix in own
        if all(matrix is not used[number] for used in chosen.values())
    }
    if left:
        notices.add(
            "matrices_not_shared",
            f"The samples' {main[0].values} values were joined, from "
            f"{listing(sorted({matrix.name for matrix in main}))}. Other matrices "
            f"({listing(sorted(left))}) are not alike in every sample, and were left out.",
        )
    return chosen


def _on_one_scale(parts: Sequence[Part]) -> list[MatrixSummary]:
    """Each sample's best matrix among the kinds of values that all samples have."""
    offered = [_sound_matrices(part) for part in parts]
    if shared := set.intersection(*({matrix.values for matrix in own} for own in offered)):
        kind = best_matrix([m for m in offered[0] if m.values in shared]).values
        return [best_matrix([m for m in own if m.values == kind]) for own in offered]
    kinds = [best_matrix(own).values for own in offered]
    by_kind = "; ".join(
        f"{kind} in {listing((p.name for p, k in zip(parts, kinds, strict=True) if k == kind), 3)}"
        for kind in dict.fromkeys(kinds)
    )
    raise DataError(
        "different_values",
        f"The samples' values are not on one scale: {by_kind}. Send the counts of each; set "
        "`matrix` to a word that only the files to join have; or set `values` if they are alike.",
    )


def _sound_matrices(part: Part) -> list[MatrixSummary]:
    """Among other samples' values, a fault would no longer show."""
    matrices = part.dataset.summary.matrices
    best = best_matrix(matrices)
    if fault_of(best):
        raise DataError(
            "different_values",
            f"Sample {part.name!r} has only values that look imputed or smoothed, on which no "
            "p-value holds. Send its measured counts, or set `values` to join it all the same.",
        )
    return [m for m in matrices if m is best or not (is_partial(m.name) or fault_of(m))]


def joined_entries(matrices: Sequence[SparseMatrix], places: Sequence[Int32s]) -> Iterator[Entries]:
    """The samples' entries, with each sample's cells after those of the one before."""
    sizes = [int(matrix.indptr[-1]) for matrix in matrices]
    first_cell, before, total = 0, 0, sum(sizes)
    for matrix, place, size in zip(matrices, places, sizes, strict=True):
        for entries in entries_of(matrix):
            done = (before + entries.done * size) / total
            cells = entries.cells + np.int32(first_cell)
            yield Entries(cells, place[entries.features], entries.values, done)
        first_cell, before = first_cell + matrix.n_cells, before + size


def entries_of(matrix: SparseMatrix) -> Iterator[Entries]:
    shape = (matrix.n_cells, matrix.n_features)
    arrays = (matrix.indptr, matrix.indices, matrix.values)
    return compressed_entries("X", *arrays, shape=shape, by_cell=False)
