"""Every kind of job. The API's requests, the worker and the notebook all follow from this list."""

from pkgutil import resolve_name
from typing import Any

from semitones_engine.kinds.kind import JobKind
from semitones_engine.spec.errors import OptionError

_HOMES = (
    "analysis.spec:EMBEDDING",
    "analysis.spec:SELECTION",
    "analysis.spec:SCORING",
    "analysis.spec:TESTING",
    "annotation.spec:ANNOTATION",
    "feature_sets.spec:FEATURE_SETS",
    "coenrichment.spec:COENRICHMENT",
    "comparison.spec:COMPARISON",
    "contrast.spec:CONTRAST",
    "modules.spec:MODULES",
    "layout.spec:LAYOUT",
)

KINDS: dict[str, JobKind[Any]] = {
    kind.name: kind for kind in (resolve_name(f"{__package__}.{home}") for home in _HOMES)
}


def kind_named(name: str) -> JobKind[Any]:
    if name not in KINDS:
        raise OptionError(
            "invalid_option", f"There is no kind of job {name!r}. There are: {', '.join(KINDS)}."
        )
    return KINDS[name]
