"""Stable identifiers of errors, users' own names, and what sharing a service needs."""

import sqlalchemy as sa
from alembic import op

from semitones_store.briefs import brief_of

revision = "0002"
down_revision = "0001"

_FAMILIES = {
    "DataError": "data",
    "OptionError": "option",
    "LimitError": "limit",
    "NotFoundError": "not_found",
    "ConflictError": "conflict",
    "UnavailableError": "unavailable",
    "BusyError": "busy",
    "DiskFullError": "disk_full",
    "InternalError": "internal",
}


def upgrade() -> None:
    op.add_column("jobs", sa.Column("name", sa.String))
    op.add_column("jobs", sa.Column("worker", sa.String))
    op.add_column(
        "jobs", sa.Column("memory_bytes", sa.BigInteger, nullable=False, server_default="0")
    )
    for name in ("reference_names", "brief"):
        op.add_column("jobs", sa.Column(name, sa.JSON, nullable=False, server_default="{}"))
    op.create_index("jobs_by_start", "jobs", ["owner", "started_at"])
    op.create_index("jobs_by_kind", "jobs", ["kind", "status"])
    op.add_column("outbox", sa.Column("paused_until", sa.DateTime))
    for name in ("datasets", "jobs"):
        _identify_errors(_table(name, "error"))
    _write_briefs(_table("jobs", "request", "outcome", "brief"))
    _write_out_defaults(_table("jobs", "inputs", "outcome"))


def _table(name: str, *documents: str) -> sa.TableClause:
    return sa.table(name, sa.column("id"), *(sa.column(column, sa.JSON) for column in documents))


def _identify_errors(table: sa.TableClause) -> None:
    """They held the name of their class."""
    connection = op.get_bind()
    for id_, error in connection.execute(sa.select(table)).all():
        if error:
            identified = error | {"family": _FAMILIES.get(error["family"], "data")}
            connection.execute(table.update().filter_by(id=id_).values(error=identified))


def _write_briefs(jobs: sa.TableClause) -> None:
    connection = op.get_bind()
    for id_ in connection.scalars(sa.select(jobs.c.id)).all():
        job = connection.execute(sa.select(jobs).filter_by(id=id_)).one()
        brief = brief_of(job.request, job.outcome)
        connection.execute(jobs.update().filter_by(id=id_).values(brief=brief))


def _write_out_defaults(jobs: sa.TableClause) -> None:
    """A job `from` one of these must find its references, so it keeps the old defaults."""
    connection = op.get_bind()
    kinds = sa.column("kind").not_in(["ingest", "cell_table", "export"])
    for id_ in connection.scalars(sa.select(jobs.c.id).where(kinds)).all():
        _, inputs, outcome = connection.execute(sa.select(jobs).filter_by(id=id_)).one()
        options, used = inputs.setdefault("options", {}), (outcome or {}).get("resolved") or {}
        options.setdefault("embedding", {}).setdefault("batch", None)
        options.setdefault("selection", {})["rare"] = 0
        if used.get("embedding", {}).get("source", "computed") != "computed":
            options["embedding"]["method"] = None
        if used.get("selection", {}).get("method") == "kmeans":
            options["selection"]["method"] = "kmeans"
        connection.execute(jobs.update().filter_by(id=id_).values(inputs=inputs))
