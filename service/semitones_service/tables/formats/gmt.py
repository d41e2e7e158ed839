"""GMT: a line of feature names per reference, or one for a table without references."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import pyarrow as pa

from semitones_service.tables.formats.delimited import as_field
from semitones_service.tables.formats.export import Export, scored


def encode(export: Export) -> Iterator[bytes]:
    table = export.source.name
    by_reference = "reference" in export.source.table.column_names
    export.require("gmt", "feature_name", *["reference"] * by_reference)
    descriptions = export.source.reference_names()

    def members() -> Iterator[tuple[str, str]]:
        for batch in map(scored, export.batches):
            sets = batch["reference"] if by_reference else pa.repeat(table, len(batch))
            yield from zip(
                sets.cast(pa.string()).to_pylist(),
                as_field(batch["feature_name"].cast(pa.string())).to_pylist(),
                strict=True,
            )

    for name, rows in groupby(members(), itemgetter(0)):
        fields = as_field(
            pa.array([name, descriptions.get(name, f"SEMITONES {table}")])
        ).to_pylist()
        yield "\t".join([*fields, *dict.fromkeys(map(itemgetter(1), rows))]).encode() + b"\n"
