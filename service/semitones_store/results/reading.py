"""Reading the results of a job that succeeded."""

from collections.abc import Mapping
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.errors import OptionError
from semitones_store.errors import ConflictError, NotFoundError
from semitones_store.results import contents
from semitones_store.results.index import TableIndex
from semitones_store.results.neighbourhoods import (
    has_neighbourhoods,
    read_neighbourhood,
    read_neighbourhoods,
)


class Results:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        held = contents.Contents.model_validate_json((folder / contents.CONTENTS_FILE).read_bytes())
        if held.format_version > contents.FORMAT_VERSION:
            raise ConflictError(
                "newer_format",
                "A newer release of SEMITONES wrote these results. Upgrade this one.",
            )
        self.tables = {table.name: table for table in held.tables}
        self.arrays = held.arrays
        """The names that `array` takes."""
        self.has_neighbourhoods = has_neighbourhoods(folder)
        self.given_names: Mapping[str, str] = {}
        """The user's own names for references, by cell name."""
        self._sizes = held.sizes
        self._mapped: dict[str, pa.Table] = {}
        self._indexes: dict[str, TableIndex] = {}

    def with_names(self, names: Mapping[str, str]) -> Self:
        """The same mappings, with these names in the `name` column of `references`."""
        if not names or "references" not in self.tables:
            return self
        named = copy(self)
        named.given_names = names
        columns = {"columns": named.table("references").column_names}
        named.tables = self.tables | {
            "references": self.tables["references"].model_copy(update=columns)
        }
        return named

    def table(self, name: str) -> pa.Table:
        if name not in self.tables:
            raise NotFoundError(
                "table_not_found",
                f"The job has no table {name[:60]!r}. It has: {', '.join(self.tables) or 'none'}.",
            )
        table = self._map(contents.table_file(name))
        return self._renamed(table) if name == "references" and self.given_names else table

    def index(self, name: str) -> TableIndex:
        if name not in self._indexes:
            self._indexes[name] = TableIndex.from_table(self._map(contents.index_file(name)))
        return self._indexes[name]

    def array(self, name: str) -> NDArray[Any]:
        """Cells x k, mapped. Reading one column touches no other."""
        if name not in self.arrays:
            raise NotFoundError("array_not_found", f"The job keeps no {name[:60]!r} for each cell.")
        path = self._folder / contents.array_file(self.arrays.index(name))
        return np.asarray(np.load(path, mmap_mode="r"))

    def neighbourhood(self, position: int, *, n_cells: int) -> Float32s:
        """The similarity of each of the `n_cells` analysed cells to one reference, from 0 to 1."""
        return read_neighbourhood(self._folder, position, n_cells=n_cells)

    def neighbourhoods(self) -> Float32s:
        """Analysed cells x references."""
        return read_neighbourhoods(self._folder, self.tables["references"].n_rows)

    def find_reference(self, key: str) -> str:
        """The cell name of the reference with this cell name or, failing that, this number."""
        names: list[str] = []
        if "references" in self.tables:
            names = self.index("references").references.to_pylist()
        if key in names:
            return key
        if name := {str(number): name for number, name in enumerate(names, 1)}.get(key):
            return name
        raise OptionError(
            "unknown_reference",
            f"{key[:100]!r} is neither the cell name nor the number of one of this job's "
            f"{len(names):,} references. The table `references` lists them.",
        )

    def open_all(self) -> None:
        """Raises `OSError` or `ValueError` if a file is missing or cut short."""
        for name in self.tables:
            self.table(name)
            self.index(name)
        for name, size in self._sizes.items():
            if (self._folder / name).stat().st_size != size:
                raise ValueError(f"{name} is not as it was written")

    def _renamed(self, references: pa.Table) -> pa.Table:
        columns = dict(zip(references.column_names, references.columns, strict=True))
        cells = columns["reference"].to_pylist()
        own = columns["name"].to_pylist() if "name" in columns else [None] * len(cells)
        names = pa.array(list(map(self.given_names.get, cells, own)), pa.string())
        return pa.table(columns | {"name": names})

    def _map(self, file_name: str) -> pa.Table:
        if file_name not in self._mapped:
            with pa.memory_map(str(self._folder / file_name)) as file:
                self._mapped[file_name] = pa.ipc.open_file(file).read_all()
        return self._mapped[file_name]


@lru_cache(maxsize=64)
def open_results(folder: Path) -> Results:
    """Results never change, so a burst of queries shares one mapping and its page faults."""
    return Results(folder)
