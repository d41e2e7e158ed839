"""What the files cannot say, and how large they may be. Light to import, and flat for queries."""

from typing import Literal

from pydantic import Field

from semitones_engine.spec.options import Auto, Options
from semitones_engine.spec.summary import ValueKind


class ReadOptions(Options):
    """Settles what cannot be known from the files."""

    matrix: str | None = None
    """Which of several matrix files to read: its path, or a part of it that only it has."""
    orientation: Auto | Literal["features_as_rows", "cells_as_rows"] = "auto"
    """`auto` goes by what the names look like, and for Matrix Market by the label counts."""
    genome: str | None = None
    """Which genome's genes to use, where there are several."""
    values: Auto | ValueKind = "auto"
    """What the values of the main matrix are. `auto` tells from the numbers."""
    absent_features: Literal["apart", "zero"] = "apart"
    """Of several samples: whether features that one lacks are set apart, or count as zero there."""
    log_base: float | None = Field(default=None, gt=1, le=1000)
    """The base to which the main matrix was logged, if the numbers do not show it."""


class CellTableOptions(Options):
    """How a table of coordinates or annotations is joined to a dataset."""

    cell_column: str | None = None
    """The column of cell names or, in a sample sheet, of samples. By default, the one that fits."""
    sheet: str | None = Field(default=None, max_length=200)
    """Which sheet of a workbook. By default, the first that names the cells or samples."""
    coordinates: list[str] = Field(default=[], max_length=200)
    """Columns that make an embedding. By default `x`, `y`, `z` and runs such as `UMAP_1`."""
    embedding: str | None = Field(default=None, min_length=1, max_length=200)
    """The name of that embedding. By default it follows the columns."""
    spatial: bool | None = None
    """Whether the coordinates are positions in a tissue. By default it follows the name."""
    categorical: list[str] = Field(default=[], max_length=200)
    """Columns whose numbers are labels, such as clusters or batches."""
    decimal: Auto | Literal[".", ","] = "auto"
    """The decimal mark of a text table."""
    prefix: str = Field(default="", max_length=50)
    """Put before every new name, for when the dataset has the plain one already."""


class ReadLimits(Options):
    """Input past any of these is refused."""

    max_cells: int = Field(default=10_000_000, ge=1, lt=2**31)
    """Cells, spots or barcodes, empty ones included."""
    max_features: int = Field(default=2_000_000, ge=1, lt=2**31)
    max_bytes: int = Field(default=200 * 10**9, ge=1)
    """Size of the input once decompressed."""
    max_members: int = Field(default=10_000, ge=1)
    """Files in an upload, those inside archives included."""
    max_hdf5_objects: int = Field(default=100_000, ge=1)
    """Groups and arrays in an HDF5 file, or files in a zipped zarr store."""
    max_annotation_bytes: int = Field(default=8 * 10**9, ge=1)
    """Size of names, cell columns and embeddings, which are read into memory."""
    max_expansion: int = Field(default=200, ge=1)
    """How many times its own size a compressed file may grow, beyond `expansion_allowance`."""
    expansion_allowance: int = Field(default=10**9, ge=0)
    """Bytes to which any file may decompress, however small it is."""
    min_free_bytes: int = Field(default=256 * 10**6, ge=0)
    """Disk space that reading must leave free."""
