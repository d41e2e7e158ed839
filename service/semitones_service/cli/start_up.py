"""Importing is most of the time that a small job takes from the command line."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """For loading the engine in a process that ends with its job."""
    # Imports make many objects and little garbage. Frozen, they are never searched, even at exit.
    gc.disable()
    _keep_arrow_from_pandas()
    yield
    gc.freeze()
    gc.enable()


def _keep_arrow_from_pandas() -> None:
    """Arrow imports pandas at its first array. If that fails, it waits until it needs pandas."""
    import pyarrow as pa

    finder = _WithoutPandas()
    sys.meta_path.insert(0, finder)
    pa.array([])
    sys.meta_path.remove(finder)


class _WithoutPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
