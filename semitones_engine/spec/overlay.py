"""Laying the options that were given over a preset's or an earlier job's."""

from collections.abc import Callable
from contextlib import suppress
from itertools import combinations
from typing import Any

from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import AnalysisOptions

_MOST_DROPPED = 3


def overlay(
    base: dict[str, Any], options: AnalysisOptions, check: Callable[[AnalysisOptions], object]
) -> AnalysisOptions:
    """The fields of `base` and those given in `options`, as if they had been asked together.

    Some cannot be, such as a `gamma` and a `size`, and `check` refuses them. Then the fewest fields
    of `base` give way, in the sections that `options` speaks of.
    """
    given = options.given()
    rivals = [
        (section, field)
        for section, fields in given.items()
        if isinstance(fields, dict)
        for field in base.get(section, {})
        if field not in fields
    ]

    def without(dropped: tuple[tuple[str, str], ...]) -> AnalysisOptions:
        merged = AnalysisOptions.parse(_merged(base, given, dropped))
        check(merged)
        return merged

    try:
        return without(())
    except OptionError:
        for n in range(1, _MOST_DROPPED + 1):
            for dropped in combinations(rivals, n):
                with suppress(OptionError):
                    return without(dropped)
        raise


def _merged(
    base: dict[str, Any], given: dict[str, Any], dropped: tuple[tuple[str, str], ...]
) -> dict[str, Any]:
    merged = base | given
    for section, fields in given.items():
        if isinstance(fields, dict):
            kept = {f: v for f, v in base.get(section, {}).items() if (section, f) not in dropped}
            merged[section] = kept | fields
            if "add" in fields:
                merged[section]["add"] = list(dict.fromkeys([*kept.get("add", []), *fields["add"]]))
    return merged
