"""From a file to saved results, with progress bars and a summary."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from semitones_service.client.api import Client, ClientError, Document, OnProgress

_SUMMARY_MARKERS = 5


def analyse(
    client: Client, sources: Sequence[Path], reading: Mapping[str, str], options: Document
) -> tuple[Document, Document]:
    """The dataset and its `testing` job, once both have ended well."""
    with _step("Uploading") as move:
        dataset = client.upload(sources, reading, move)
    with _step("Reading") as move:
        dataset = client.wait(f"datasets/{dataset['id']}", move)
    with _step("Analysing") as move:
        job = client.start_job(options | {"kind": "testing", "dataset": dataset["id"]})
        try:
            return dataset, client.wait(f"jobs/{job['id']}", move)
        except KeyboardInterrupt:
            with suppress(ClientError):
                client.cancel(job)
            raise


def save(client: Client, job: Document, folder: Path, format_: str, *, scores: bool) -> None:
    results = f"jobs/{job['id']}/results"
    names = [table["name"] for table in client.get(results)["tables"]]
    names = [name for name in names if scores or name != "scores"]
    with _step("Saving") as move:
        for done, name in enumerate(names):
            move(name, done / len(names))
            client.download(f"{results}/{name}", folder / f"{name}.{format_}", format=format_)
        (folder / "job.json").write_text(json.dumps(job, indent=2) + "\n")


def summary(client: Client, dataset: Document, job: Document) -> str:
    references = client.get(f"jobs/{job['id']}/results/references", limit=10**6)["rows"]
    markers = client.top_markers(job, _SUMMARY_MARKERS)
    rows = [("", "Reference", "Cells", "Top markers")]
    for number, row in enumerate(references, start=1):
        names = "  ".join(markers.get(row["reference"], ["(none)"]))
        rows.append((str(number), row["reference"], f"{row['effective_cells']:,.0f}", names))
    lines = [
        f"{dataset['n_cells']:,} cells x {dataset['n_features']:,} features. "
        f"{len(markers)} of {len(references)} references have markers.",
        "",
        *_aligned(rows),
        "",
        *(f"Note: {notice['detail']}" for notice in dataset["warnings"] + job["warnings"]),
    ]
    # A name from a file must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


def _aligned(rows: Sequence[tuple[str, str, str, str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        f"{number:>{widths[0]}}  {name:<{widths[1]}}  {cells:>{widths[2]}}  {markers}"
        for number, name, cells, markers in rows
    ]


@contextmanager
def _step(title: str) -> Iterator[OnProgress]:
    """A bar on standard error, if that is a terminal."""
    console = Console(stderr=True)
    stage = TextColumn("{task.description}", markup=False)
    columns = (f"{title:<9}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), stage)
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:
        task = bars.add_task("", total=1)

        def move(doing: str, fraction: float) -> None:
            bars.update(task, description=doing, completed=fraction)

        yield move
        move("", 1)
