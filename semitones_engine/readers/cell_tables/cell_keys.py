"""Finds the column that names the cells, and each cell's row."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.cell_tables.spellings import n_matched, respelled_rows
from semitones_engine.readers.cell_tables.table import ROW_NAMES, Table
from semitones_engine.readers.names import matches, plain
from semitones_engine.readers.samples.cells import CELL_NAME, SAMPLE
from semitones_engine.readers.samples.naming import SampleNames
from semitones_engine.readers.source import listing
from semitones_engine.spec.errors import DataError

KEY_HEADING = re.compile(
    r"(cell|spot|barcode|cellbarcode|spotbarcode|bead|obs|entity)s?(id|name|index|label)?s?|"
    r"bc|cb|bcwells"
)
PLAIN_KEY_HEADINGS = ("id", "name")
MAX_RESPELLED_COLUMNS = 3
MAX_SAMPLES = 10_000


@dataclass(frozen=True)
class Cells:
    """What a table is joined to."""

    ids: pa.Array
    columns: Mapping[str, pa.Array]

    @cached_property
    def samples(self) -> pa.Array | None:
        return self.columns[SAMPLE].cast("str") if SAMPLE in self.columns else None

    @cached_property
    def written(self) -> pa.Array:
        return pc.coalesce(self.columns.get(CELL_NAME, self.ids).cast("str"), self.ids)


@dataclass(frozen=True)
class Match:
    key: str
    rows: pa.Array
    """For each cell, its row in the table or null."""
    by: str | None = None
    """For a sample sheet: the dataset's column whose values the key holds."""
    respelled: bool = False
    repeated: tuple[str, ...] = ()
    """Names that more than one row has."""

    @property
    def n_cells(self) -> int:
        return n_matched(self.rows)

    @property
    def n_rows(self) -> int:
        return int(pc.count_distinct(self.rows).as_py())


def key_columns(table: Table, given: str | None) -> dict[str, pa.Array]:
    """The columns that could be the key, as text."""
    return {
        name: column.cast("str")
        for name, column in table.columns.items()
        if name == given
        or (given is None and not pa.types.is_nested(column.type) and _is_whole(column))
    }


def _is_whole(column: pa.Array) -> bool:
    """R stores whole-number ids as floats."""
    return not pa.types.is_floating(column.type) or bool(
        pc.all(pc.equal(column, pc.floor(column))).as_py()
    )


def match_cells(table: Table, cells: Cells, given: str | None) -> Match | None:
    """The match by cell name, if there is any."""
    columns = key_columns(table, given)
    found = {name: _exact(name, column, cells.ids) for name, column in columns.items()}
    if not any(
        _is_settled(m, table, cells) and not _is_numbers(columns[m.key]) for m in found.values()
    ):
        key_samples = sample_column(table, cells)
        for name in _likely_keys(columns)[:MAX_RESPELLED_COLUMNS]:
            exact = found[name]
            if _is_settled(exact, table, cells):
                continue
            rows = respelled_rows(
                columns[name],
                key_samples[1] if key_samples and key_samples[0] != name else None,
                *(cells.ids, cells.written, cells.samples),
            )
            if rows is not None and n_matched(rows) > (0 if exact.repeated else exact.n_cells):
                found[name] = Match(name, rows, respelled=True)
    fitting = [match for match in found.values() if match.n_cells]
    if not fitting:
        return None
    return fitting[0] if given is not None else _choose(fitting, table, columns, cells)


def _is_settled(match: Match, table: Table, cells: Cells) -> bool:
    return not match.repeated and match.n_cells == min(len(table), len(cells.ids))


def _exact(name: str, keys: pa.Array, ids: pa.Array) -> Match:
    rows = pc.index_in(ids, keys)
    if not n_matched(rows):
        return Match(name, rows)
    return Match(name, rows, repeated=repeats_in(keys.filter(pc.is_in(keys, ids))))


def repeats_in(keys: pa.Array) -> tuple[str, ...]:
    counted = keys.drop_null().value_counts()
    return tuple(counted.field("values").filter(pc.greater(counted.field("counts"), 1)).to_pylist())


def _likely_keys(columns: Mapping[str, pa.Array]) -> list[str]:
    """Columns called as cell names are, then those of varied text."""
    named = [name for name in columns if rank_of_heading(name)]
    varied = (
        name
        for name, column in columns.items()
        if name not in named
        and not _is_numbers(column)
        and len(column[:1000].unique()) > len(column[:1000]) / 2
    )
    return list(columns) if len(columns) == 1 else [*named, *varied]


def _is_numbers(column: pa.Array) -> bool:
    first = column[:1000]
    return bool(matches(first, r"^[+-]?[\d.,]+([eE][+-]?\d+)?\W*$").true_count > len(first) / 2)


def rank_of_heading(name: str) -> int:
    return 2 if KEY_HEADING.fullmatch(plain(name)) else int(plain(name) in PLAIN_KEY_HEADINGS)


def _choose(
    fitting: list[Match], table: Table, columns: Mapping[str, pa.Array], cells: Cells
) -> Match:
    """Numbers fit whole-number ids by chance, so a heading counts for more than they do."""
    pool = [m for m in fitting if not m.repeated or rank_of_heading(m.key) == 2] or fitting
    most = max(match.n_cells for match in pool)
    pool = [m for m in pool if m.n_cells >= most / 2 or _is_numbers(columns[m.key])]
    pool = [m for m in pool if not m.repeated or _is_numbers(columns[m.key])] or pool
    # A column that the dataset has too is an annotation.
    ranks = {name: 0 if name in cells.columns else rank_of_heading(name) for name in columns}
    rank = max(ranks[match.key] for match in pool)
    pool = [match for match in pool if ranks[match.key] == rank]
    best = max(pool, key=lambda match: match.n_cells)
    rivals = [m.key for m in pool if m.n_cells >= best.n_cells / 2 and disagree(m, best)]
    if rivals and not best.repeated:
        raise ambiguous_key(table, [best.key, *rivals], "cells")
    if not rank and _is_numbers(columns[best.key]):
        _check_numbers_are_names(best, table, columns, [n for n in columns if ranks[n] == 2])
    return best


def _check_numbers_are_names(
    match: Match, table: Table, columns: Mapping[str, pa.Array], named: list[str]
) -> None:
    """Row numbers match whole-number ids whatever the rows are."""
    counts_rows = any(
        columns[match.key].equals(pa.array(np.arange(len(table)) + first).cast("str"))
        for first in (0, 1)
    )
    partial = match.n_cells < max(len(table), len(match.rows))
    if named or (counts_rows and partial):
        column = "first column" if match.key == ROW_NAMES else f"column {match.key!r}"
        unfit = f", while {listing(named)} names no cell" if named else ""
        raise DataError(
            "ambiguous_key",
            f"The {column} of {table.name} fits {match.n_cells:,} cell ids, but may only number "
            f"the rows{unfit}. If it holds the ids, set `cell_column` to {match.key!r}; if not, "
            "add a column `cell` that does.",
        )


def disagree(one: Match, other: Match) -> bool:
    return bool(pc.not_equal(one.rows, other.rows).true_count)


def ambiguous_key(table: Table, keys: list[str], what: str) -> DataError:
    return DataError(
        "ambiguous_key",
        f"In {table.name}, each of {listing(keys)} could name the {what}, and they disagree. Set "
        "`cell_column` to the one that does.",
    )


def sample_column(table: Table, cells: Cells) -> tuple[str, pa.Array] | None:
    """The table's column that names the dataset's samples, and the sample of each row."""
    if cells.samples is None or len(levels := cells.samples.unique().drop_null()) > MAX_SAMPLES:
        return None
    names = SampleNames(levels.to_pylist())
    found = {}
    for name, column in key_columns(table, None).items():
        numbers_only = _is_numbers(column) and plain(name) != SAMPLE
        if not numbers_only and (samples := samples_meant(column, names)) and n_matched(samples):
            found[name] = samples
    best = max(found, key=lambda n: (n_matched(found[n]), plain(n) == SAMPLE), default=None)
    return None if best is None else (best, found[best])


def samples_meant(column: pa.Array, names: SampleNames) -> pa.Array | None:
    distinct = column.unique().drop_null()
    if len(distinct) > MAX_SAMPLES:
        return None
    meant = pa.array([names.find(value) for value in distinct.to_pylist()], pa.string())
    return meant.take(pc.index_in(column, distinct))
