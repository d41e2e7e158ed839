"""Lines up the samples' features, and sets apart those that a sample did not measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.names import matches, unique
from semitones_engine.readers.samples.part import ONE_ALONE
from semitones_engine.readers.source import Features, Notices, listing
from semitones_engine.spec.arrays import Bools, Int32s
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.summary import GENES, PEAKS

APART = " (not in every sample)"
"""Ends the type of such features. A job scores, and normalises within, one type."""
LEAST_SHARED = 0.25
"""Of the shorter list. Species share a few symbols, and separately called peaks a few places."""
VERSIONED = r"^(ENS[A-Z]*\d+)\.\d+$"
STABLE_ID = "stable_id"
UNNAMED = r"^feature_\d+$"


@dataclass(frozen=True)
class Alignment:
    keys: pa.Array
    """The ids of the first sample's features, then those that each later one adds."""
    places: list[Int32s]
    """For each sample, where its features are among all."""
    everywhere: Bools


def align(tables: Sequence[pa.Table]) -> Alignment:
    """Match the stored feature tables of the samples by id."""
    own_keys = _keys(tables)
    keys = pa.chunked_array(own_keys).unique()
    found = np.asarray(pc.index_in(pa.concat_arrays(own_keys), keys))
    places = np.split(found, np.cumsum([len(table) for table in tables[:-1]]))
    return Alignment(keys, places, np.bincount(found) == len(tables))


def joined(tables: Sequence[pa.Table], alignment: Alignment, *, absent_is_zero: bool) -> Features:
    """The first sample that has a symbol or a type for a feature gives it."""
    rows = pa.concat_tables(
        table.select(["feature", "feature_name", "feature_type"]) for table in tables
    )
    places = np.concatenate(alignment.places)

    def first(column: str, telling: pa.ChunkedArray | None = None) -> pa.Array:
        silent = np.zeros(len(rows), bool) if telling is None else ~np.asarray(telling)
        order = np.argsort(silent, kind="stable")
        _, earliest = np.unique(places[order], return_index=True)
        return rows[column].take(order[earliest]).combine_chunks()

    names = first("feature_name", pc.not_equal(rows["feature"], rows["feature_name"]))
    types = first("feature_type", pc.not_equal(rows["feature_type"], GENES))
    if not absent_is_zero:
        usual = pc.or_(pa.array(alignment.everywhere), pc.ends_with(types, APART))
        types = pc.if_else(usual, types, pc.binary_join_element_wise(types, APART, ""))
    if all(STABLE_ID in table.column_names for table in tables):
        return Features(first("feature"), {"name": names, "id": alignment.keys}, types=types)
    return Features(alignment.keys, {"name": names}, types=types)


def _keys(tables: Sequence[pa.Table]) -> list[pa.Array]:
    ids = [_ids(table) for table in tables]
    if all(own.equals(ids[0]) for own in ids):
        return [unique(ids[0])] * len(ids)
    # A gene keeps its Ensembl id from release to release, but not the id's version.
    ids = [unique(pc.replace_substring_regex(own, VERSIONED, r"\1")) for own in ids]
    with_symbols = [n for n, table in enumerate(tables) if _has_symbols(table)]
    if not with_symbols:
        return ids
    # scanpy indexes genes by symbol. Two samples that both have ids are never matched by symbol,
    # for other species have the same ones.
    known_ids = ids[with_symbols[0]]
    symbols = unique(tables[with_symbols[0]]["feature_name"].combine_chunks())
    return [
        own
        if n in with_symbols
        else unique(pc.coalesce(known_ids.take(pc.index_in(own, symbols)), own))
        for n, own in enumerate(ids)
    ]


def _ids(table: pa.Table) -> pa.Array:
    """A file that is indexed by symbol may have the ids in a column."""
    ids = table["feature"].combine_chunks()
    if STABLE_ID not in table.column_names:
        return ids
    stable = table[STABLE_ID].combine_chunks()
    return pc.if_else(matches(stable, r"^(|nan|NA)$"), ids, stable)


def _has_symbols(table: pa.Table) -> bool:
    """Whether its genes have both ids and symbols."""
    genes = table.filter(pc.not_equal(table["feature_type"], PEAKS))
    differing = pc.sum(pc.not_equal(_ids(genes), genes["feature_name"]), min_count=0)
    return bool(differing.as_py() > len(genes) / 2)


def check_one_study(
    samples: Sequence[str], tables: Sequence[pa.Table], alignment: Alignment
) -> None:
    """Refuse samples that did not measure the same things."""
    main = [_main_rows(table) for table in tables]
    in_first = np.zeros(len(alignment.everywhere), bool)
    in_first[alignment.places[0][main[0]]] = True
    for sample, table, rows, place in zip(samples, tables, main, alignment.places, strict=True):
        n_shared = int(in_first[place].sum())
        by_position = matches(table["feature"].combine_chunks(), UNNAMED).false_count == 0
        if by_position and len(table) != len(tables[0]):
            n_shared = 0
        if n_shared < LEAST_SHARED * min(len(rows), len(main[0])):
            first, other = tables[0].take(main[0][:2]), table.take(rows[:2])
            raise DataError(
                "different_features",
                f"{samples[0]!r} and {sample!r} cannot be one study: they share {n_shared:,} "
                f"features. The one has {_examples(first)}, the other {_examples(other)}. "
                f"{_remedy(first, other)}.",
            )
    if not (alignment.everywhere & in_first).any():
        raise DataError(
            "different_features",
            f"No feature is in all of {listing(samples)}. Send each sample's matrix with all its "
            "features, as it was before any were filtered out.",
        )


def _main_rows(table: pa.Table) -> Int32s:
    """The features of the type that a job would score."""
    types = table["feature_type"]
    counts = {row["values"]: row["counts"] for row in types.value_counts().to_pylist()}
    main = GENES if GENES in counts else max(counts, key=counts.__getitem__)
    return np.flatnonzero(np.asarray(pc.equal(types, main))).astype(np.int32)


def _examples(features: pa.Table) -> str:
    kind = features["feature_type"][0].as_py()
    return f"{kind!r} such as {listing(_ids(features).to_pylist())}"


def _remedy(first: pa.Table, other: pa.Table) -> str:
    types = {first["feature_type"][0].as_py(), other["feature_type"][0].as_py()}
    if types == {PEAKS}:
        return "Count all samples in one set of peaks, as `cellranger-atac aggr` does"
    cause = "another assay" if len(types) > 1 else "another species or annotation"
    return f"The second is of {cause}. {ONE_ALONE}"


def tell_absent(
    samples: Sequence[str], alignment: Alignment, features: Features, notices: Notices
) -> None:
    absent = np.flatnonzero(~alignment.everywhere)
    if not len(absent):
        return
    n_features = len(alignment.keys)
    lacking = [s for s, own in zip(samples, alignment.places, strict=True) if len(own) < n_features]
    assert features.types is not None
    kind = features.types[absent[0]].as_py()
    fate = (
        f"They have a type such as {kind!r}, which jobs pass over. If they were dropped only for "
        "having no counts, read the files with `absent_features=zero`"
        if kind.endswith(APART)
        else "They count as zero there"
    )
    examples = listing(features.columns["name"].take(absent[:3]).to_pylist())
    notices.add(
        "features_not_shared",
        f"{len(absent):,} of {n_features:,} features, such as {examples}, are absent from one or "
        f"more of {listing(lacking, 3)}. {fate}.",
    )
