"""A result written into an AnnData, where scanpy looks for such things."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from anndata import AnnData

from semitones_engine.spec.arrays import Float32s, Floats, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.tables.annotated.frames import (
    PairArrays,
    categorical,
    feature_ids,
    frame,
    positions,
)
from semitones_engine.tables.annotated.matching import match_cells, match_features
from semitones_engine.tables.annotated.ranked_groups import ranked_groups

Entries = dict[tuple[str, str], Any]
"""What is to be written, by slot and key."""


@dataclass(frozen=True)
class Writable:
    """A result's tables, and its arrays, each with a row per analysed cell."""

    tables: Mapping[str, pa.Table]
    memberships: Floats | None = None
    embedding: Floats | None = None
    arrays: Mapping[str, Floats] = field(default_factory=dict)


def write_to(
    adata: AnnData, result: Writable, *, prefix: str = "", overwrite: bool = False
) -> None:
    """Writes all or nothing."""
    if "/" in prefix:
        raise OptionError("invalid_option", "`prefix` cannot hold a slash, which h5ad refuses.")
    tables = result.tables
    rows = match_cells(adata.obs_names, tables["cells"]["cell"])
    entries = _per_cell(adata, result, rows) | _per_feature(adata, tables)
    if ("obs", "population") in entries and {"markers", "scores"} <= tables.keys():
        entries |= _markers(adata, tables, entries["obs", "population"], f"{prefix}population")

    entries = {(slot, prefix + key): value for (slot, key), value in entries.items()}
    taken = [f"{slot}[{key!r}]" for slot, key in entries if key in getattr(adata, slot)]
    if taken and not overwrite:
        raise OptionError(
            "key_taken",
            f"The AnnData has {', '.join(taken)} already, so nothing was written. Give a `prefix` "
            "for the new keys, or `overwrite=True`.",
        )
    for (slot, key), value in entries.items():
        getattr(adata, slot)[key] = value
        if slot == "obs":
            # Scanpy keeps these for the groups that the column had before.
            for stale in (f"{key}_colors", f"dendrogram_{key}"):
                adata.uns.pop(stale, None)


def column_names(references: pa.Table) -> list[str]:
    """The references' names, all different, and fit to be keys in an h5ad file."""
    names = [row.get("name") or row["reference"] for row in references.to_pylist()]
    names = ["".join(c if c.isprintable() and c != "/" else "_" for c in name) for name in names]
    uses = Counter([*names, ".", "_index"])
    if all(uses[name] == 1 for name in names):
        return names
    return [f"{number} {name}" for number, name in enumerate(names, start=1)]


def _per_cell(adata: AnnData, result: Writable, rows: Int64s) -> Entries:
    cells, references = result.tables["cells"], result.tables.get("references")
    analysed = np.asarray(cells["analysed"])
    among_analysed = np.append(np.where(analysed, analysed.cumsum() - 1, -1), -1)[rows]
    arrays = {f"semitones_{name}": array for name, array in result.arrays.items()}
    if result.embedding is not None:
        arrays["X_semitones"] = result.embedding
    entries: Entries = {
        ("obsm", key): _taken(array, among_analysed) for key, array in arrays.items()
    }
    if "modules" in result.tables:
        modules = result.tables["modules"]["module"].to_pylist()
        for name in result.arrays:
            key = ("obsm", f"semitones_{name}")
            entries[key] = _named(entries[key], adata.obs_names, modules)
    if "label" in cells.column_names:
        labels = frame(cells.select(["label"]))["label"].array
        entries["obs", "label"] = labels.take(rows, allow_fill=True)
    if references is None:
        return entries

    names = column_names(references)
    if result.memberships is not None:
        memberships = _taken(result.memberships, among_analysed)
        entries["obsm", "semitones_memberships"] = _named(memberships, adata.obs_names, names)
    if "population" in cells.column_names:
        codes = np.append(positions(cells["population"], references["reference"]), -1)[rows]
        entries["obs", "population"] = categorical(codes, names).remove_unused_categories()
    entries["uns", "semitones_references"] = frame(references)
    return entries


def _per_feature(adata: AnnData, tables: Mapping[str, pa.Table]) -> Entries:
    if "scores" not in tables:
        return {}
    rows = match_features(adata.var, feature_ids(tables))
    if not (rows >= 0).any():  # as for sets of features
        return {}
    scores = _taken(PairArrays(tables, "scores")["score"], rows)
    names = column_names(tables["references"])
    return {("varm", "semitones_scores"): _named(scores, adata.var_names, names)}


def _markers(
    adata: AnnData, tables: Mapping[str, pa.Table], population: pd.Categorical, column: str
) -> Entries:
    """Scanpy plots from `raw` if there is one, so the names are its own unless it lacks some."""
    features = feature_ids(tables)
    var, rows, use_raw = adata.var, match_features(adata.var, features), False
    if adata.raw is not None:
        raw_rows = match_features(adata.raw.var, features)
        if (raw_rows >= 0).sum() >= (rows >= 0).sum():
            var, rows, use_raw = adata.raw.var, raw_rows, True
    names = column_names(tables["references"])
    groups = {name: names.index(name) for name in population.categories}
    if not groups or not (rows >= 0).any():
        return {}
    params = {"groupby": column, "reference": "rest", "method": "semitones", "use_raw": use_raw}
    ranked = ranked_groups(tables, groups, var.index, rows)
    return {("uns", "rank_genes_groups"): {"params": params, **ranked}}


def _taken(array: Floats, rows: Int64s) -> Float32s:
    """With NaN for the row -1."""
    taken = array[rows].astype(np.float32, copy=False)
    taken[rows < 0] = np.nan
    return taken


def _named(values: Float32s, index: pd.Index, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(values, index, pd.Index(names, dtype=object), copy=False)
