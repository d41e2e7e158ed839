"""The choice among a table's formats."""

import re

from semitones_engine.spec.errors import OptionError
from semitones_service.problems import NotAcceptableError
from semitones_service.tables.formats import FORMATS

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
