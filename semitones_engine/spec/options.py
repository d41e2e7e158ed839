"""The options of an analysis. Light to import: the API's request models are built from these."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from semitones_engine.spec.errors import OptionError

MAX_REFERENCES = 2000

Auto = Literal["auto"]
Stage = Literal["embedding", "selection", "scoring", "testing"]
STAGES: tuple[Stage, ...] = get_args(Stage)

Transform = Literal["none", "lognorm", "binarize", "tfidf"]
EmbeddingMethod = Literal["pca", "lsi", "tfidf_svd"]
SelectionMethod = Literal["cover", "dissimilar", "grid", "kmeans", "farthest", "manual"]
Kernel = Literal[
    "graph", "rbf", "laplacian", "cosine", "inverse_distance", "knn_jaccard", "supplied"
]
Correction = Literal["bh", "bonferroni"]

GridSide = Annotated[int, Field(ge=1, le=43)]
Names = Annotated[list[str], Field(max_length=MAX_REFERENCES)]
Columns = Annotated[list[str], Field(max_length=20)]
Where = dict[str, list[bool | int | float | str]]


class Options(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        """As `model_validate`, but a bad field is an `OptionError`."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            faults: dict[str, str] = {}
            for fault in error.errors():
                faults.setdefault(".".join(map(str, fault["loc"][:2])), fault["msg"])
            detail = " ".join(f"`{field}`: {message}." for field, message in faults.items())
            raise OptionError("invalid_option", detail) from None

    def given(self) -> dict[str, Any]:
        """The fields that were asked for, without those left to their defaults."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


class MatrixOptions(Options):
    """Which values are scored."""

    source: str = "auto"
    """`auto`, `X`, `raw` or `layers/NAME`."""
    transform: Auto | Transform = "auto"
    """`auto` binarises peaks, applies `lognorm` to other unlogged values and leaves the rest."""
    feature_type: str = "auto"
    """One of the dataset's feature types; `auto` prefers genes."""
    min_cells: int = Field(default=3, ge=1, le=10**9)
    """A feature detected in fewer cells is not scored."""


class SubsetOptions(Options):
    """Which cells are analysed. Empty cells and cells without coordinates never are."""

    where: Auto | Where = "auto"
    """Cell column to the values that are kept. `auto` leaves out spots off the tissue, empty
    droplets and exact copies. The last two stay out unless their column is named, or this is `{}`.
    """
    min_depth: float = Field(default=0, ge=0)
    """Cells whose values sum to less are left out."""


class UmapOptions(Options):
    """A UMAP of the computed components, as in the paper."""

    dimensions: int = Field(default=10, ge=2, le=100)
    neighbours: int = Field(default=15, ge=2, le=200)
    min_dist: float = Field(default=0.1, ge=0, le=1)


class EmbeddingOptions(Options):
    """The coordinates in which cells are near or far."""

    source: str = "auto"
    """`computed`, or an embedding of the dataset. `auto` takes spatial positions, else computes."""
    method: Auto | EmbeddingMethod | Literal["niche"] | None = "auto"
    """How to compute. `auto` is `niche` for a tissue, `lsi` for peaks, else `pca`; `tfidf_svd` is
    the paper's. Null leaves a tissue's positions as they are."""
    components: Auto | Annotated[int, Field(ge=2, le=200)] | None = "auto"
    umap: UmapOptions | None = None
    batch: str | None = "auto"
    """The cell column that names each cell's sample or slide. Samples are integrated, slides are
    kept apart, and it is a covariate. `auto` looks for one, and leaves it unused if the samples
    look like the populations themselves; null turns it off."""
    split_by: str | None = None
    """A cell column that splits each `batch` for integration, such as the treatment if a donor's
    cells had several. A comparison sets it to its condition where needed."""


class SelectionOptions(Options):
    """How reference cells are chosen."""

    method: Auto | SelectionMethod = "auto"
    """`auto` follows `cells`, `coordinates`, `grid` or `start` if given. Else it is `cover` for
    the `graph` kernel with an `adaptive` size, and `kmeans` otherwise."""
    n_references: Auto | Annotated[int, Field(ge=1, le=MAX_REFERENCES)] = "auto"
    rare: Auto | Annotated[int, Field(ge=0, le=50)] = "auto"
    """For `cover`: how many of the references are kept for populations of a few cells. Those that
    find none are dropped. `auto` adds up to 12 to an automatic number, and none to a given one."""
    start: str | None = None
    """First cell of `dissimilar` or `farthest`; by default the farthest from the centroid."""
    grid: Annotated[list[GridSide], Field(min_length=2, max_length=2)] | None = None
    """Squares along x and y for `grid`; by default 6 x 6."""
    min_distance: float = Field(default=0.25, gt=0, le=10)
    """For `grid`, in diagonals of one square."""
    cells: Names = []
    """The references of `manual`, by name."""
    coordinates: Annotated[list[list[float]], Field(max_length=MAX_REFERENCES)] = []
    """The references of `manual`, as points in the embedding; each takes its nearest cell."""
    add: Names = []
    """Cells that become references after those that the method chose."""


class SimilarityOptions(Options):
    """The neighbourhood of a reference."""

    kernel: Auto | Kernel = "auto"
    """`auto` is `rbf` when `gamma` is given or for positions without `niche`, else `graph`."""
    gamma: Annotated[float, Field(gt=0, le=1e300)] | None = None
    """Decay of `rbf` and `laplacian`, in the embedding's units. By default it follows `size`."""
    size: Auto | Literal["adaptive"] | Annotated[int, Field(ge=2, le=10**9)] | None = "auto"
    """Cells in a neighbourhood. `adaptive` lets each `graph` neighbourhood find its own size."""
    source: str | None = None
    """For `supplied`: an embedding of the dataset with one column of similarities per reference."""
    columns: Names = []
    """For `supplied`: numeric cell columns, one per reference."""

    @model_validator(mode="after")
    def _one_width(self) -> Self:
        if self.gamma is not None and self.size not in ("auto", None):
            raise ValueError("`gamma` and `size` both set the width; give one of them")
        return self


class ScoringOptions(Options):
    standardize: bool = True
    """Divide by the feature's standard deviation; if false, by its variance."""
    composition: Columns = []
    """Cell columns by which each neighbourhood's make-up is reported."""


class TestingOptions(Options):
    null: Literal["calibrated", "pooled"] = "calibrated"
    """`pooled` is the paper's test. It reports false markers; use it to reproduce the paper."""
    correction: Correction = "bh"
    """Applied within each reference."""
    alpha: float = Field(default=0.05, gt=0, le=1)
    n_sds: Annotated[float, Field(gt=0)] | None = None
    """If given, a pair is significant when |z| reaches it, and `alpha` is not used."""
    covariates: Columns = []
    """Cell columns, such as batch or donor, whose effects must not pass for markers."""
    adjust_depth: bool = True
    """Treat sequencing depth as a covariate of the `calibrated` test."""
    cross_fit: bool = True
    """Test the features that built the embedding on neighbourhoods built without them."""


class AnalysisOptions(Options):
    seed: int = Field(default=0, ge=0, lt=2**32)
    preset: Literal["paper"] | None = None
    """Fills in the paper's settings for the kind of data; fields given beside it win."""
    matrix: MatrixOptions = MatrixOptions()
    subset: SubsetOptions = SubsetOptions()
    embedding: EmbeddingOptions = EmbeddingOptions()
    selection: SelectionOptions = SelectionOptions()
    similarity: SimilarityOptions = SimilarityOptions()
    scoring: ScoringOptions = ScoringOptions()
    testing: TestingOptions = TestingOptions()
