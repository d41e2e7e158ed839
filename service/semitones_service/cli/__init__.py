"""The `semitones` command, with a module per group of commands.

Commands import what they need when they run, so that `--help` answers at once.
"""

import sys

import typer

from semitones_engine.spec.errors import SemitonesError
from semitones_service.cli import keys, run, serving, upkeep

app = typer.Typer(
    help="Find marker genes and peaks in single-cell and spatial data, without clustering.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(run.commands)
app.add_typer(serving.commands)
app.add_typer(upkeep.commands)
app.add_typer(keys.commands)


def main() -> None:
    try:
        app(prog_name="semitones")
    except SemitonesError as error:
        sys.exit(f"Error: {error}")
