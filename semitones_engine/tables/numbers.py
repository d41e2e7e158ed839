"""A reference's number, which is the same in every table, on the page and in plots."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from semitones_engine.tables.encoding import looked_up


def with_numbers(tables: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """`number` in `references`, from 1, and `reference_number` wherever there is a `reference`."""
    if "references" not in tables:
        return dict(tables)
    references = tables["references"]
    numbers = pa.array(np.arange(1, len(references) + 1, dtype=np.int16))
    numbered = {**tables, "references": references.append_column("number", numbers)}
    for name, table in numbered.items():
        if "reference" in table.column_names:
            column = looked_up(table["reference"], references["reference"], numbers)
            numbered[name] = table.append_column("reference_number", column)
    return numbered
