"""The job that writes another job's tables as an h5ad, which the API has no libraries for."""

import json

from semitones_engine.tables.h5ad import to_anndata
from semitones_store.errors import NotFoundError
from semitones_store.jobs import Outcome
from semitones_store.results import Results
from semitones_worker.runners.context import Context


def run(context: Context) -> Outcome:
    inputs = context.job.inputs
    try:
        results = Results(context.files.root / inputs["folder"]).with_names(
            inputs.get("reference_names", {})
        )
        data = to_anndata({name: results.table(name) for name in results.tables})
    except FileNotFoundError:
        raise NotFoundError("job_not_found", "The job was deleted meanwhile.") from None
    data.uns.update({key: json.dumps(value) for key, value in inputs["metadata"].items()})
    data.write_h5ad(context.files.export(context.job), convert_strings_to_categoricals=False)
    return Outcome()
