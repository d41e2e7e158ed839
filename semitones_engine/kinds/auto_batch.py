"""The last word on `embedding.batch: auto`: planning finds a column, and the values may veto it."""

from semitones_engine.spec.options import AnalysisOptions
from semitones_engine.spec.planning import is_spatial
from semitones_engine.spec.resolved import COMPUTED
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.embedding.replicates import differ_little, share_populations
from semitones_engine.stages.embedding.space import unit
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.samples import samples_in


def review_batch(asked: AnalysisOptions, pipeline: Pipeline) -> tuple[bool, list[Notice]]:
    """Whether the pipeline's batch stands, and what to tell of a choice that was not the user's."""
    options, embedder = pipeline.options.embedding, pipeline.embedder
    if asked.embedding.batch != "auto" or options.batch is None:
        return True, []
    sample = samples_in(pipeline.prepared, options.batch)
    if sample is None:
        return False, []
    if is_spatial(options, pipeline.dataset.summary):
        stands, use = True, "kept apart as slides"
    elif options.source == COMPUTED:
        points, use = embedder.components, "integrated"
        stands = differ_little(unit(points), sample) or share_populations(
            points, sample, seed=embedder.seed
        )
    else:
        stored = pipeline.dataset.embeddings[options.source][pipeline.prepared.cell_index]
        stands, use = differ_little(stored, sample), "taken as a covariate"
    samples = f"The {sample.max() + 1} samples in the column {options.batch!r}"
    if stands:
        detail = f"{samples} were {use}. Set `embedding.batch` to another column, or to null."
        return True, [Notice(code="batch_chosen", detail=detail)]
    detail = (
        f"{samples} look like different populations, such as sorted cells, cell lines or time "
        "points, so their differences were kept. If they are replicates, set `embedding.batch` "
        f"to {options.batch!r}."
    )
    return False, [Notice(code="batch_not_used", detail=detail)]


def without_batch(asked: AnalysisOptions) -> AnalysisOptions:
    embedding = asked.embedding.model_copy(update={"batch": None})
    return asked.model_copy(update={"embedding": embedding})
