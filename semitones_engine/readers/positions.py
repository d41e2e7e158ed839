"""Finds a tissue's positions, under any platform's names and wherever a file keeps them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semitones_engine.readers.annotations import is_spatial
from semitones_engine.readers.names import find_column
from semitones_engine.readers.source import Notices, Source, listing

PLATFORM_COLUMNS = (
    ("pxlcolinfullres", "pxlrowinfullres"),  # Visium
    ("imagecol", "imagerow"),  # Visium in Seurat
    *(
        tuple(form.format(axis) for axis in "xyz")
        for form in (
            *("center{}globalpx", "{}globalpx", "{}slidemm"),  # CosMx
            *("center{}", "global{}", "{}global"),  # MERSCOPE
            *("{}centroid", "{}location"),  # Xenium
            *("sdim{}", "centroid{}", "centroid{}um", "spatial{}", "{}spatial"),
        )
    ),
)
"""In their plain form, and the preferred first. Names local to a field of view are not here."""
PLAIN_COLUMNS = (
    *(
        tuple(form.format(axis) for axis in "xyz")
        for form in (
            *("{}", "{}coord", "coord{}", "{}coordinate", "{}pos", "pos{}", "{}position"),
            *("{}um", "{}pixel", "pixel{}", "{}px", "cell{}"),
        )
    ),
    ("spatial1", "spatial2", "spatial3"),
)
FIELD_COLUMNS = ("fov", "fovid", "fieldofview")
MIN_SPREAD_BETWEEN_FIELDS = 0.2
"""The share of the variance that lies between fields; two that lie side by side have 0.6."""


def position_columns(names: Iterable[str], *, platforms_only: bool = False) -> list[str]:
    """The columns of x, y and perhaps z among these, or none."""
    names = list(names)
    for wanted in PLATFORM_COLUMNS + (() if platforms_only else PLAIN_COLUMNS):
        axes = [find_column(names, [axis]) for axis in wanted]
        if axes[0] and axes[1]:
            return [axis for axis in axes if axis]
    return []


def settle_positions(source: Source, notices: Notices) -> set[str]:
    """Make an embedding of positions in cell columns. Returns the embeddings to pass over."""
    named = {name: e for name, e in source.embeddings.items() if is_spatial(name, e.shape[1])}
    field = find_column(source.columns, FIELD_COLUMNS)
    local = {name for name, e in named.items() if field and _overlap(e, source.columns[field])}
    whole = [name for name in named if name not in local]
    if not whole and (added := _add_from_columns(source, notices)):
        whole = [added]
        if field and _overlap(source.embeddings[added], source.columns[field]):
            local, whole = local | {added}, []
    if local and whole:
        notices.add(
            "local_positions",
            f"{listing(sorted(local))} is local to each field of view, so jobs use {whole[0]!r}.",
        )
    elif local:
        notices.add(
            "local_positions",
            f"The fields of view lie over each other in {listing(sorted(local))}. Add the global "
            f"positions, or set `embedding.batch` to {field!r} in jobs.",
        )
    elif {"spatial", "spatial_fov"} <= set(named) and not field:
        return {"spatial"}  # squidpy's names for CosMx's local and global positions.
    return local if whole else set()


def _add_from_columns(source: Source, notices: Notices) -> str | None:
    numeric = {
        name: column
        for name, column in source.columns.items()
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    }
    if not (axes := position_columns(numeric)):
        return None
    positions = np.column_stack([numeric[axis].to_numpy(zero_copy_only=False) for axis in axes])
    for other in source.embeddings.values():
        if other.shape[1] > 1 and np.allclose(other[:, :2], positions[:, :2], 1e-3, 1e-3, True):
            return None  # A map's coordinates, copied for plotting.
    name = "spatial_global" if "spatial" in source.embeddings else "spatial"
    source.embeddings[name] = positions
    if not position_columns(axes, platforms_only=True):
        tell_assumed(axes, notices)
    return name


def tell_assumed(axes: list[str], notices: Notices) -> None:
    notices.add(
        "spatial_assumed",
        f"{listing(axes)} were taken as positions in a tissue, which jobs use by default. If they "
        "are not, set `embedding.source` to `computed` in jobs.",
    )


def _overlap(positions: NDArray[Any], fields: pa.Array) -> bool:
    if pa.types.is_nested(fields.type):
        return False
    placed = np.isfinite(positions).all(axis=1)
    codes = fields.cast("str").fill_null("").dictionary_encode().indices.to_numpy()[placed]
    sizes = np.bincount(codes)
    if np.count_nonzero(sizes) < 2:
        return False
    centred = positions[placed] - positions[placed].mean(axis=0)
    between = sum((np.bincount(codes, axis) ** 2 / sizes.clip(min=1)).sum() for axis in centred.T)
    return bool(between < MIN_SPREAD_BETWEEN_FIELDS * (centred**2).sum())
