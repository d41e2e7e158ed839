"""The commands that run the service."""

import os
from typing import Annotated

import typer

from semitones_service.cli.settings import DataDir, load_settings, opened_store

commands = typer.Typer()

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")]


@commands.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: DataDir = None,
    example: Annotated[
        bool, typer.Option("--example", help="Analyse simulated cells and print their markers.")
    ] = False,
) -> None:
    """Run the API and a worker. Needs no broker or database server."""
    from semitones_service import server

    def on_listening(url: str) -> None:
        _announce(url)
        if example:
            from semitones_service.cli.example import show_in_background

            show_in_background(url)

    server.serve(load_settings(data_dir), host, port, with_worker=True, on_listening=on_listening)


@commands.command()
def api(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Run the API alone."""
    from semitones_service import server

    server.serve(load_settings(data_dir), host, port, with_worker=False, on_listening=_announce)


@commands.command()
def worker(data_dir: DataDir = None) -> None:
    """Run a worker alone. SIGTERM lets its jobs finish first."""
    from semitones_service.embedded_worker import WORKER_COMMAND

    os.environ["SEMITONES_DATA_DIR"] = str(load_settings(data_dir).data_dir)
    os.execv(WORKER_COMMAND[0], WORKER_COMMAND)


@commands.command()
def check_worker(data_dir: DataDir = None) -> None:
    """Exit with status 0 if a worker on this machine is ready, and else with 1."""
    import socket

    from semitones_store import workers

    with opened_store(data_dir, prepare=False) as store:
        if not workers.count_ready(store, host=socket.gethostname()):
            raise SystemExit("No worker on this machine is ready.")


@commands.command()
def openapi() -> None:
    """Print the OpenAPI document."""
    import json

    from semitones_service.app import create_app
    from semitones_store.store import Store

    typer.echo(json.dumps(create_app(Store(load_settings(None))).openapi(), indent=2))


def _announce(url: str) -> None:
    typer.echo(f"SEMITONES is at {url} (documentation: {url}/docs). Ctrl-C stops it.")
