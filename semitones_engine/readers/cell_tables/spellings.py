"""Matches cell names that another program has respelled. Only a one-to-one match counts.

A name is split into its barcode and a tag, which is whatever a merge put around the barcode.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.names import matches
from semitones_engine.readers.samples.naming import SampleNames

BARCODE = r"[ACGT][ACGTN]{7,}"
AROUND_BARCODE = rf"^(?P<before>(.*?-)??)(?P<core>{BARCODE}(-{BARCODE})*)(-1)?(?P<after>(-.*)?)$"
"""Cell Ranger's `-1` is part of neither."""
MAX_TAGS = 2000
MAX_PAIRS_PER_NAME = 4


class _Split(NamedTuple):
    cores: pa.Array
    tags: pa.Array


def respelled_rows(
    keys: pa.Array,
    key_samples: pa.Array | None,
    cells: pa.Array,
    written: pa.Array,
    samples: pa.Array | None,
) -> pa.Array | None:
    """For each cell its row, by the spelling that matches most: at least half of cells or rows.

    `written` are the cells' names before they were made unique. `samples` and `key_samples` give
    the sample of each cell and row, where that is known.
    """
    folded = _folded(keys)
    found = [_one_to_one(_folded(cells), folded)]
    for own, theirs in _splits(_folded(written), folded):
        own = own if samples is None else own._replace(tags=samples)
        theirs = theirs if key_samples is None else theirs._replace(tags=key_samples)
        if max(len(own.tags.unique()), len(theirs.tags.unique())) <= MAX_TAGS:
            found.append(_by_tag_names(own, theirs))
            if key_samples is None:
                found.append(_by_shared_barcodes(own, theirs))
    best = max((rows for rows in found if rows is not None), key=n_matched, default=None)
    return best if best and n_matched(best) >= min(len(keys), len(cells)) / 2 else None


def n_matched(rows: pa.Array) -> int:
    return int(len(rows) - rows.null_count)


def _folded(names: pa.Array) -> pa.Array:
    """R writes `.` for any mark, and `X` before a digit."""
    marks_alike = pc.replace_substring_regex(names, r"[^\pL\pN]+", "-")
    return pc.replace_substring_regex(marks_alike, r"^X(\d)", r"\1")


def _splits(cells: pa.Array, keys: pa.Array) -> Iterator[tuple[_Split, _Split]]:
    if matches(cells, AROUND_BARCODE).true_count > len(cells) / 2:
        yield _split(cells, AROUND_BARCODE), _split(keys, AROUND_BARCODE)
        return
    # Other names, such as numbers or wells, are looked for whole at either end.
    n_marks = min(pc.mode(pc.count_substring(cells, "-"))[0]["mode"].as_py(), 20)
    core = rf"(?P<core>[^-]*(-[^-]*){{{n_marks}}})"
    whole = _Split(cells, pa.repeat("", len(cells)))
    yield whole, _split(keys, rf"^(?P<before>(.*-)?){core}(?P<after>)$")
    yield whole, _split(keys, rf"^(?P<before>){core}(?P<after>(-.*)?)$")


def _split(names: pa.Array, pattern: str) -> _Split:
    # Arrow takes only named groups.
    parts = pc.extract_regex(names, pattern.replace("(", "(?:").replace("(?:?P", "(?P"))
    before, core, after = (pc.struct_field(parts, name) for name in ("before", "core", "after"))
    tags = pc.utf8_trim(pc.binary_join_element_wise(before, after, ""), "-")
    return _Split(core, tags.fill_null(""))


def _by_tag_names(own: _Split, theirs: _Split) -> pa.Array | None:
    """The table's tags are the samples' names."""
    names = SampleNames(own.tags.unique().drop_null().to_pylist())
    distinct = theirs.tags.unique().drop_null()
    meant = pa.array([names.find(tag) for tag in distinct.to_pylist()], pa.string())
    tags = meant.take(pc.index_in(theirs.tags, distinct))
    return _one_to_one(
        pc.binary_join_element_wise(own.tags, own.cores, "\t"),
        pc.binary_join_element_wise(tags, theirs.cores, "\t"),
    )


def _by_shared_barcodes(own: _Split, theirs: _Split) -> pa.Array | None:
    """Two tags stand for one sample if most barcodes of the smaller group are in the other."""
    cells, rows = _sized(own, "cell"), _sized(theirs, "row")
    counted = own.cores.value_counts()
    partners = counted.field("counts").take(pc.index_in(rows["core"], counted.field("values")))
    if pc.sum(partners, min_count=0).as_py() > MAX_PAIRS_PER_NAME * (len(cells) + len(rows)):
        return None  # Slides or plates, which all have the same barcodes.
    pairs = cells.join(rows, "core", join_type="inner", use_threads=False)
    both_tags = np.asarray(pairs["cell_tag"]) * (MAX_TAGS + 1) + np.asarray(pairs["row_tag"])
    _, group, shared = np.unique(both_tags, return_inverse=True, return_counts=True)
    smaller = np.minimum(np.asarray(pairs["cell_size"]), np.asarray(pairs["row_size"]))
    pairs = pairs.filter(pa.array(shared[group] > smaller / 2))
    if any(len(pairs[side].unique()) < len(pairs) for side in ("cell", "row")):
        return None
    places = pc.index_in(pa.array(np.arange(len(own.cores))), pairs["cell"].combine_chunks())
    return pairs["row"].combine_chunks().take(places)


def _sized(split: _Split, side: str) -> pa.Table:
    """Each name's number, barcode, tag, and how many names have that tag."""
    tags = np.asarray(pc.dictionary_encode(split.tags, "encode").indices).astype(np.int64)
    columns = {side: np.arange(len(tags)), f"{side}_tag": tags}
    table = pa.table({**columns, f"{side}_size": np.bincount(tags)[tags], "core": split.cores})
    return table.drop_null()


def _one_to_one(cells: pa.Array, keys: pa.Array) -> pa.Array | None:
    rows = pc.index_in(cells, keys, skip_nulls=True)
    n_used = pc.is_in(keys, cells, skip_nulls=True).true_count
    return rows if n_matched(rows) == n_used == pc.count_distinct(rows).as_py() else None
