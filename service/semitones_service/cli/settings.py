"""Settings as commands take them: from the environment, and `--data-dir`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from semitones_store.settings import Settings
    from semitones_store.store import Store

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="Where everything is kept.  [default: $SEMITONES_DATA_DIR or ./semitones-data]",
        file_okay=False,
        show_default=False,
    ),
]


def load_settings(data_dir: Path | None) -> "Settings":
    from pydantic import ValidationError

    from semitones_store.errors import SetupError
    from semitones_store.settings import Settings

    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        faults = (
            f"SEMITONES_{'__'.join(map(str, fault['loc'])).upper()}: {fault['msg']}."
            for fault in error.errors()
        )
        raise SetupError("invalid_setting", " ".join(faults)) from error


@contextmanager
def opened_store(data_dir: Path | None, *, prepare: bool = True) -> Iterator["Store"]:
    """Inside, a fault of the database or the data folder ends the command with its remedy."""
    from semitones_store.faults import explaining_faults
    from semitones_store.store import Store

    store = Store(load_settings(data_dir))
    with explaining_faults():
        if prepare:
            store.prepare()
        yield store
