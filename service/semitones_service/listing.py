"""Paged lists of an owner's records, newest first."""

from typing import Any

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field

from semitones_service.labels import LabelPairs, split_labels
from semitones_store.listing import Page, Paging


class ListQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    label: LabelPairs = []
    """`NAME=VALUE`; repeatable. Keeps what has all of these labels."""
    limit: int = Field(default=100, ge=1, le=1000)
    after: str | None = Field(default=None, pattern="^[0-9]{1,17}-[a-z0-9_]{1,40}$")
    """A place in the list, as `next` gives it. It holds while items come and go."""

    def paging(self) -> Paging:
        return Paging(split_labels(self.label), self.limit, self.after)


class Listing(BaseModel):
    total: int = Field(description="Items on all pages.")
    next: str | None = Field(description="The URL of the next page.")


def next_url(request: Request, page: Page[Any]) -> str | None:
    return page.next and str(request.url.include_query_params(after=page.next))
