"""The engine in one call, for a notebook or a script.

Each function takes an AnnData, a file or a 10x folder, and the fields of a job request as keywords.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from anndata import AnnData

from semitones_engine.analysis import Analysis, analyse
from semitones_engine.applications.annotation import analyse_annotation
from semitones_engine.applications.coenrichment import analyse_coenrichment
from semitones_engine.applications.feature_sets import analyse_sets
from semitones_engine.applications.options import (
    AnnotationOptions,
    CoenrichmentOptions,
    FeatureSetOptions,
)
from semitones_engine.readers import from_anndata, read
from semitones_engine.spec.options import AnalysisOptions, Options, Stage
from semitones_engine.storage.dataset import Dataset

Data: TypeAlias = AnnData | Dataset | str | PathLike[str]
NamedSets = Mapping[str, Sequence[str]] | str
"""Names and their features, or the text of a GMT file."""
Own = TypeVar("Own", bound=Options)


def find_markers(
    data: Data, *, until: Stage = "testing", threads: int | None = None, **options: Any
) -> Analysis:
    """Select references, and score and test every feature at each.

    >>> analysis = find_markers(adata, selection={"n_references": 30})
    >>> analysis.tables["markers"].to_pandas()
    """
    validated = AnalysisOptions.model_validate(options)
    return analyse(_dataset(data), validated, until=until, threads=threads)


def annotate(
    data: Data, markers: NamedSets, *, threads: int | None = None, **options: Any
) -> Analysis:
    """Give each cell the label whose known markers are most enriched around it.

    >>> cells = annotate(adata, {"B": ["MS4A1", "CD79A"], "NK": ["GNLY"]}).tables["cells"]
    >>> adata.obs["label"] = cells["label"].to_pylist()
    """
    split = _split(AnnotationOptions, {"markers": markers, **options})
    return analyse_annotation(_dataset(data), *split, threads=threads)


def score_sets(
    data: Data, sets: NamedSets, *, threads: int | None = None, **options: Any
) -> Analysis:
    """Combine each set's features per cell, and score and test the result like a feature.

    >>> score_sets(adata, {"cytotoxic": ["GNLY", "NKG7"]}, combine="min").tables["markers"]
    """
    split = _split(FeatureSetOptions, {"sets": sets, **options})
    return analyse_sets(_dataset(data), *split, threads=threads)


def find_coenrichment(data: Data, *, threads: int | None = None, **options: Any) -> Analysis:
    """For each reference, the tree of its markers that are enriched together.

    >>> find_coenrichment(adata, top=30).tables["edges"].to_pandas()
    """
    split = _split(CoenrichmentOptions, options)
    return analyse_coenrichment(_dataset(data), *split, threads=threads)


def _dataset(data: Data) -> Dataset:
    if isinstance(data, Dataset):
        return data
    return from_anndata(data) if isinstance(data, AnnData) else read(Path(data))


def _split(model: type[Own], fields: dict[str, Any]) -> tuple[Own, AnalysisOptions]:
    own = {name: value for name, value in fields.items() if name in model.model_fields}
    others = {name: value for name, value in fields.items() if name not in own}
    return model.model_validate(own), AnalysisOptions.model_validate(others)
