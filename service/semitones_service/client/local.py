"""A job in this process. Starting up is most of a small job's time, so it loads no server."""

import os
import tempfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from semitones_engine.kinds import harness
from semitones_engine.kinds.layout import run as layout
from semitones_engine.kinds.layout.spec import LayoutOptions
from semitones_engine.kinds.registry import kind_named
from semitones_engine.readers import ingest
from semitones_engine.runtime.parallel import runtime
from semitones_engine.spec.paths import files_under
from semitones_engine.spec.read_options import ReadLimits, ReadOptions
from semitones_engine.spec.versions import VERSIONS
from semitones_engine.stages.scoring import Membership
from semitones_engine.storage import open_dataset
from semitones_engine.storage.dataset import Dataset
from semitones_service.client.finished import Document, Order
from semitones_service.client.progress import step
from semitones_service.report.document import Heading, write_report
from semitones_service.tables.formats import FORMATS
from semitones_service.tables.formats.export import Export
from semitones_service.tables.query import TableQuery
from semitones_service.tables.selection import Selection
from semitones_service.tables.source import TableSource
from semitones_service.views.findings import Findings, reference_runs
from semitones_service.views.places import Places, arrange, drawable_among

_OF_THE_RECORD = ("name", "labels")
"""Fields of a request that are only kept with it."""


class LocalJob:
    def __init__(self, order: Order) -> None:
        fields, reading = dict(order.request), dict(order.reading)
        kind, name = kind_named(fields.pop("kind")), reading.pop("name")
        record = {field: fields.pop(field, None) for field in _OF_THE_RECORD}
        asked, options = kind.parse(fields), ReadOptions.parse(reading)
        limits, threads = _settings()
        with runtime(threads=threads):
            self._data = _read(order, options, limits)
            with step("Analysing") as move:
                self._analysis = analysis = harness.run(asked, self._data, progress=move)
        self.dataset = {"name": name, **self._data.summary.model_dump(mode="json")}
        self.table_names = list(analysis.tables)
        self.job: Document = record | {
            "kind": kind.name,
            "status": "succeeded",
            "warnings": [notice.model_dump() for notice in analysis.warnings],
            "request": order.request,
            "resolved": {"kind": kind.name, **kind.fields(analysis.own, analysis.resolved)},
            "timings": analysis.timings,
            "versions": VERSIONS,
            "finished_at": datetime.now(UTC).isoformat(),
        }
        self._metadata = {key: self.job[key] for key in ("resolved", "versions")}

    def rows(self, table: str, **query: Any) -> list[Document]:
        batches = self._export(table, "json", TableQuery(**query)).batches
        return [row for batch in batches for row in batch.to_pylist()]

    def save_table(self, table: str, format_: str, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(FORMATS[format_].encode(self._export(table, format_, TableQuery())))

    def save_report(self, path: Path) -> None:
        analysis, resolved, membership = self._analysis, self.job["resolved"], None
        if analysis.similarities is not None:
            membership = partial(
                Membership.of(analysis.similarities).of_cells, analysis.similarities
            )
        findings = Findings(self._data, analysis.tables, resolved, membership)
        found = arrange(self._places(), findings.analysed, self._data.cells, resolved)
        heading = Heading(self.dataset["name"], self.job)
        path.write_text(write_report(findings, found, heading), encoding="utf-8")

    def save_h5ad(self, path: Path) -> None:
        from semitones_engine.tables.annotated.export import write_h5ad

        write_h5ad(path, self._analysis.writable(), self._metadata)

    def _export(self, table: str, format_: str, query: TableQuery) -> Export:
        source = _Table(table, self._analysis.tables, self._metadata)
        rows = Selection(source, query, limit=None, batch_values=FORMATS[format_].batch_values)
        return Export(source, rows.schema, rows.batches(), lambda: (rows.total, None))

    def _places(self) -> Places:
        cells = self._analysis.tables["cells"]
        if self.job["kind"] != "layout":
            for embedding in drawable_among(self._data.summary.embeddings, self.job["resolved"]):
                return Places.of_embedding(self._data, embedding, 2)
            cells = layout.run(self._analysis.pipeline, LayoutOptions()).tables["cells"]
        return Places.of_layout(cells)


class _Table(TableSource):
    """One of a job's `tables`, in memory."""

    def __init__(self, name: str, tables: dict[str, pa.Table], metadata: Document) -> None:
        super().__init__(name, tables[name], metadata)
        self._tables = tables

    def beside(self, name: str) -> pa.Table:
        return self._tables[name]

    def runs(self) -> list[range]:
        if "reference" not in self.table.column_names:
            return super().runs()
        return list(reference_runs(self.table).values())


def _read(order: Order, options: ReadOptions, limits: ReadLimits) -> Dataset:
    """The mapped arrays outlive their folder, so nothing is left however the command ends."""
    with step("Reading") as move, tempfile.TemporaryDirectory(prefix="semitones-") as folder:
        files = files_under(order.sources)
        ingest(files, Path(folder), options=options, limits=limits, progress=move)
        return open_dataset(Path(folder))


def _settings() -> tuple[ReadLimits, int | None]:
    """The service's limits and threads hold here too. They are loaded only if any is set."""
    if not any(
        name.startswith(("SEMITONES_LIMITS", "SEMITONES_JOB_THREADS")) for name in os.environ
    ):
        return ReadLimits(), None
    from semitones_service.cli.settings import load_settings

    settings = load_settings(None)
    return settings.limits, settings.job_threads
