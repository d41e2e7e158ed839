"""What is measured on an analysis."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from semitones_engine.kinds.result import Analysis
from semitones_engine.stages.scoring import score

PAPER_NEIGHBOURHOODS = {
    "embedding": {"source": "X_umap"},
    "selection": {"method": "dissimilar", "n_references": 50},
    "similarity": {"gamma": 0.8},
}


def p_values(analysis: Analysis) -> np.ndarray:
    return np.asarray(analysis.tables["scores"]["p_value"])


def bonferroni_hits(analysis: Analysis) -> int:
    """Pairs that pass 0.05 within their reference."""
    return int((p_values(analysis) <= 0.05 / len(analysis.pipeline.columns)).sum())


def best_rank(analysis: Analysis, name: str) -> int:
    features = analysis.tables["features"].to_pandas()
    return int(features.best_rank[features.feature_name == name].min())


def marker_recovery(analysis: Analysis, labels: pd.Series) -> float:
    """Over types of 8 or more cells: the best overlap of a reference's top 20 with the type's own.

    A type's own are the 20 features that correlate best with its label.
    """
    pipeline = analysis.pipeline
    members = pd.get_dummies(labels.iloc[pipeline.prepared.cell_index], dtype=np.float32)
    members = members.loc[:, members.sum() >= 8].to_numpy()
    own = np.argsort(-score(pipeline.columns, members), axis=1)[:, :20]
    found = np.argsort(-pipeline.scores, axis=1)[:, :20]
    return float(np.mean([np.isin(found, top).sum(axis=1).max() / 20 for top in own]))


def overlaps(analysis: Analysis, labels: pd.Series) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    """The membership inside each label (labels x references), and the labels' and its totals."""
    pipeline = analysis.pipeline
    membership = (pipeline.similarities - pipeline.membership.low) / pipeline.membership.span
    cells = pd.get_dummies(labels.iloc[pipeline.prepared.cell_index], dtype=float)
    return cells.T @ membership, cells.sum(), membership.sum(axis=0)


def f1_by_label(analysis: Analysis, labels: pd.Series, fewest_cells: int = 0) -> pd.Series:
    """The F1 of the neighbourhood whose membership matches each label best."""
    inside, n_cells, totals = overlaps(analysis, labels)
    best = (2 * inside / np.add.outer(n_cells.to_numpy(), totals)).max(axis=1)
    return best[n_cells >= fewest_cells]


def f1(analysis: Analysis, labels: pd.Series) -> float:
    """The mean over labels of 8 or more cells."""
    return float(f1_by_label(analysis, labels, fewest_cells=8).mean())


def auroc(evidence: np.ndarray, truth: np.ndarray) -> float:
    """The chance that a true gene has more evidence than a false one. NaN is the least."""
    ranks = rankdata(np.nan_to_num(evidence, nan=-np.inf))
    n_true = truth.sum()
    return float((ranks[truth].sum() - n_true * (n_true + 1) / 2) / (n_true * (~truth).sum()))
