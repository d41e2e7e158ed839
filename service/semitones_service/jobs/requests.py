"""The body of `POST /v1/jobs`: a request for each kind in the engine's registry."""

from functools import reduce
from itertools import groupby
from operator import attrgetter, or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from fastapi import Body
from fastapi.openapi.models import Example
from pydantic import Field, create_model, model_validator
from pydantic_core import PydanticSerializationError

from semitones_engine.kinds.kind import Job, JobKind
from semitones_engine.kinds.registry import KINDS
from semitones_engine.spec.options import AnalysisOptions
from semitones_service.labels import Tracked


class JobRequest(AnalysisOptions, Tracked):
    kind: str
    dataset: str | None = None
    """The dataset's id. It may be left out beside `from`."""
    from_: str | None = Field(default=None, alias="from")
    """A job that succeeded. What was asked of it holds unless given here; its stages are reused."""

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if self.dataset is None and self.from_ is None:
            raise ValueError("give `dataset`, or `from` with the id of an earlier job")
        return self

    @model_validator(mode="after")
    def _is_text(self) -> Self:
        """JSON can spell half of a surrogate pair, which nothing downstream can encode."""
        try:
            self.model_dump_json(exclude_unset=True)
        except PydanticSerializationError:
            raise ValueError("a string is not valid Unicode") from None
        return self

    def job(self) -> Job[Any]:
        """What this asks of the engine."""
        kind = KINDS[self.kind]
        fields = {*kind.options.model_fields, *AnalysisOptions.model_fields}
        return kind.parse(self.model_dump(include=fields, exclude_unset=True, by_alias=True))


def _request(title: str, kinds: list[JobKind[Any]]) -> type[JobRequest]:
    own = kinds[0].options
    names: Any = Literal[tuple(kind.name for kind in kinds)]
    return create_model(
        f"{title}Request",
        __base__=(own, JobRequest),
        __doc__=own.__doc__,
        kind=(names, ...),
    )


if TYPE_CHECKING:
    AnyRequest = JobRequest
else:
    _BY_TITLE = groupby(KINDS.values(), attrgetter("title"))
    AnyRequest = reduce(or_, (_request(title, list(kinds)) for title, kinds in _BY_TITLE))

_DATASET = "ds_4f1c0b7e9a2d48c6b3e5a701"
_JOB = "job_9b3d5e7f1a2c4068d0e2f4a6"

EXAMPLES: dict[str, Example] = {
    "defaults": {
        "summary": "Markers, with defaults",
        "value": {"kind": "testing", "dataset": _DATASET},
    },
    "own_embedding": {
        "summary": "On the file's UMAP, with the paper's kernel and selection",
        "value": {
            "kind": "testing",
            "dataset": _DATASET,
            "embedding": {"source": "X_umap"},
            "selection": {"method": "dissimilar", "n_references": 50},
            "similarity": {"kernel": "rbf", "gamma": 0.8},
        },
    },
    "from": {
        "summary": "An earlier job with a stricter threshold",
        "value": {"kind": "testing", "from": _JOB, "testing": {"correction": "bonferroni"}},
    },
    **{
        name: {
            "summary": (kind.options.__doc__ or name).partition("\n")[0],
            "value": {"kind": name, "dataset": _DATASET, **kind.example},
        }
        for name, kind in KINDS.items()
        if kind.options.model_fields
    },
}

JobBody = Annotated[AnyRequest, Body(discriminator="kind", openapi_examples=EXAMPLES)]
