"""How much is analysed, which most defaults follow."""

from dataclasses import dataclass

from semitones_engine.spec.summary import DatasetSummary


@dataclass(frozen=True)
class Shape:
    """How much is analysed. Until the values are read, the dataset's own size stands in."""

    n_cells: int
    n_features: int

    @classmethod
    def of(cls, summary: DatasetSummary) -> "Shape":
        return cls(summary.n_cells, summary.n_features)
