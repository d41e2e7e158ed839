"""What each application takes beside the options of an analysis. Light to import."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from semitones_engine.spec.options import Options

MAX_SETS = 20_000
MAX_LABELS = 1000

Combine = Literal["min", "max", "median", "product", "mean", "any"]
_Name = Annotated[str, StringConstraints(min_length=1, max_length=500)]
_Members = Annotated[
    list[_Name], Field(min_length=1), AfterValidator(lambda names: list(dict.fromkeys(names)))
]
Sets = dict[_Name, _Members]


def _from_gmt(value: object) -> object:
    """A line of GMT is a name, a description and the members, separated by tabs."""
    if not isinstance(value, str):
        return value
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(value.removeprefix("\ufeff").splitlines(), start=1):
        if not line.strip():
            continue
        name, *others = (field.strip() for field in line.split("\t"))
        if name in sets:
            raise ValueError(f"line {number} of the GMT text repeats the name {name[:60]!r}")
        sets[name] = list(filter(None, others[1:]))
        if not sets[name]:
            raise ValueError(
                f"line {number} of the GMT text needs a name, a description and at least one "
                "feature, separated by tabs"
            )
    return sets


_OR_GMT = BeforeValidator(_from_gmt, json_schema_input_type=Sets | str)


class AnnotationOptions(Options):
    markers: Annotated[Sets, Field(max_length=MAX_LABELS), _OR_GMT] = Field(default={})
    """Each label's known markers by id or name, or the text of a GMT file."""


class FeatureSetOptions(Options):
    sets: Annotated[Sets, Field(max_length=MAX_SETS), _OR_GMT] = Field(default={})
    """Each set's features by id or name, or the text of a GMT file."""
    combine: Combine = "min"
    """How a set's values in one cell become one. `any` is 1 if any feature is detected."""


class CoenrichmentOptions(Options):
    top: int = Field(default=20, ge=2, le=100)
    """How many of each reference's positive markers are paired."""
    combine: Combine = "min"
    """How a pair's values in one cell become one."""
