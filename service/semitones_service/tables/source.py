"""A table to be served."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Int64s
from semitones_engine.spec.errors import OptionError


class TableSource:
    """This one has no references and is searched by scanning."""

    def __init__(self, name: str, table: pa.Table, metadata: dict[str, Any] | None = None) -> None:
        self.name = name
        self.table = table
        self.metadata = metadata or {}

    def beside(self, name: str) -> pa.Table:
        """Another table of the same job."""
        raise OptionError("format_not_applicable", f"This format needs a table `{name}` as well.")

    def reference_names(self) -> dict[str, str]:
        """What the references are called, by cell name."""
        return {}

    def runs(self) -> list[range]:
        """The rows of each reference, or all the rows as one run."""
        return [range(self.table.num_rows)]

    def rows_of_reference(self, key: str) -> range:
        raise OptionError("unknown_reference", f"The table `{self.name}` has no references.")

    def rows_of_feature(self, key: str) -> Int64s | None:
        """None if no feature has this id or name."""
        found = pc.or_(*(pc.equal(self.table[by], key) for by in ("feature", "feature_name")))
        rows = np.flatnonzero(found)
        return rows if len(rows) else None
