"""Timings and progress. A job names its stages, and each tells how much of its own work is done."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")

Progress = Callable[[str, float], None]
"""Told the current stage's name and the share of all the work that is done, from 0 to 1."""

_PASS_SHARE = 0.1
"""Of what is left of its part: a pass over the data cannot know how many will follow it."""


@dataclass
class _Tracker:
    stages: Sequence[str]
    progress: Progress | None
    timings: dict[str, float] = field(default_factory=dict)
    stage: str = ""
    done: float = 0
    end: float = 0
    """The share that is done once the innermost part is."""

    def reach(self, done: float) -> None:
        self.done = max(self.done, done)
        if self.progress and self.stage:
            self.progress(self.stage, self.done)


_tracker: ContextVar[_Tracker | None] = ContextVar("tracker", default=None)


@contextmanager
def tracking(stages: Sequence[str], progress: Progress | None) -> Iterator[dict[str, float]]:
    """Inside, each of `stages` has an equal share. Gives the seconds spent in each."""
    tracker = _Tracker(stages, progress)
    token = _tracker.set(tracker)
    try:
        yield tracker.timings
    finally:
        _tracker.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """The work inside is this stage of the job."""
    tracker, began = _tracker.get() or _Tracker([name], None), time.perf_counter()
    place = tracker.stages.index(name)
    tracker.stage, tracker.end = name, (place + 1) / len(tracker.stages)
    tracker.reach(place / len(tracker.stages))
    yield
    tracker.timings[name] = tracker.timings.get(name, 0) + time.perf_counter() - began


def parts(items: Collection[Item]) -> Iterator[Item]:
    """The items, each with an equal share of what is left of the enclosing stage or part."""
    tracker = _tracker.get() or _Tracker([], None)
    start, end = tracker.done, tracker.end
    for number, item in enumerate(items, start=1):
        tracker.end = own_end = start + (end - start) * number / len(items)
        yield item
        tracker.reach(own_end)
    tracker.end = end


def pass_reporter() -> Callable[[float], None]:
    """What one pass over the data tells its own share done."""
    tracker = _tracker.get() or _Tracker([], None)
    start, span = tracker.done, (tracker.end - tracker.done) * _PASS_SHARE
    return lambda share: tracker.reach(start + span * share)
