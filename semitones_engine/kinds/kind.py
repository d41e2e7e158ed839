"""What a kind of job is. Light to import: the API builds its requests and checks from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from semitones_engine.kinds.estimates import Estimate
from semitones_engine.spec import planning
from semitones_engine.spec.options import AnalysisOptions, Options
from semitones_engine.spec.overlay import overlay
from semitones_engine.spec.planning import Shape
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage.dataset import Dataset
from semitones_engine.storage.lookup import check_names

Own = TypeVar("Own", bound=Options)

SECTIONS = frozenset(AnalysisOptions.model_fields)


@dataclass(frozen=True)
class JobKind(Generic[Own]):
    name: str
    title: str
    """Names its request in the OpenAPI document. Kinds with one title share a request."""
    options: type[Own]
    """Its own fields, beside those of an analysis. Their docstring describes the kind."""
    run: str
    """`module:function`, taking the `Pipeline` and the own options and giving an `Output`.

    It is named and not imported, because it needs the numerics and the API must not load them.
    """
    stages: tuple[str, ...]
    """The names that `run` gives to `progress.stage`, in order."""
    estimate: Callable[[Own, ResolvedOptions, DatasetSummary], Estimate]
    plan: Callable[[AnalysisOptions, DatasetSummary, Shape], ResolvedOptions] = planning.plan
    settle: Callable[[Own, AnalysisOptions, Dataset], tuple[Own, AnalysisOptions]] | None = None
    """Fills in each `auto` that follows from the own options, before the rest is planned."""
    check: Callable[[Own, ResolvedOptions, Dataset], object] = lambda *_: None
    """Refuses own options that do not fit the dataset, before any work is done."""
    sections: frozenset[str] = SECTIONS
    """The fields of an analysis that it uses."""
    private_sections: frozenset[str] = frozenset()
    """Those that mean something else here, and so pass neither to nor from other kinds."""
    example: Mapping[str, Any] = field(default_factory=dict)
    """Own fields for the OpenAPI document to show."""

    def parse(self, fields: Mapping[str, Any]) -> "Job[Own]":
        """The job that these fields ask for."""
        own = {name: value for name, value in fields.items() if name not in SECTIONS}
        options = {name: value for name, value in fields.items() if name in SECTIONS}
        return Job(self, self.options.parse(own), AnalysisOptions.parse(options))

    def load(self, stored: Mapping[str, Any]) -> "Job[Own]":
        """The job that `Job.dump` wrote."""
        return self.parse(stored.get("own", {}) | stored["options"])

    def fields(self, own: Own, options: ResolvedOptions) -> dict[str, Any]:
        """Those of a request that asks for exactly this."""
        used = options.model_dump(mode="json", include=set(self.sections))
        return own.model_dump(mode="json", by_alias=True) | used


@dataclass(frozen=True)
class Job(Generic[Own]):
    """What was asked for, before any `auto` is settled."""

    kind: JobKind[Own]
    own: Own
    options: AnalysisOptions

    def dump(self) -> dict[str, Any]:
        return {"own": self.own.given(), "options": self.options.given()}

    def following(self, earlier: "Job[Any]", summary: DatasetSummary) -> "Job[Own]":
        """This job, with what was asked of the `earlier` one wherever it is silent itself."""
        kind, own, base = self.kind, self.own, earlier.options.given()
        if earlier.kind is kind:
            own = kind.options.parse(earlier.own.given() | own.given())
        else:
            private = kind.private_sections | earlier.kind.private_sections
            base = {name: value for name, value in base.items() if name not in private}
        check = partial(self._planned, summary=summary)
        return Job(kind, own, overlay(base, self.options, check))

    def settled(self, dataset: Dataset) -> "Job[Own]":
        """This job, with what its kind makes of the dataset filled in."""
        settle = self.kind.settle
        return Job(self.kind, *settle(self.own, self.options, dataset)) if settle else self

    def checked(self, dataset: Dataset) -> ResolvedOptions:
        """The options as they resolve for the whole dataset, or an error if they do not fit it."""
        job = self.settled(dataset)
        resolved = self._planned(job.options, dataset.summary)
        check_names(resolved, dataset)
        self.kind.check(job.own, resolved, dataset)
        return resolved

    def estimate(self, dataset: Dataset) -> Estimate:
        return self.kind.estimate(self.settled(dataset).own, self.checked(dataset), dataset.summary)

    def _planned(self, options: AnalysisOptions, summary: DatasetSummary) -> ResolvedOptions:
        return self.kind.plan(options, summary, Shape.of(summary))
