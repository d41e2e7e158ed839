"""A job that has ended well, wherever it ran."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from operator import call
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
    saves = {
        name: partial(finished.save_table, name, format_, folder / f"{name}.{format_}")
        for name in names
    }
    if report:
        saves["report"] = partial(finished.save_report, folder / "report.html")
    if h5ad:
        saves["h5ad"] = partial(finished.save_h5ad, folder / "results.h5ad")
    (folder / "job.json").write_text(json.dumps(finished.job, indent=2) + "\n")
    # Arrow writes a table without the GIL, so another is saved meanwhile.
    with step("Saving") as move, ThreadPoolExecutor(2) as threads:
        for done, _ in enumerate(threads.map(call, saves.values())):
            move(list(saves)[done], (done + 1) / len(saves))
