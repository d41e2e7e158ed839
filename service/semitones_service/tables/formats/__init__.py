"""The formats in which a table can be had."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from semitones_service.tables.formats import bed, delimited, gmt, graphml, json, parquet
from semitones_service.tables.formats.export import Export


@dataclass(frozen=True)
class Format:
    media_type: str
    encode: Callable[[Export], Iterator[bytes]]
    """It may refuse a table by raising before its first chunk."""
    page_rows: int | None = None
    """Rows on a page. A format without pages is a download of all matching rows."""
    signless: bool = False
    """Whether it only lists features, so that an absent one would pass for a present one."""
    batch_values: int = 2**19
    """Rows x columns encoded at a time. Python's objects take many times the room of Arrow's."""


FORMATS = {
    "json": Format("application/json", json.encode, page_rows=1000, batch_values=2**15),
    "parquet": Format("application/vnd.apache.parquet", parquet.encode),
    "csv": Format("text/csv", partial(delimited.encode, separator=",")),
    "tsv": Format("text/tab-separated-values", partial(delimited.encode, separator="\t")),
    "bed": Format("text/x-bed", bed.encode, signless=True),
    "gmt": Format("text/x-gmt", gmt.encode, signless=True, batch_values=2**16),
    "graphml": Format("application/graphml+xml", graphml.encode),
}
"""By the value of `?format=`, which is also the file's extension. The first is the default."""
