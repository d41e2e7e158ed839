"""Which of a dataset's matrices is analysed unless the caller names one."""

import re
from collections.abc import Sequence

from semitones_engine.spec.errors import DataError
from semitones_engine.spec.summary import GENES, MatrixSummary, Notice

SMOOTHED = "smoothed_values"

_PARTIAL = re.compile(
    r"spliced|ambiguous|nascent|mature|intron|ambient|background|contamin|soup(?!x)|noise(?!d)|"
    r"label+ed|veloc|^layers/(new|old|M[su])(_|$)",
    re.IGNORECASE,
)
_IMPUTED = re.compile(r"imput|magic|smooth|denois|alra|saver|scvi", re.IGNORECASE)
_ALL_COUNTS = re.compile(r"X|raw|layers/(?i:(raw|umis?|rna|counts?|total|x|[ _.-])+)")


def default_matrix(matrices: Sequence[MatrixSummary]) -> MatrixSummary:
    """The matrix of a job that names none. It raises if none may be analysed unasked."""
    best = best_matrix(matrices)
    if fault := fault_of(best):
        raise DataError(fault.code, fault.detail)
    return best


def best_matrix(matrices: Sequence[MatrixSummary]) -> MatrixSummary:
    """The matrix that `auto` takes: whole, measured, unscaled, and counts if possible."""

    def is_plain(matrix: MatrixSummary) -> bool:
        return bool(_ALL_COUNTS.fullmatch(matrix.name))

    # Counts are known to be whole if the matrix that was made from them has as many entries.
    sizes = {matrix.n_entries for matrix in matrices if is_plain(matrix)}

    def merit(matrix: MatrixSummary) -> tuple[bool | int, ...]:
        counts = matrix.values == "counts"
        return (
            matrix.n_entries > 0,
            not is_partial(matrix.name),
            fault_of(matrix) is None,
            matrix.values != "scaled",
            is_plain(matrix) or (counts and matrix.n_entries in sizes),
            matrix.feature_types.get(GENES, 0),
            matrix.n_features,
            counts,
            matrix.name == "X",
            is_plain(matrix),
            matrix.n_entries if counts else -matrix.n_entries,  # Imputing fills zeros in.
        )

    return max(matrices, key=merit)


def is_partial(name: str) -> bool:
    """Whether a layer of this name holds only some of the molecules, as `unspliced` does."""
    return bool(_PARTIAL.search(name))


def is_imputed(name: str) -> bool:
    return bool(_IMPUTED.search(name))


def fault_of(matrix: MatrixSummary) -> Notice | None:
    """Why a matrix may not be analysed unasked: by its numbers, or by its name."""
    named = matrix.values != "counts" and is_imputed(matrix.name)
    return matrix.fault or (smoothed_values(matrix.name) if named else None)


def smoothed_values(name: str) -> Notice:
    return Notice(
        code=SMOOTHED,
        detail=f"The values of {name!r} look imputed or smoothed over similar cells. Neighbours "
        "then share their noise, and no p-value holds. Send the measured counts, or set "
        f"`matrix.source` to {name!r} in a job to score these values all the same.",
    )
