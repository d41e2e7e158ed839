"""A job that has ended well, wherever it ran."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from semitones_service.client.progress import step

Document = dict[str, Any]


@dataclass(frozen=True)
class Order:
    sources: Sequence[Path]
    reading: Mapping[str, str]
    """The upload's options, with the dataset's `name`."""
    request: Document
    """The job's, without `dataset`."""


class Finished(Protocol):
    dataset: Document
    job: Document
    table_names: list[str]

    def rows(self, table: str, **query: Any) -> list[Document]:
        """`query` holds the filters of the API's tables."""

    def save_table(self, table: str, format_: str, path: Path) -> None: ...

    def save_report(self, path: Path) -> None: ...

    def save_h5ad(self, path: Path) -> None: ...


def save(
    finished: Finished, folder: Path, format_: str, *, scores: bool, report: bool, h5ad: bool
) -> None:
    names = [name for name in finished.table_names if scores or name != "scores"]
    with step("Saving") as move:
        (folder / "job.json").write_text(json.dumps(finished.job, indent=2) + "\n")
        for done, name in enumerate(names):
            move(name, done / (len(names) + 1))
            finished.save_table(name, format_, folder / f"{name}.{format_}")
        if report:
            move("report", len(names) / (len(names) + 1))
            finished.save_report(folder / "report.html")
        if h5ad:
            finished.save_h5ad(folder / "results.h5ad")
