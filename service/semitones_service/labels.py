"""What an integrator attaches to work in order to find it again, and to hear of its end."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, StringConstraints

MAX_LABELS = 32
_NAME = r"[^\x00-\x1f=]{1,100}"
_VALUE = r"[^\x00-\x1f]{0,500}"

LabelName = Annotated[str, StringConstraints(pattern=f"^{_NAME}$")]
LabelValue = Annotated[str, StringConstraints(pattern=f"^{_VALUE}$")]
LabelPairs = Annotated[
    list[Annotated[str, StringConstraints(pattern=f"^{_NAME}={_VALUE}$")]],
    Field(max_length=MAX_LABELS),
]
"""Labels as a query string holds them: `NAME=VALUE`."""


class Tracked(BaseModel):
    """Fields of every job request that have no bearing on its result."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    labels: dict[LabelName, LabelValue] = Field(default={}, max_length=MAX_LABELS)
    """Your own names and values, such as a sample's id. Lists can be filtered by them."""
    webhook: HttpUrl | None = None
    """Where to post a signed message when the job ends. The operator must allow its host."""


def split_labels(pairs: list[str]) -> list[tuple[str, str]]:
    return [(name, value) for name, _, value in (pair.partition("=") for pair in pairs)]
