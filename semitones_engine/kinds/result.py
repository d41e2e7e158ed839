"""What a job hands back."""

from dataclasses import dataclass, field

import pyarrow as pa

from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.options import Options
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.pipeline import Pipeline


@dataclass(frozen=True)
class Output:
    """What a kind's `run` gives to the harness."""

    tables: dict[str, pa.Table]
    resolved: ResolvedOptions
    warnings: list[Notice] = field(default_factory=list)
    similarities: Float32s | None = None
    """Analysed cells x references, if the result is to keep its neighbourhoods."""
    arrays: dict[str, Float32s] = field(default_factory=dict)
    """Others to keep, each analysed cells x columns."""
    own: Options | None = None
    """The kind's own options, if the run settled any."""


@dataclass(frozen=True)
class Analysis:
    tables: dict[str, pa.Table]
    """Arrow tables by name, such as `markers`."""
    resolved: ResolvedOptions
    """The options with each `auto` replaced by what was used. They repeat this result."""
    own: Options
    """Likewise for the options that only this kind of job has."""
    warnings: list[Notice]
    timings: dict[str, float]
    """Seconds per stage."""
    reused: list[str]
    """The stages that came from the cache."""
    similarities: Float32s | None
    arrays: dict[str, Float32s]
    pipeline: Pipeline
    """The arrays behind the tables."""
