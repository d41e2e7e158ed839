"""What a dataset holds, told without its numbers. Light to import: requests are checked on it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

GENES = "Gene Expression"
PEAKS = "Peaks"
ANTIBODIES = "Antibody Capture"
CONTROLS = "Negative Control"
SPIKE_INS = "Spike-in"
SUMMARY_ROWS = "Summary Row"
IN_TISSUE = "in_tissue"
"""The boolean cell column that tells Visium spots on the tissue from those off it."""
ABOVE_BACKGROUND = "above_background"
FIRST_COPY = "first_copy"
KEPT_BY_DEFAULT = {
    IN_TISSUE: "are off the tissue",
    ABOVE_BACKGROUND: "are taken for empty droplets",
    FIRST_COPY: "are exact copies of other cells",
}
"""Boolean cell columns, and why jobs leave out the cells that are false in them."""

ValueKind = Literal["counts", "binary", "normalized", "logged", "scaled"]


class Summary(BaseModel):
    model_config = ConfigDict(frozen=True)


class Notice(Summary):
    """Something left out or assumed, which a person should know."""

    code: str
    detail: str


class MatrixSummary(Summary):
    name: str = Field(description="`X`, `raw` or `layers/NAME`.")
    values: ValueKind = Field(
        description="`normalized` is depth-scaled and not logged (TPM, FPKM); `scaled` is centred."
    )
    n_features: int
    n_entries: int = Field(description="Values that are not zero.")
    feature_types: dict[str, int] = Field(description="Number of features of each type.")
    other_values: dict[str, ValueKind] = Field(
        default={}, description="Feature types whose values are of another kind than `values`."
    )
    fault: Notice | None = Field(
        default=None, description="Why jobs do not take this matrix unless they name it."
    )

    def values_of(self, feature_type: str) -> ValueKind:
        return self.other_values.get(feature_type, self.values)


class EmbeddingSummary(Summary):
    name: str
    dimensions: int
    spatial: bool = Field(description="Whether these are positions in a tissue.")


class ColumnSummary(Summary):
    name: str
    type: Literal["categorical", "boolean", "numeric"]
    n_levels: int | None = Field(default=None, description="Distinct values, unless numeric.")
    levels: list[str] | None = Field(default=None, description="The values, if 200 or fewer.")


class DatasetSummary(Summary):
    n_cells: int
    n_features: int
    matrices: list[MatrixSummary]
    embeddings: list[EmbeddingSummary] = []
    cell_columns: list[ColumnSummary] = []
    feature_types: dict[str, int]
    warnings: list[Notice] = []
