"""Timings and progress of a run that goes through named stages."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from semitones_engine.runtime.parallel import Progress, runtime


class Tracker:
    """`passes` gives each stage's rough number of threaded passes, which progress is counted in."""

    def __init__(self, passes: Mapping[str, int], progress: Progress | None) -> None:
        self.timings: dict[str, float] = {}
        self._passes, self._progress = passes, progress

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        earlier = sum(self._passes[stage] for stage in self.timings)
        finished = 0

        def on_block(share: float) -> None:
            nonlocal finished
            if self._progress:
                within = min(finished + share, self._passes[name])
                self._progress(name, (earlier + within) / sum(self._passes.values()))
            finished += share == 1

        on_block(0)
        began = time.perf_counter()
        with runtime(on_block=on_block):
            yield
        self.timings[name] = time.perf_counter() - began
