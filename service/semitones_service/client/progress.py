"""Progress bars."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

OnProgress = Callable[[str, float], None]
"""Told what is being done, and the share that is done."""


@contextmanager
def step(title: str) -> Iterator[OnProgress]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    stage = TextColumn("{task.description}", markup=False)
    columns = (f"{title:<9}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), stage)
    with Progress(*columns, console=Console(stderr=True)) as bars:
        task = bars.add_task("", total=1)

        def move(doing: str, fraction: float) -> None:
            bars.update(task, description=doing, completed=fraction)

        yield move
        move("", 1)
