"""Pages of an owner's records, newest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic

from sqlalchemy import ColumnElement, exists, func, literal, select, tuple_
from sqlalchemy.orm import Session, defer
from sqlalchemy.orm.interfaces import ORMOption

from semitones_store.records import UNLISTED, DatasetRecord, JobRecord, UtcTime
from semitones_store.store import Store
from semitones_store.tracking import Made

WITHOUT_DOCUMENTS = [
    defer(column, raiseload=True)
    for column in (JobRecord.request, JobRecord.inputs, JobRecord.outcome)
]
"""Loads a job without the columns that may hold megabytes."""

_START = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = datetime.resolution


@dataclass(frozen=True)
class Paging:
    labels: list[tuple[str, str]]
    limit: int
    after: str | None
    """The `next` of the page before."""


@dataclass(frozen=True)
class Page(Generic[Made]):
    records: list[Made]
    total: int
    next: str | None


def datasets(
    store: Store, owner: str, paging: Paging, *, status: str | None
) -> Page[DatasetRecord]:
    conditions = [DatasetRecord.status == status] if status else []
    return _page(store, DatasetRecord, owner, conditions, paging)


def jobs(
    store: Store,
    owner: str,
    paging: Paging,
    *,
    dataset: str | None,
    kind: str | None,
    status: str | None,
) -> Page[JobRecord]:
    """Each has its `brief` in place of `request`, `inputs` and `outcome`."""
    asked = {JobRecord.dataset_id: dataset, JobRecord.kind: kind, JobRecord.status: status}
    conditions = [column == value for column, value in asked.items() if value]
    conditions.append(JobRecord.kind.not_in(UNLISTED))
    return _page(store, JobRecord, owner, conditions, paging, WITHOUT_DOCUMENTS)


def _page(
    store: Store,
    table: type[Made],
    owner: str,
    conditions: list[ColumnElement[bool]],
    paging: Paging,
    options: Sequence[ORMOption] = (),
) -> Page[Made]:
    with store.database.read() as session:
        conditions = [table.owner == owner, *conditions]
        conditions += [_has_label(session, table, *pair) for pair in paging.labels]
        total = session.scalar(select(func.count()).where(*conditions)) or 0
        if paging.after:
            ticks, id_ = paging.after.split("-")
            place = tuple_(literal(_START + int(ticks) * _TICK, UtcTime), literal(id_))
            conditions.append(tuple_(table.created_at, table.id) < place)
        newest = select(table).where(*conditions).order_by(table.created_at.desc(), table.id.desc())
        records = list(session.scalars(newest.options(*options).limit(paging.limit + 1)))
    if len(records) <= paging.limit:
        return Page(records, total, None)
    last = records[-2]
    return Page(records[:-1], total, f"{(last.created_at - _START) // _TICK}-{last.id}")


def _has_label(session: Session, table: type[Made], name: str, value: str) -> ColumnElement[bool]:
    """A JSON path would do, but SQLite's cannot hold every name."""
    each = func.json_each if session.get_bind().dialect.name == "sqlite" else func.json_each_text
    labels = each(table.labels).table_valued("key", "value")
    return exists().where(labels.c.key == name, labels.c.value == value)
