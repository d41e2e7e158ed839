"""SEMITONES: marker genes and peaks without clustering.

The names below load on first use, because the API imports this package's light modules and must
not pay for the numerics.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from semitones_engine.kinds.result import Analysis
    from semitones_engine.notebook import (
        analyse,
        annotate,
        compare,
        contrast,
        find_coenrichment,
        find_markers,
        find_modules,
        run_job,
        score_sets,
        set_activities,
    )
    from semitones_engine.readers import from_anndata, join, read
    from semitones_engine.simulation import simulate
    from semitones_engine.spec.errors import SemitonesError
    from semitones_engine.spec.options import AnalysisOptions
    from semitones_engine.tables.annotated.export import to_anndata

__all__ = [
    "Analysis",
    "AnalysisOptions",
    "SemitonesError",
    "analyse",
    "annotate",
    "compare",
    "contrast",
    "find_coenrichment",
    "find_markers",
    "find_modules",
    "from_anndata",
    "join",
    "read",
    "run_job",
    "score_sets",
    "set_activities",
    "simulate",
    "to_anndata",
]

_MODULES = {
    "Analysis": "kinds.result",
    "AnalysisOptions": "spec.options",
    "SemitonesError": "spec.errors",
    "analyse": "notebook",
    "annotate": "notebook",
    "compare": "notebook",
    "contrast": "notebook",
    "find_coenrichment": "notebook",
    "find_markers": "notebook",
    "find_modules": "notebook",
    "from_anndata": "readers",
    "join": "readers",
    "read": "readers",
    "run_job": "notebook",
    "score_sets": "notebook",
    "set_activities": "notebook",
    "simulate": "simulation",
    "to_anndata": "tables.annotated.export",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
