"""The job that writes another job's tables as an h5ad, which the API has no libraries for."""

import numpy as np

from semitones_engine.kinds import harness
from semitones_engine.kinds.registry import KINDS
from semitones_engine.spec.arrays import Floats, Int64s
from semitones_engine.spec.versions import PACKAGE, VERSIONS
from semitones_engine.tables.annotated.export import write_h5ad
from semitones_engine.tables.annotated.writing import Writable
from semitones_store.errors import NotFoundError
from semitones_store.jobs import Outcome
from semitones_store.results import Results
from semitones_worker.runners.context import Context


def run(context: Context) -> Outcome:
    inputs = context.job.inputs
    try:
        results = Results(context.files.root / inputs["folder"])
        result = _writable(context, results.with_names(inputs.get("reference_names", {})))
    except FileNotFoundError:
        raise NotFoundError("job_not_found", "The job was deleted meanwhile.") from None
    write_h5ad(context.files.export(context.job), result, inputs["metadata"])
    return Outcome()


def _writable(context: Context, results: Results) -> Writable:
    tables = {name: results.table(name) for name in results.tables}
    analysed = np.flatnonzero(tables["cells"]["analysed"])
    memberships = results.neighbourhoods() if results.has_neighbourhoods else None
    arrays = {name: results.array(name) for name in results.arrays}
    return Writable(tables, memberships, _embedding(context, analysed), arrays)


def _embedding(context: Context, analysed: Int64s) -> Floats | None:
    """Results do not hold it. It comes from the stage cache, or is computed again."""
    metadata, kind = context.job.inputs["metadata"], KINDS["embedding"]
    if metadata["versions"].get(PACKAGE) != VERSIONS[PACKAGE]:
        return None  # Another release may have computed another.
    fields = {
        name: metadata["resolved"][name] for name in ("seed", "matrix", "subset", "embedding")
    }
    pipeline = harness.run(
        kind.parse(fields), context.open_dataset(), cache=context.cache, progress=context.progress
    ).pipeline
    same_cells = np.array_equal(pipeline.prepared.cell_index, analysed)
    return pipeline.embedder.space.coordinates if same_cells else None
