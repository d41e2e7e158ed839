"""Finding the rows and columns that a query asks for, touching as little of the table as it can."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Int64s
from semitones_engine.spec.errors import OptionError
from semitones_service.tables.query import TableQuery
from semitones_service.tables.source import TableSource

Rows = range | Int64s

_LIGHT_VALUES = 30_000
_LIGHT_SCAN_ROWS = 2_000_000
_NEEDED_COLUMNS = {
    "reference": "reference",
    "top": "reference",
    "feature": "feature",
    "level": "level",
    "max_q": "q_value",
}
_SIGNS = {"positive": 1, "negative": -1}
_BEST_RANK = "best_rank"
"""A table with this column is one ranking over all references, which ends in unranked rows."""


class Selection:
    """Rows keep the table's order. Memory grows with a batch, not with the table."""

    def __init__(
        self, source: TableSource, query: TableQuery, *, limit: int | None, batch_values: int
    ) -> None:
        _check_filters(source, query)
        self._source, self._query = source, query
        self._table = source.table.select(_columns(source, query.columns))
        self._batch_rows = max(batch_values // self._table.num_columns, 1)
        self._runs = _runs(source, query.reference)
        self._feature_rows = _feature_rows(source, query.feature) if query.feature else None
        self.stop = query.offset + limit if limit else source.table.num_rows
        self.total = 0
        """Matching rows on all pages; known once `batches` has run out."""

    @property
    def schema(self) -> pa.Schema:
        return self._table.schema

    @property
    def is_light(self) -> bool:
        """Whether the page is sure to be small, and quickly found."""
        query = self._query
        scanned = returned = sum(map(len, self._runs))
        if query.top:
            returned = min(returned, query.top * len(self._runs))
        if self._feature_rows is not None:
            returned = min(returned, len(self._feature_rows))
        returned = min(returned, self.stop - query.offset)
        compares = query.max_q is not None or query.direction in _SIGNS or query.level
        return returned * len(self.schema) <= _LIGHT_VALUES and (
            not compares or scanned <= _LIGHT_SCAN_ROWS
        )

    def batches(self) -> Iterator[pa.Table]:
        """The page's rows. Small runs are gathered, since each batch has a fixed cost."""
        gathered: list[Int64s] = []
        n_gathered = self.total = 0
        for rows in self._matching():
            on_page = rows[max(self._query.offset - self.total, 0) : max(self.stop - self.total, 0)]
            self.total += len(rows)
            for start in range(0, len(on_page), self._batch_rows):
                gathered.append(_listed(on_page[start : start + self._batch_rows]))
                n_gathered += len(gathered[-1])
                if n_gathered >= self._batch_rows:
                    yield self._take(gathered)
                    gathered, n_gathered = [], 0
        if gathered:
            yield self._take(gathered)

    def _take(self, pieces: list[Int64s]) -> pa.Table:
        rows = np.concatenate(pieces)
        if rows[-1] - rows[0] == len(rows) - 1:
            return self._table.slice(rows[0], len(rows))
        return self._table.take(rows)

    def _matching(self) -> Iterator[Rows]:
        top, wanted = self._query.top, self._feature_rows
        if wanted is None:
            for run in self._runs:
                yield self._best(run)
            return
        runs = self._runs
        if not top and not self._query.reference:
            yield self._passing(wanted)
            return
        if top:
            # A reference's top spans from its first row that counts to its last.
            tops = map(self._best, runs)
            runs = [range(rows[0], rows[-1] + 1) for rows in tops if len(rows)]
        edges = [edge for run in runs for edge in (run.start, run.stop)]
        inside = np.searchsorted(edges, wanted, side="right") % 2 == 1
        yield self._passing(wanted[inside])

    def _best(self, run: range) -> Rows:
        """The rows of one reference that pass, down to `top`. The most negative ones are last."""
        rows, top = self._passing(run), self._query.top
        return rows[-top:] if top and self._query.direction == "negative" else rows[:top]

    def _passing(self, rows: Rows) -> Rows:
        table, query = self._source.table, self._query

        def column(name: str) -> pa.ChunkedArray:
            whole = table[name]
            return whole[rows.start : rows.stop] if isinstance(rows, range) else whole.take(rows)

        conditions = []
        if query.max_q is not None:
            # In the column's own precision, so that a row passes at the value that it shows.
            q = column("q_value")
            conditions.append(pc.less_equal(q, pa.scalar(query.max_q, q.type)))
        if query.level:
            conditions.append(pc.is_in(column("level"), value_set=pa.array(query.level)))
        if query.direction in _SIGNS and (signed := signed_column(table)):
            conditions.append(pc.equal(pc.sign(column(signed)), _SIGNS[query.direction]))
        if query.top and _BEST_RANK in table.column_names:
            conditions.append(column(_BEST_RANK).is_valid())
        if not conditions:
            return rows
        return _listed(rows)[np.flatnonzero(reduce(pc.and_, conditions).fill_null(False))]


def signed_column(table: pa.Table) -> str | None:
    """The column whose sign is a row's direction."""
    names = table.column_names
    signed = (name for name in ("z", "score") if name in names and "reference" in names)
    return next(signed, None)


def _listed(rows: Rows) -> Int64s:
    return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows


def _check_filters(source: TableSource, query: TableQuery) -> None:
    ranked = {"top": _BEST_RANK} if _BEST_RANK in source.table.column_names else {}
    signed = {"direction": signed_column(source.table) or "score"}
    for name, column in (_NEEDED_COLUMNS | ranked | signed).items():
        if getattr(query, name) not in (None, []) and column not in source.table.column_names:
            raise OptionError(
                "filter_not_applicable",
                f"`{name}` needs a `{column}` column, which the table `{source.name}` lacks.",
            )
    if query.level:
        known = source.beside("samples")["level"].unique().to_pylist()
        if unknown := sorted(set(query.level) - set(known)):
            raise OptionError(
                "unknown_level",
                f"There is no level {unknown[0][:100]!r}. Use {', '.join(map(repr, known))}.",
            )


def _columns(source: TableSource, asked: list[str]) -> list[str]:
    known: list[str] = source.table.column_names
    names = [name for item in asked for name in ([item] if item in known else item.split(","))]
    for name in names:
        if name not in known:
            raise OptionError(
                "unknown_column",
                f"The table `{source.name}` has no column {name!r}. It has: {', '.join(known)}.",
            )
    return list(dict.fromkeys(names)) or known


def _runs(source: TableSource, references: list[str]) -> list[range]:
    if not references:
        return source.runs()
    runs = set(map(source.rows_of_reference, set(references)))
    return sorted(filter(None, runs), key=lambda run: run.start)


def _feature_rows(source: TableSource, features: list[str]) -> Int64s:
    found = []
    for key in set(features):
        if (rows := source.rows_of_feature(key)) is None:
            raise OptionError(
                "unknown_feature",
                f"No feature has the id or name {key!r}; case matters. The table `features` "
                "lists them.",
            )
        found.append(rows)
    return np.unique(np.concatenate(found))
