"""Where the cells are drawn."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.planning import find
from semitones_engine.spec.summary import DatasetSummary, EmbeddingSummary
from semitones_engine.storage import open_dataset
from semitones_service.views.models import PlaceQuery
from semitones_store import jobs
from semitones_store.errors import ConflictError
from semitones_store.records import DatasetRecord, JobRecord
from semitones_store.results import open_results
from semitones_store.store import Store


@dataclass(frozen=True)
class Places:
    name: str
    coordinates: Float32s
    """Cells x dimensions. A cell without coordinates has NaN."""
    spatial: bool = False


def find_places(
    store: Store, record: DatasetRecord, query: PlaceQuery, *, dimensions: int = 2
) -> Places:
    """The places asked for; else a 2-D or 3-D embedding; else the newest layout."""
    if query.embedding is not None and query.layout is not None:
        raise OptionError("invalid_request", "Give `embedding` or `layout`, not both.")
    if query.layout is not None:
        return _of_layout(store, record, query.layout, dimensions)
    embeddings = DatasetSummary.model_validate(record.summary).embeddings
    if query.embedding is not None:
        chosen = find(query.embedding, embeddings, "embedding")
        return _of_embedding(store, record, chosen, dimensions)
    for embedding in embeddings:
        if embedding.dimensions in (2, 3):
            return _of_embedding(store, record, embedding, dimensions)
    return _of_layout(store, record, _newest_layout(store, record), dimensions)


def _of_embedding(
    store: Store, record: DatasetRecord, embedding: EmbeddingSummary, dimensions: int
) -> Places:
    _require_dimensions(embedding.name, embedding.dimensions, dimensions)
    stored = open_dataset(store.files.arrays(record)).embeddings[embedding.name]
    return Places(embedding.name, stored[:, :dimensions].astype(np.float32), embedding.spatial)


def _of_layout(store: Store, record: DatasetRecord, job_id: str, dimensions: int) -> Places:
    job = jobs.get_succeeded(store, record.owner, job_id)
    if job.kind != "layout" or job.dataset_id != record.id:
        raise OptionError("not_a_layout", f"{job.id} is not a `layout` job of this dataset.")
    _require_dimensions("layout", 2, dimensions)
    cells = open_results(store.files.output(job)).table("cells")
    return Places("layout", np.column_stack([cells[axis].to_numpy() for axis in "xy"]))


def _newest_layout(store: Store, record: DatasetRecord) -> str:
    layouts = select(JobRecord.id).filter_by(
        dataset_id=record.id, kind="layout", status="succeeded"
    )
    with store.database.read() as session:
        newest = session.scalar(layouts.order_by(JobRecord.created_at.desc()).limit(1))
    if newest is None:
        raise ConflictError(
            "no_coordinates",
            "The dataset has no 2-D embedding. To compute one, POST /v1/jobs with "
            f'{{"kind": "layout", "dataset": "{record.id}"}}.',
        )
    return newest


def _require_dimensions(name: str, has: int, wanted: int) -> None:
    if has < wanted:
        raise OptionError("too_few_dimensions", f"{name!r} has {has} dimensions, not {wanted}.")
