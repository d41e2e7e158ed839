"""The commands for API keys. They work on the database, whether or not the service runs."""

import time
from typing import Annotated

import typer

from semitones_service.cli.settings import DataDir, opened_store

commands = typer.Typer(
    name="keys", help="Manage API keys. Once one exists, all data needs one.", no_args_is_help=True
)


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="The owner. Keys of one name see the same data.")],
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It cannot be shown again. What was stored without keys is `local`'s."""
    from semitones_store import keys

    with opened_store(data_dir) as store:
        key = keys.create(store, name)
    _until_in_force()
    typer.echo(key)


@commands.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, time of creation, state and owner."""
    from semitones_store import keys

    with opened_store(data_dir) as store:
        listed = keys.listed(store)
    for key in listed:
        state = "revoked" if key.revoked_at else "active"
        typer.echo(f"{key.id}\t{key.created_at:%Y-%m-%dT%H:%M:%SZ}\t{state}\t{key.owner}")


@commands.command()
def revoke(
    which: Annotated[str, typer.Argument(help="A key, its id, or an owner for all of theirs.")],
    data_dir: DataDir = None,
) -> None:
    """Make a key stop working. Its owner's data is kept."""
    from semitones_store import keys

    with opened_store(data_dir) as store:
        revoked = keys.revoke(store, which)
    _until_in_force()
    for key in revoked:
        typer.echo(f"Revoked {key.id} of {key.owner}.")


def _until_in_force() -> None:
    from semitones_store.keys import CACHE_SECONDS

    time.sleep(CACHE_SECONDS)
