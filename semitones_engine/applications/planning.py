"""Checks an application's request against a dataset. Light to import."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.applications.options import Combine
from semitones_engine.spec.errors import LimitError, OptionError
from semitones_engine.spec.options import AnalysisOptions, MatrixOptions, SimilarityOptions
from semitones_engine.spec.planning import find, is_spatial, plan
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage.dataset import Dataset

MAX_NEIGHBOURS = 500
MAX_SET_VALUES = 2 * 10**9

_PAPER_SDS = 8
_PAPER_SPATIAL_GAMMA = 0.01


def plan_annotation(options: AnalysisOptions, summary: DatasetSummary) -> AnalysisOptions:
    """As `plan`. Every cell is a reference, so its neighbourhood is held to its nearest cells."""
    planned = plan(options, summary, until="embedding")
    similarity, testing = planned.similarity, planned.testing
    if options.preset:
        if not options.testing.model_fields_set & {"n_sds", "alpha", "correction"}:
            testing = testing.model_copy(update={"n_sds": _PAPER_SDS})
        if is_spatial(planned.embedding, summary) and not options.similarity.model_fields_set:
            similarity = similarity.model_copy(update={"gamma": _PAPER_SPATIAL_GAMMA})
    return planned.model_copy(update={"similarity": _similarity(similarity), "testing": testing})


def _similarity(options: SimilarityOptions) -> SimilarityOptions:
    kernel = "rbf" if options.kernel == "auto" else options.kernel
    allowed = ("rbf", "graph") if options.gamma is None else ("rbf", "laplacian")
    if kernel not in allowed or options.source is not None or options.columns:
        raise OptionError(
            "invalid_option",
            "Annotation weighs each cell's nearest cells. In `similarity` it takes a `size`, or "
            "the kernel `rbf` or `laplacian` with a `gamma`.",
        )
    if isinstance(options.size, int) and options.size > MAX_NEIGHBOURS:
        raise OptionError(
            "invalid_option", f"Annotation takes a `similarity.size` of at most {MAX_NEIGHBOURS}."
        )
    if options.gamma is None:
        return SimilarityOptions(kernel="rbf", size=options.size)
    return SimilarityOptions(kernel=kernel, gamma=options.gamma, size=None)


def plan_sets(
    options: AnalysisOptions, summary: DatasetSummary, n_sets: int, way: Combine
) -> AnalysisOptions:
    """As `plan`, for `n_sets` that are combined at once and may each have a value in every cell."""
    planned, n_cells = plan(options, summary, until="testing"), summary.n_cells
    if way == "any" and find(planned.matrix.source, summary.matrices, "matrix").values == "scaled":
        raise OptionError(
            "invalid_option", "Scaled values hide what was detected, so `any` does not apply."
        )
    if n_sets * n_cells > MAX_SET_VALUES:
        raise LimitError(
            "too_many_sets",
            f"With {n_cells:,} cells a job combines at most {MAX_SET_VALUES // n_cells:,} sets at "
            f"once, not {n_sets:,}. Split `sets` over several jobs, or lower `top`.",
        )
    return planned


def find_members(
    sets: Mapping[str, Sequence[str]], field: str, dataset: Dataset, matrix: MatrixOptions
) -> dict[str, list[int]]:
    """For each name in `sets` that the data has, its rows among the features. Ids go first."""
    if not sets:
        raise OptionError(
            "invalid_option",
            f'Give `{field}`, such as {{"B cell": ["MS4A1", "CD79A"]}}, or the text of a GMT file.',
        )
    features = dataset.matrices[matrix.source].features
    of_type = pc.equal(features["feature_type"], matrix.feature_type)
    wanted = pa.array(list({name for names in sets.values() for name in names}), pa.string())
    found: dict[str, list[int]] = {}
    for column in (features["feature_name"], features["feature"]):
        rows = pc.indices_nonzero(pc.and_(of_type, pc.is_in(column, value_set=wanted)))
        by_name = defaultdict(list)
        for name, row in zip(column.take(rows).to_pylist(), rows.to_pylist(), strict=True):
            by_name[name].append(row)
        found |= by_name
    if not found:
        example = features["feature_name"].filter(of_type)[0].as_py()
        raise OptionError(
            "unknown_feature",
            f"The dataset has none of the features in `{field}`, such as "
            f"{next(iter(sets.values()))[0]!r}. Its names are like {example!r}; case matters.",
        )
    return found
