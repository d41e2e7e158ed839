"""Where the cells are drawn, and the choice of the default."""

from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.planning import find
from semitones_engine.spec.summary import EmbeddingSummary
from semitones_engine.storage.dataset import Dataset
from semitones_service.views.models import PlaceQuery
from semitones_service.views.places import MOST_DIMENSIONS, Places, drawable_among
from semitones_store import jobs
from semitones_store.errors import ConflictError
from semitones_store.records import DatasetRecord, Document
from semitones_store.store import Store


def find_places(
    store: Store,
    record: DatasetRecord,
    query: PlaceQuery,
    *,
    dataset: Dataset | None = None,
    resolved: Document | None = None,
    dimensions: int | None = 2,
) -> Places:
    """The places asked for; else a 2-D or 3-D embedding; else a layout.

    `dataset` is as the job to be shown has it, and `resolved` are that job's settings. No
    `dimensions` means up to three.
    """
    if query.embedding is not None and query.layout is not None:
        raise OptionError("invalid_request", "Give `embedding` or `layout`, not both.")
    if query.layout is not None:
        return _of_layout(store, record, query.layout, dimensions)
    dataset = dataset or store.dataset(record)
    if query.embedding is not None:
        chosen = find(query.embedding, dataset.summary.embeddings, "embedding")
        return _of_embedding(dataset, chosen, dimensions)
    if drawable := drawable_among(dataset.summary.embeddings, resolved):
        return _of_embedding(dataset, drawable[0], dimensions)
    layouts = _layouts(store, record)
    if not layouts:
        raise ConflictError(
            "no_coordinates",
            "The dataset has no 2-D embedding. To compute one, POST /v1/jobs with "
            f'{{"kind": "layout", "dataset": "{record.id}"}}.',
        )
    own = resolved and own_layout(store, record, resolved)
    return _of_layout(store, record, own or next(iter(layouts)), dimensions)


def layout_request(resolved: Document) -> Document:
    """What lays out the same cells as a job, with the samples integrated as it has them."""
    request = {name: resolved[name] for name in ("dataset", "seed", "matrix", "subset")}
    samples = {name: resolved["embedding"].get(name) for name in ("batch", "split_by")}
    return {"kind": "layout", **request, "embedding": {"source": "computed", **samples}}


def own_layout(store: Store, record: DatasetRecord, resolved: Document) -> str | None:
    """The newest layout that `layout_request` would repeat, whatever its seed."""
    for job_id, settings in _layouts(store, record).items():
        if layout_request(settings | {"seed": resolved["seed"]}) == layout_request(resolved):
            return job_id
    return None


def _of_embedding(dataset: Dataset, embedding: EmbeddingSummary, dimensions: int | None) -> Places:
    _require_dimensions(embedding.name, embedding.dimensions, dimensions)
    return Places.of_embedding(dataset, embedding, dimensions or MOST_DIMENSIONS)


def _of_layout(store: Store, record: DatasetRecord, job_id: str, dimensions: int | None) -> Places:
    job = jobs.get_succeeded(store, record.owner, job_id)
    if job.kind != "layout" or job.dataset_id != record.id:
        raise OptionError("not_a_layout", f"{job.id} is not a `layout` job of this dataset.")
    _require_dimensions("layout", 2, dimensions)
    return Places.of_layout(store.results(job).table("cells"))


def _layouts(store: Store, record: DatasetRecord) -> dict[str, Document]:
    """The settings of each, newest first."""
    found = jobs.succeeded_on(store, record, "layout")
    return {job.id: job.outcome["resolved"] for job in found if job.outcome}


def _require_dimensions(name: str, has: int, wanted: int | None) -> None:
    if has < (wanted := wanted or 2):
        raise OptionError("too_few_dimensions", f"{name!r} has {has} dimensions, not {wanted}.")
