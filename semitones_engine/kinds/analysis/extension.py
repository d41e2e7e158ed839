"""More references for a finished analysis. Only they are tested; the others keep their rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.kinds import harness
from semitones_engine.kinds.analysis.spec import TESTING
from semitones_engine.kinds.kind import SECTIONS
from semitones_engine.kinds.result import Analysis
from semitones_engine.runtime.progress import Progress
from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.resolved import ResolvedSelection
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.significance.tails import Tails
from semitones_engine.storage.dataset import Dataset
from semitones_engine.tables.analysis import AnalysisTables
from semitones_engine.tables.numbers import with_numbers


@dataclass(frozen=True)
class Finished:
    """A `testing` job with the calibrated test, of this release or an earlier one."""

    resolved: Mapping[str, Any]
    tables: Mapping[str, pa.Table]
    similarities: Float32s

    @property
    def references(self) -> list[str]:
        return list(self.tables["references"]["reference"].to_pylist())


def extend(
    earlier: Finished,
    cells: list[str],
    dataset: Dataset,
    *,
    cache: Path | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """`earlier`, followed by these `cells`, of which none is a reference yet."""
    fields = {name: value for name, value in earlier.resolved.items() if name in SECTIONS}
    job = TESTING.parse(fields | {"selection": {"cells": cells}})
    added = harness.run(job, dataset, cache=cache, progress=progress)
    pipeline = _joined(earlier, added)
    whole = AnalysisTables(pipeline, "testing")
    tables = {
        name: _stacked(earlier.tables[name], table) if "reference" in table.column_names else table
        for name, table in added.tables.items()
    }
    tables |= {"cells": whole.cells(), "features": whole.features()}
    own = dict(zip(tables["references"].column_names, tables["references"].columns, strict=True))
    tables["references"] = pa.table(own | whole.relations())
    selection = {"rare": 0, **fields["selection"], "add": fields["selection"]["add"] + cells}
    recounted = [notice for notice in added.warnings if notice.code != "uncovered_cells"]
    return replace(
        added,
        tables=with_numbers(tables),
        resolved=added.resolved.model_copy(update={"selection": ResolvedSelection(**selection)}),
        warnings=recounted + [notice for notice in whole.warnings() if notice not in recounted],
        similarities=pipeline.similarities,
        pipeline=pipeline,
    )


def _joined(earlier: Finished, added: Analysis) -> Pipeline:
    """A pipeline over all the references, which has nothing left to compute."""
    own, pairs = added.pipeline, earlier.tables["scores"]
    cells = earlier.references + own.options.selection.cells
    selection = own.options.selection.model_copy(update={"cells": cells})
    options = own.options.model_copy(update={"selection": selection})
    pipeline = Pipeline(own.dataset, own.prepared, options, own.cache)

    named = pairs["feature"].combine_chunks()
    features = own.prepared.features["feature"].take(own.columns.index)
    places = np.asarray(pc.index_in(named.dictionary, features).take(named.indices))

    def followed_by(column: str, new: Float32s) -> Float32s:
        old = np.empty((len(earlier.references), len(features)), np.float32)
        by_rank = np.asarray(pairs[column]).reshape(old.shape)
        np.put_along_axis(old, places.reshape(old.shape), by_rank, axis=1)
        return np.vstack([old, new])

    pipeline.similarities = np.hstack([earlier.similarities, own.similarities])
    pipeline.scores = followed_by("score", own.scores)
    pipeline.tails = Tails(*(followed_by(name, new) for name, new in vars(own.tails).items()))
    power = 0.5 if options.scoring.standardize else 1
    of_values = pipeline.scores * (own.columns.variance**power).astype(np.float32)
    # Only new markers need those of detection.
    pipeline.covariances = replace(own.covariances, of_values=of_values)
    return pipeline


def _stacked(first: pa.Table, second: pa.Table) -> pa.Table:
    """Columns that an earlier release did not write are null in its rows."""
    unnumbered = [name for name in second.column_names if not name.endswith("number")]
    both = pa.concat_tables([first, second], promote_options="permissive")
    return both.select(unnumbered).unify_dictionaries().combine_chunks()
