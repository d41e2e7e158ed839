"""The formats in which a table can be had, and the choice among them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from semitones_engine.spec.errors import OptionError
from semitones_service.problems import NotAcceptableError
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

_QUALITY = re.compile(r";\s*q=([01](?:\.[0-9]*)?)")


def negotiate(asked: str, accept: str) -> str:
    """The name of the format that `?format=` gives, else of the one that `Accept` likes best."""
    if asked in FORMATS:
        return asked
    if asked:
        raise OptionError("unknown_format", f"No format {asked!r}. Use {', '.join(FORMATS)}.")
    qualities = {}
    for item in (accept.lower() or "*/*").split(","):
        quality = _QUALITY.search(item)
        qualities[item.partition(";")[0].strip()] = float(quality[1]) if quality else 1.0

    def liking(name: str) -> tuple[float, int]:
        media_type = FORMATS[name].media_type
        for vagueness, pattern in enumerate((media_type, f"{media_type.split('/')[0]}/*", "*/*")):
            if pattern in qualities:
                return qualities[pattern], -vagueness
        return 0, 0

    best = max(FORMATS, key=liking)
    if not liking(best)[0]:
        offered = ", ".join(format_.media_type for format_ in FORMATS.values())
        raise NotAcceptableError("not_acceptable", f"`Accept` allows none of: {offered}.")
    return best
