"""Brings cell columns and embeddings from any source into the forms that a dataset stores."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from semitones_engine.readers.names import matches, plain
from semitones_engine.readers.source import Notices
from semitones_engine.spec.arrays import Float64s
from semitones_engine.spec.options import MAX_REFERENCES
from semitones_engine.spec.summary import IN_TISSUE, ColumnSummary, EmbeddingSummary

TEXT_KINDS = "OSUT"
"""NumPy's kinds of array that may hold text."""
MAX_LISTED_LEVELS = 200
MAX_DIMENSIONS = MAX_REFERENCES
"""The widest use of an embedding is as supplied similarities, one column per reference."""

SPATIAL_NAME = re.compile(
    r"(x_)?(global_?)?(spatial|xy|(tissue_)?positions?|centroids?|global$)(?!.*(umap|pca|tsne))",
    re.I,
)
LAYOUT_NAME = re.compile(r"umap|t-?sne", re.I)
ASSAY_NAME = re.compile(r"protein|antibod|adt|hto|count", re.I)


def leave_out(name: str, reason: str, notices: Notices) -> None:
    notices.add("left_out", f"{name[:200]!r} was left out: {reason}.")


def stored_columns(columns: Mapping[str, pa.Array], notices: Notices) -> dict[str, pa.Array]:
    """Each column as a text dictionary, booleans, integers or floats, with null for missing."""
    stored = {}
    for name, column in columns.items():
        if pa.types.is_nested(column.type):
            leave_out(name, "it holds more than one value per cell", notices)
        elif plain(name) != plain(IN_TISSUE):
            stored[name] = _stored_column(column)
        elif (flags := _flags(column)) is not None:
            stored[IN_TISSUE] = flags
        else:
            leave_out(name, "its values are not 0 and 1, or true and false", notices)
    if IN_TISSUE in stored and (off := stored[IN_TISSUE].false_count):
        notices.add(
            "off_tissue",
            f"{off:,} spots are not marked as on the tissue. Jobs leave them out unless "
            "`subset.where` is given.",
        )
    return stored


def _flags(column: pa.Array) -> pa.Array | None:
    """A spot of which nothing is said is not known to be on the tissue."""
    text = column.cast("str")
    on = matches(text, r"^(?i:1(\.0)?|true|yes)$")
    off = matches(text, r"^(?i:0(\.0)?|false|no)$")
    stated = len(text) - text.null_count - matches(text, "^nan$").true_count
    return on if 0 < on.true_count + off.true_count == stated else None


def _stored_column(column: pa.Array) -> pa.Array:
    if pa.types.is_boolean(column.type):
        return column
    if pa.types.is_integer(column.type):
        return column.cast(pa.int64(), safe=False)
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
        return pc.if_else(pc.is_finite(column), column, None)
    text = column.cast("str")
    levels = text.unique().drop_null()
    if pa.types.is_dictionary(column.type):  # Its order is the author's.
        ordered = column.dictionary.cast("str").unique()
        levels = ordered.filter(pc.is_in(ordered, levels))
    else:
        levels = levels.sort()
    return pa.DictionaryArray.from_arrays(pc.index_in(text, levels), levels)


def describe_column(name: str, column: pa.Array) -> ColumnSummary:
    if pa.types.is_boolean(column.type):
        levels = column.unique().drop_null().sort().cast("str").to_pylist()
        return ColumnSummary(name=name, type="boolean", n_levels=len(levels), levels=levels)
    if pa.types.is_dictionary(column.type):
        n_levels = len(column.dictionary)
        listed = column.dictionary.to_pylist() if n_levels <= MAX_LISTED_LEVELS else None
        return ColumnSummary(name=name, type="categorical", n_levels=n_levels, levels=listed)
    return ColumnSummary(name=name, type="numeric")


def numbers_from_text(array: NDArray[Any]) -> NDArray[Any]:
    """Digits stored as text, as some tools leave positions; any other array as it is."""
    with suppress(ValueError, TypeError):
        if array.dtype.kind in TEXT_KINDS:
            return array.astype(np.float64)
    return array


def fits_embedding(name: str, array: Any, n_cells: int, notices: Notices) -> bool:
    """Judge an `obsm` entry by its shape and type, before it is read."""
    if array.ndim != 2 or array.dtype.kind not in "biuf" or array.shape[0] != n_cells:
        leave_out(name, "it is not a table of numbers with one row per cell", notices)
    elif not 1 <= array.shape[1] <= MAX_DIMENSIONS:
        leave_out(name, f"an embedding has 1 to {MAX_DIMENSIONS:,} dimensions", notices)
    else:
        return True
    return False


def stored_embeddings(
    embeddings: Mapping[str, NDArray[Any]],
    notices: Notices,
    *,
    spatial: bool | None = None,
    not_spatial: Collection[str] = (),
) -> list[tuple[EmbeddingSummary, Float64s]]:
    """The usable embeddings: tissue positions first, then layouts made for viewing."""
    stored = []
    for name, array in embeddings.items():
        with np.errstate(invalid="ignore", over="ignore"):
            coordinates = np.array(array, np.float64, order="C")
        missing = ~np.isfinite(coordinates).all(axis=1)
        coordinates[missing] = np.nan
        if missing.all():
            leave_out(name, "no cell has coordinates in it", notices)
            continue
        if ASSAY_NAME.search(name) and (np.abs(np.rint(coordinates)) == coordinates).all():
            leave_out(name, "it holds counts, not coordinates", notices)
            continue
        if missing.any():
            notices.add(
                "missing_coordinates",
                f"{missing.sum():,} cells have no coordinates in {name!r}. Jobs that use it "
                "leave them out.",
            )
        dimensions = coordinates.shape[1]
        by_name = is_spatial(name, dimensions) and name not in not_spatial
        in_tissue = by_name if spatial is None else spatial
        summary = EmbeddingSummary(name=name, dimensions=dimensions, spatial=in_tissue)
        stored.append((summary, coordinates))
    return sorted(stored, key=lambda item: _rank(item[0]))


def is_spatial(name: str, dimensions: int) -> bool:
    return dimensions in (2, 3) and bool(SPATIAL_NAME.match(name))


def _rank(embedding: EmbeddingSummary) -> tuple[bool, bool, bool]:
    name = embedding.name
    return not embedding.spatial, name != "spatial", not LAYOUT_NAME.search(name)
