"""The engine in one call, for a notebook or a script."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack

from semitones_engine import readers
from semitones_engine.kinds import harness
from semitones_engine.kinds.contrast.spec import Side
from semitones_engine.kinds.feature_sets.run import activities
from semitones_engine.kinds.feature_sets.spec import Combine, FeatureSetOptions
from semitones_engine.kinds.registry import kind_named
from semitones_engine.kinds.result import Analysis
from semitones_engine.runtime.progress import Progress
from semitones_engine.spec import options as sections
from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import AnalysisOptions, Stage
from semitones_engine.storage.dataset import Dataset

if TYPE_CHECKING:
    from anndata import AnnData

Data: TypeAlias = "AnnData | Dataset | str | PathLike[str] | Sequence[str | PathLike[str]]"
NamedSets = Mapping[str, Sequence[str]] | str
"""Names and their features, or the text of a GMT file."""
Fields = Mapping[str, Any]


class Keywords(TypedDict, total=False):
    """What every function here takes: the fields of a job request, and how to run it."""

    seed: int
    preset: Literal["paper"] | None
    matrix: Fields | sections.MatrixOptions
    subset: Fields | sections.SubsetOptions
    embedding: Fields | sections.EmbeddingOptions
    selection: Fields | sections.SelectionOptions
    similarity: Fields | sections.SimilarityOptions
    scoring: Fields | sections.ScoringOptions
    testing: Fields | sections.TestingOptions
    threads: int | None
    cache: Path | None
    progress: Progress | None


def run_job(
    kind: str,
    data: Data,
    *,
    threads: int | None = None,
    cache: Path | None = None,
    progress: Progress | None = None,
    **fields: Any,
) -> Analysis:
    """Run a job of any kind, as the service would.

    Args:
        kind: The `kind` of a job request, such as `testing` or `layout`.
        data: An AnnData, which is not changed; a file or folder; or a dataset from `read`.
        threads: The most cores to use. The result does not depend on it.
        cache: A folder for this dataset alone, in which stages are kept for later calls.
        progress: Told each stage's name and the share of the work that is done.
        **fields: The other fields of the request, such as `selection={"n_references": 30}`.

    Returns:
        The job's Arrow `tables`, the `resolved` options that repeat it, and `warnings`: what
        reading the data and running the job left out or assumed.

    Raises:
        SemitonesError: For bad data or a bad option. Its `code` is that of the HTTP API.

    >>> run_job("layout", adata).tables["cells"].to_pandas()
    """
    job = kind_named(kind).parse(fields)
    dataset = _dataset(data)
    analysis = harness.run(job, dataset, cache=cache, threads=threads, progress=progress)
    return replace(analysis, warnings=[*dataset.summary.warnings, *analysis.warnings])


def find_markers(data: Data, *, until: Stage = "testing", **options: Unpack[Keywords]) -> Analysis:
    """Select reference cells, and score and test every feature at each.

    A score is the slope of a neighbourhood's similarities s on the standardised feature x:
    sum (x - mean x)(s - mean s) / (N sd x).

    Args:
        data: An AnnData, which is not changed; a file or folder; or a dataset from `read`.
        until: The last stage to run.
        **options: As for `run_job`.

    Returns:
        The tables `cells`, `references`, `scores`, `features` and `markers`, as far as they go.

    >>> analysis = find_markers(adata, selection={"n_references": 30})
    >>> analysis.tables["markers"].to_pandas()
    """
    return run_job(until, data, **options)


def analyse(
    dataset: Dataset,
    options: AnalysisOptions | None = None,
    *,
    until: Stage = "testing",
    cache: Path | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """As `find_markers`, with the options in one object, such as an earlier `resolved`.

    Args:
        dataset: From `read` or `from_anndata`, so that several calls convert the data once.
        options: The defaults, if left out.
        until: The last stage to run.
        cache: A folder for this dataset alone, in which stages are kept for later calls.
        threads: The most cores to use. The result does not depend on it.
        progress: Told each stage's name and the share of the work that is done.

    Returns:
        The tables of `find_markers`.

    >>> analyse(dataset, AnalysisOptions(seed=1), cache=Path("stages")).reused
    """
    job = replace(kind_named(until).parse({}), options=options or AnalysisOptions())
    return harness.run(job, dataset, cache=cache, threads=threads, progress=progress)


def annotate(data: Data, markers: NamedSets, **options: Unpack[Keywords]) -> Analysis:
    """Give each cell the label whose known markers are most enriched around it.

    Args:
        data: An AnnData, which is not changed; a file or folder; or a dataset from `read`.
        markers: Each label's features by id or name, or the text of a GMT file.
        **options: As for `run_job`.

    Returns:
        The tables `cells`, whose `label` is null where none is significant, `labels` and `members`.

    >>> cells = annotate(adata, {"B": ["MS4A1", "CD79A"], "NK": ["GNLY"]}).tables["cells"]
    >>> adata.obs["label"] = cells["label"].to_pylist()
    """
    return run_job("annotation", data, markers=markers, **options)


def score_sets(
    data: Data, sets: NamedSets, *, combine: Combine = "min", **options: Unpack[Keywords]
) -> Analysis:
    """Combine each set's features per cell, and score and test the result like a feature.

    Args:
        data: An AnnData, which is not changed; a file or folder; or a dataset from `read`.
        sets: Each set's features by id or name, or the text of a GMT file.
        combine: How a set's values in one cell become one.
        **options: As for `run_job`.

    Returns:
        The tables of `find_markers` with sets in the place of features, and `members`.

    >>> score_sets(adata, {"cytotoxic": ["GNLY", "NKG7"]}, combine="min").tables["markers"]
    """
    return run_job("feature_sets", data, sets=sets, combine=combine, **options)


def set_activities(analysis: Analysis, names: Sequence[str] | None = None) -> Float32s:
    """Give the value of sets in each cell. They are made on request, as all may not fit in memory.

    Args:
        analysis: From `score_sets`.
        names: The sets; by default all, in their order.

    Returns:
        The analysed cells x those sets, each combined as it was for its score.

    >>> set_activities(score_sets(adata, sets, combine="mean"), ["cytotoxic"])
    """
    if not isinstance(own := analysis.own, FeatureSetOptions):
        raise OptionError("invalid_option", "Only the result of `score_sets` has sets.")
    return activities(analysis.pipeline, own, list(own.sets) if names is None else names)


def find_coenrichment(
    data: Data, *, top: int = 20, combine: Combine = "min", **options: Unpack[Keywords]
) -> Analysis:
    """For each reference, find the tree of its markers that are enriched together.

    Args:
        data: An AnnData, which is not changed; a file or folder; or a dataset from `read`.
        top: How many of each reference's positive markers are paired.
        combine: How a pair's values in one cell become one.
        **options: As for `run_job`.

    Returns:
        The tables `edges` and `nodes` of each maximum spanning tree, beside `markers`.

    >>> find_coenrichment(adata, top=30).tables["edges"].to_pandas()
    """
    return run_job("coenrichment", data, top=top, combine=combine, **options)


def compare(
    data: Data,
    condition: str,
    *,
    baseline: bool | float | str = "auto",
    sample: str = "auto",
    adjust_for: Sequence[str] = (),
    min_sample_cells: float = 3,
    **options: Unpack[Keywords],
) -> Analysis:
    """For each neighbourhood, find what changes between conditions. Samples are the replicates.

    Each sample's counts are summed over the neighbourhood, and each feature's sums are fitted by
    negative binomial regression: log mean = log depth + condition + `adjust_for`. The numbers of
    cells are fitted likewise, and set against the change that is typical of all neighbourhoods.

    Args:
        data: An AnnData, which is not changed; a file or folder; or a dataset from `read`. It must
            hold counts.
        condition: The cell column of the treatment or group.
        baseline: The condition that each other one is set against. `auto` takes one that is named
            like a control.
        sample: The cell column that tells the replicates apart; by default that of
            `embedding.batch`. If its values hold several conditions each, they are paired.
        adjust_for: Cell columns with one value per sample, such as the donor, sex or age.
        min_sample_cells: A sample with fewer cells in a neighbourhood is left out of its features'
            tests.
        **options: As for `run_job`.

    Returns:
        The tables `changes`, `abundance` and `samples`, beside those of `find_markers`.

    Raises:
        SemitonesError: If there are too few replicates, or a term is confounded with the condition.

    >>> study = compare(adata, "treatment", baseline="ctrl", adjust_for=["donor"])
    >>> study.tables["changes"].to_pandas().query("significant")
    """
    return run_job(
        "comparison", data, condition=condition, baseline=baseline, sample=sample,
        adjust_for=adjust_for, min_sample_cells=min_sample_cells, **options,
    )  # fmt: skip


def contrast(
    data: Data,
    a: Fields | Side | None = None,
    b: Fields | Side | None = None,
    **options: Unpack[Keywords],
) -> Analysis:
    """Find what tells side `a` from side `b` or, with no sides, each reference from its parent.

    The score and the test are those of `find_markers`, among the cells of the two sides alone. The
    p-values hold even if the sides are clusters of these same values.

    Args:
        data: An AnnData, which is not changed; a file or folder; or a dataset from `read`.
        a: `{"reference": name or number}`, `{"where": {column: values}}` or `{"cells": names}`.
            References are those that `find_markers` gives with the same options.
        b: Likewise. Positive markers are higher in `a`.
        **options: As for `run_job`.

    Returns:
        The tables `scores` and `markers`, each with `against`, and `cells` and `references`.

    Raises:
        SemitonesError: With the code `empty_side`, `overlapping_sides` or `unknown_reference`.

    >>> contrast(adata).tables["markers"].to_pandas()
    >>> contrast(adata, {"reference": 3}, {"where": {"cell_type": ["NK"]}}).tables["markers"]
    """
    return run_job("contrast", data, a=a, b=b, **options)


def find_modules(
    data: Data, *, min_features: int = 5, max_correlation: float = 0.8, **options: Unpack[Keywords]
) -> Analysis:
    """Group the features that share a pattern over the cells.

    A feature's weight w is its correlation with its module's pattern. A module's activity in a cell
    is sum w (x - mean x) / sd x over its features, divided by sum w.

    Args:
        data: An AnnData, which is not changed; a file or folder; or a dataset from `read`.
        min_features: The fewest features of a module.
        max_correlation: Modules whose patterns correlate more are merged.
        **options: As for `run_job`.

    Returns:
        The tables `modules` and `features`, beside `markers`, `cells` and `references`.
        `arrays["activities"]` is the analysed cells x modules.

    >>> analysis = find_modules(adata)
    >>> analysis.tables["modules"].to_pandas()
    >>> analysis.arrays["activities"][:, 0]
    """
    return run_job(
        "modules", data, min_features=min_features, max_correlation=max_correlation, **options
    )


def _dataset(data: Data) -> Dataset:
    if isinstance(data, Dataset):
        return data
    if isinstance(data, PathLike | Sequence):
        return readers.read(data)
    return readers.from_anndata(data)
