"""The client: from a file to saved results."""

import json
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from semitones_engine.spec.paths import common_name
from semitones_service.cli.start_up import quick_imports

if TYPE_CHECKING:
    from semitones_service.client.finished import Finished, Order

commands = typer.Typer()


class Format(StrEnum):
    csv = "csv"
    tsv = "tsv"
    parquet = "parquet"


def _assignments(flag: str, example: str) -> Any:
    return typer.Option(flag, metavar="NAME=VALUE", help=f"{example}. Repeatable.")


@commands.command()
def run(
    files: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            help="A matrix file, archive or folder; or one for each sample, and a sample sheet.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", file_okay=False, help="A new or empty folder for the results."),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(envvar="SEMITONES_URL", help="A running service. By default none is needed."),
    ] = None,
    key: Annotated[
        str | None, typer.Option(envvar="SEMITONES_API_KEY", help="Its API key.")
    ] = None,
    settings: Annotated[
        list[str] | None, _assignments("--set", "A job's option, such as selection.n_references=30")
    ] = None,
    reading: Annotated[
        list[str] | None, _assignments("--read", "An upload's option, such as genome=hg19")
    ] = None,
    from_files: Annotated[
        list[str] | None,
        _assignments("--set-file", "An option from a JSON or GMT file, such as sets=hallmark.gmt"),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            help="Such as annotation, feature_sets, contrast or modules.  [default: testing]"
        ),
    ] = None,
    condition: Annotated[
        str | None, typer.Option(help="Also compare the conditions in this cell column.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(help="The control among them.")] = None,
    sample: Annotated[str | None, typer.Option(help="The cell column of the replicates.")] = None,
    adjust_for: Annotated[
        list[str] | None, typer.Option(help="A cell column such as the donor. Repeatable.")
    ] = None,
    format_: Annotated[Format, typer.Option("--format", help="Of the tables.")] = Format.csv,
    scores: Annotated[
        bool, typer.Option("--scores", help="Also save every feature's score at every reference.")
    ] = False,
    h5ad: Annotated[bool, typer.Option("--h5ad", help="Also save results.h5ad.")] = False,
    report: Annotated[bool, typer.Option(help="Save report.html.")] = True,
) -> None:
    """Find the markers in a file or a study, print the best, and save them all with a report."""
    from semitones_service.client.finished import Order, save
    from semitones_service.client.summary import summary

    name = common_name(files)
    out = out or Path(f"{name.partition('.')[0] or 'semitones'}-markers")
    if out.is_dir() and any(out.iterdir()):
        raise SystemExit(f"Error: {out} holds files already. Choose another folder with --out.")
    flags = {"kind": kind, "condition": condition, "baseline": baseline, "sample": sample}
    given = {field: value for field, value in (flags | {"adjust_for": adjust_for}).items() if value}
    # A scheduler's SIGTERM must clear up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    is_new = not out.exists()
    try:
        texts = {field: _text_of(Path(path)) for field, path in _pairs(from_files).items()}
        request = _nested(_pairs(settings) | texts) | given
        request.setdefault("kind", "comparison" if "condition" in request else "testing")
        order = Order(files, {"name": name[:200], **_pairs(reading)}, request)
        out.mkdir(parents=True, exist_ok=True)
        with _run(order, url, key) as finished:
            save(finished, out, format_.value, scores=scores, report=report, h5ad=h5ad)
            typer.echo(summary(finished), nl=False)
    except OSError as error:
        raise SystemExit(f"Error: {error}") from error
    finally:
        if is_new:
            with suppress(OSError):
                out.rmdir()  # only if nothing was saved
    typer.echo(f"Saved in {out}." + f" Open {out / 'report.html'} to see it." * report)
    if url:
        typer.echo(f"Explore it at {url.rstrip('/')}/#job={finished.job['id']}")


@contextmanager
def _run(order: "Order", url: str | None, key: str | None) -> "Iterator[Finished]":
    if not url:
        with quick_imports():
            from semitones_service.client.local import LocalJob

        yield LocalJob(order)
        return
    from semitones_service.client.api import Client
    from semitones_service.client.remote import RemoteJob

    with closing(Client(url, key)) as client:
        yield RemoteJob(client, order)


def _text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _pairs(assignments: list[str] | None) -> dict[str, str]:
    pairs = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise typer.BadParameter(f"{assignment!r} is not NAME=VALUE.")
        pairs[name] = value
    return pairs


def _nested(pairs: dict[str, str]) -> dict[str, Any]:
    """`section.option` names as a request. A value is JSON if it can be, and else text."""
    request: dict[str, Any] = {}
    for name, text in pairs.items():
        *sections, option = name.split(".")
        place = request
        for section in sections:
            place = place.setdefault(section, {})
            if not isinstance(place, dict):
                raise typer.BadParameter(f"{section!r} is set both whole and in part.")
        try:
            place[option] = json.loads(text, parse_constant=str)
        except ValueError:
            place[option] = text
    return request
