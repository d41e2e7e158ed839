"""Services to put under load, and what they hold of the machine."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from semitones_engine.simulation import simulate
from semitones_store.files import size_of
from tests.servers import Postgres, Redis
from tests.stacks import Stack


class Site:
    """A scratch folder and, unless `embedded`, a Redis and a PostgreSQL."""

    def __init__(self, cleanup: ExitStack, *, embedded: bool) -> None:
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="semitones-")))
        self._urls: dict[str, Callable[[], str]] = {}
        if not embedded:
            broker, database = Redis(), Postgres()
            cleanup.callback(shutil.rmtree, database.folder)
            for server in (broker, database):
                server.start()
                cleanup.callback(server.stop)
            self._urls = {"broker_url": broker.new_url, "database_url": database.new_url}

    @contextmanager
    def service(self, **settings: object) -> Iterator[Stack]:
        """Empty, and not started."""
        urls = {name: new_url() for name, new_url in self._urls.items()}
        stack = Stack(Path(tempfile.mkdtemp(dir=self.folder)), **urls, **settings)
        try:
            yield stack
        finally:
            stack.close()

    def simulated(self, n_cells: int, n_features: int) -> Path:
        """An h5ad file with a map, so that it can be plotted."""
        cells = simulate(n_cells=n_cells, n_features=n_features, n_groups=4, seed=0)
        cells.obsm["X_umap"] = np.random.default_rng(0).normal(size=(n_cells, 2))
        cells.write_h5ad(path := self.folder / f"{n_cells}x{n_features}.h5ad")
        return path


@contextmanager
def new_site(*, embedded: bool) -> Iterator[Site]:
    with ExitStack() as cleanup:
        yield Site(cleanup, embedded=embedded)


def footprint(stack: Stack) -> dict[str, float]:
    api, workers = psutil.Process(stack.server.pid), [stack.supervisor(), *stack.slots()]
    opened, mapped = [], []
    for process in (api, *workers):
        with suppress(psutil.NoSuchProcess, FileNotFoundError):
            opened += map(os.path.realpath, Path(f"/proc/{process.pid}/fd").iterdir())
            mapped += [file.path for file in process.memory_maps()]
    files = stack.store.files
    return {
        "API, MB": api.memory_info().rss / 1e6,
        "worker, MB": sum(process.memory_full_info().pss for process in workers) / 1e6,
        "open files and sockets": len(opened),
        "held files of datasets": sum(str(files.datasets) in name for name in opened + mapped),
        "stored bytes": sum(map(size_of, (files.datasets, files.incoming, files.resumables))),
    }
