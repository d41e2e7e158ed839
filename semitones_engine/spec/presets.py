"""The paper's settings for each kind of data."""

from typing import Any, Literal

DataKind = Literal["rna", "atac", "spatial"]

_TEST = {"null": "pooled", "correction": "bonferroni"}


def _single_cell(umap: dict[str, float]) -> dict[str, dict[str, Any]]:
    return {
        "embedding": {"method": "tfidf_svd", "components": 50, "umap": umap, "batch": None},
        "selection": {"method": "dissimilar"},
        "similarity": {"kernel": "rbf", "gamma": 0.8},
        "testing": _TEST,
    }


PAPER: dict[DataKind, dict[str, dict[str, Any]]] = {
    "rna": _single_cell({"dimensions": 25, "neighbours": 30, "min_dist": 0.3}),
    "atac": _single_cell({"dimensions": 35, "neighbours": 50, "min_dist": 0.5}),
    "spatial": {
        "selection": {"method": "grid", "grid": [6, 6], "min_distance": 0.2},
        "similarity": {"kernel": "rbf", "gamma": 0.001},
        "testing": _TEST,
    },
}
