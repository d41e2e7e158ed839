"""The client: from a file to saved results."""

import json
import signal
from contextlib import closing, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from semitones_engine.spec.paths import common_name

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
    format_: Annotated[Format, typer.Option("--format", help="Of the tables.")] = Format.csv,
    scores: Annotated[
        bool, typer.Option("--scores", help="Also save every feature's score at every reference.")
    ] = False,
) -> None:
    """Find the markers in a file or a study, print the best and save them all."""
    from semitones_service.client import analysis
    from semitones_service.client.api import Client

    name = common_name(files)
    out = out or Path(f"{name.partition('.')[0] or 'semitones'}-markers")
    options, query = _nested(_pairs(settings)), _pairs(reading)
    if out.is_dir() and any(out.iterdir()):
        raise SystemExit(f"Error: {out} holds files already. Choose another folder with --out.")
    # A scheduler's SIGTERM must clear up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    is_new = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        with closing(Client(url, key)) if url else _private_service() as client:
            dataset, job = analysis.analyse(client, files, {"name": name[:200], **query}, options)
            analysis.save(client, job, out, format_.value, scores=scores)
            typer.echo(analysis.summary(client, dataset, job))
    except OSError as error:
        raise SystemExit(f"Error: {error}") from error
    finally:
        if is_new:
            with suppress(OSError):
                out.rmdir()  # only if nothing was saved
    typer.echo(f"Saved in {out}.")
    if url:
        typer.echo(f"Explore it at {url.rstrip('/')}/#job={job['id']}")


def _private_service() -> Any:
    from semitones_service.client.private_service import private_service

    return private_service()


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
