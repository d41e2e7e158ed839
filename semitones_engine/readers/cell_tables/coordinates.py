"""Finds the columns of a cell table that together are coordinates."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from semitones_engine.readers.names import matches, plain
from semitones_engine.readers.positions import position_columns, tell_assumed
from semitones_engine.readers.source import Notices, listing
from semitones_engine.readers.text.columns import MISSING_NUMBER, number_pattern
from semitones_engine.spec.arrays import Float64s
from semitones_engine.spec.errors import DataError, OptionError
from semitones_engine.spec.read_options import CellTableOptions

METHOD_IN_TITLE = re.compile(
    r"(?<![a-z])(?:pca|lsi|fdg|fle|mds|phate)(?![a-z])|umap|t[-_]?sne|diffmap|draw_graph",
    re.IGNORECASE,
)
NUMBERED = re.compile(r"x?(umap|tsne|pca?|lsi|dc|diffmap|phate|harmony|spatial|dim)(\d+)")


def split_coordinates(
    columns: Mapping[str, pa.Array], title: str, options: CellTableOptions, notices: Notices
) -> tuple[dict[str, Float64s], dict[str, pa.Array]]:
    """The embeddings in a table that is called `title`, and its remaining columns."""
    groups = _groups({n: c for n, c in columns.items() if n not in options.categorical}, options)
    guessed = options.embedding is None and options.spatial is None
    if guessed and (method := _method_in(title)):
        groups = _named_for(method, groups, columns, options)
    used = {name for group in groups.values() for name in group}
    embeddings = {
        name: np.column_stack([_axis(axis, columns[axis]) for axis in group])
        for name, group in groups.items()
    }
    if guessed and "spatial" in groups and len(plain(groups["spatial"][0])) == 1:
        tell_assumed(groups["spatial"], notices)
    return embeddings, {name: column for name, column in columns.items() if name not in used}


def _method_in(title: str) -> str | None:
    found = METHOD_IN_TITLE.search(title.rsplit("/", 1)[-1])
    return plain(found[0]) if found else None


def _named_for(
    method: str,
    groups: dict[str, list[str]],
    columns: Mapping[str, pa.Array],
    options: CellTableOptions,
) -> dict[str, list[str]]:
    """In a file such as `UMAP.coords.tsv`, axes with no telling name are that method's."""
    if method in groups:
        return groups
    for name, axes in groups.items():
        if name in ("dim", "coordinates") or len(plain(axes[0])) == 1:
            return {method if own == name else own: group for own, group in groups.items()}
    nameless = all(re.fullmatch(r"[vx]?\d+", plain(name)) for name in columns)
    if nameless and len(columns) > 1 and not groups and not options.categorical:
        return {method: list(columns)}
    return groups


def _groups(columns: Mapping[str, pa.Array], options: CellTableOptions) -> dict[str, list[str]]:
    found = _recognised(list(columns))
    if options.coordinates:
        if taken := [name for name in options.coordinates if name not in columns]:
            raise OptionError(
                "unknown_column",
                f"{listing(taken)} holds cell names or labels, so it cannot be in `coordinates`.",
            )
        usual = (name for name, group in found.items() if group[:2] == options.coordinates[:2])
        return {options.embedding or next(usual, "coordinates"): options.coordinates}
    if options.embedding is None:
        return found
    candidates = list(found.values()) or [[n for n, c in columns.items() if _is_numeric(c)]]
    if len(candidates) > 1 or not candidates[0]:
        raise OptionError(
            "unclear_coordinates",
            f"Set `coordinates` to the columns that make {options.embedding!r}. The table has "
            f"{listing(columns, 30)}.",
        )
    return {options.embedding: candidates[0]}


def _recognised(names: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    if axes := position_columns(names):
        groups["spatial"] = axes
    runs: dict[str, dict[int, str]] = {}
    for name in names:
        if numbered := NUMBERED.fullmatch(plain(name)):
            runs.setdefault(numbered[1], {})[int(numbered[2])] = name
    ordered = {stem: [run[n] for n in sorted(run)] for stem, run in runs.items() if len(run) > 1}
    return ordered | groups


def _is_numeric(column: pa.Array) -> bool:
    kind = column.type
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _axis(name: str, column: pa.Array) -> Float64s:
    if _is_numeric(column):
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    text = pa.array([], pa.string()) if pa.types.is_nested(column.type) else column.cast("str")
    text = text.drop_null()
    readable = "|".join((MISSING_NUMBER, number_pattern("."), number_pattern(",")))
    odd = text.filter(~matches(text, readable).to_numpy(zero_copy_only=False))
    raise DataError(
        "not_numbers",
        f"The column {name!r} is taken as a coordinate, but holds "
        f"{listing((odd or text)[:3].to_pylist()) or 'no numbers'}. Write plain numbers with one "
        "decimal mark, or set `coordinates` to other columns.",
    )
