"""The commands that check, back up and restore what a service keeps."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from semitones_service.cli.settings import DataDir, opened_store

if TYPE_CHECKING:
    from semitones_store.checking import Findings

commands = typer.Typer()


@commands.command()
def check(
    data_dir: DataDir = None,
    repair: Annotated[
        bool,
        typer.Option(
            "--repair", help="Fail what has lost its files, and move aside what is left over."
        ),
    ] = False,
) -> None:
    """Compare the database with the data folder. Exits with status 1 if they differ."""
    from semitones_store import checking

    with opened_store(data_dir, prepare=False) as store:
        store.require_used()
        store.prepare()
        findings = checking.check(store)
        if repair and not findings.is_clean:
            _list(findings)
            aside = checking.repair(store, findings)
            typer.echo(
                f"Repaired. Files that were moved are in {aside}."
                if aside.exists()
                else "Repaired."
            )
            findings = checking.check(store)
        if repair:
            checking.describe_datasets(store)
    _conclude(findings)


@commands.command()
def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="A new or empty folder.")],
    data_dir: DataDir = None,
) -> None:
    """Copy all keys, datasets and jobs as they are at one moment. The service may be running."""
    from semitones_store import backups, checking
    from semitones_store.store import Store

    with opened_store(data_dir, prepare=False) as store:
        backups.back_up(store, folder := folder.resolve())
        copy = Store(store.settings.model_copy(update={"data_dir": folder, "database_url": None}))
        findings = checking.check(copy)
        copy.database.disconnect()
    _conclude(findings)


@commands.command()
def restore(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Made by `semitones backup`.")],
    data_dir: DataDir = None,
) -> None:
    """Put a backup into an empty database and the data folder."""
    from semitones_store import backups, checking

    with opened_store(data_dir) as store:
        backups.restore(store, folder.resolve())
        findings = checking.check(store)
    _conclude(findings)


def _list(findings: "Findings") -> None:
    for lost in findings.missing:
        typer.echo(f"Missing or damaged: {lost.folder} ({lost.subject})")
    for folder in findings.left_over:
        typer.echo(f"Left over: {folder}")


def _conclude(findings: "Findings") -> None:
    _list(findings)
    if not findings.is_clean:
        raise SystemExit(
            f"{len(findings.missing):,} missing or damaged, {len(findings.left_over):,} left over. "
            "Put back what is missing, or run `semitones check --repair`."
        )
    typer.echo(
        f"Database and folder agree: {findings.n_datasets:,} datasets, {findings.n_jobs:,} jobs."
    )
