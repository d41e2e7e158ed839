"""What PATCH can change. A field that is left out stays as it is, as in JSON Merge Patch."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class DatasetChange(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    name: Name | None = None
    """Null removes it."""


class JobChange(DatasetChange):
    reference_names: dict[str, Name | None] | None = {}
    """Your own names, by a reference's cell name or number. Null takes back one name, or all."""
