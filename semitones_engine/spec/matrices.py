"""Which of a dataset's matrices is analysed unless the caller names one."""

from collections.abc import Sequence

from semitones_engine.spec.summary import MatrixSummary


def default_matrix(matrices: Sequence[MatrixSummary]) -> MatrixSummary:
    """The matrix of a job that names none. It raises if none may be analysed unasked."""
    return best_matrix(matrices)


def best_matrix(matrices: Sequence[MatrixSummary]) -> MatrixSummary:
    """The matrix that `auto` takes: unscaled, with all the features, and counts if possible."""

    def merit(matrix: MatrixSummary) -> tuple[bool | int, ...]:
        # A layer such as `unspliced` holds counts, but only a part of them.
        whole = not matrix.name.startswith("layers/") or any(
            word in matrix.name.lower() for word in ("count", "raw", "umi")
        )
        return (
            matrix.n_entries > 0,
            matrix.values != "scaled",
            whole,
            matrix.n_features,
            matrix.values == "counts",
            matrix.name == "X",
        )

    return max(matrices, key=merit)
