"""How well distinct references and populations stand for the published cell types."""

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks import peers
from benchmarks.public_data import FOLDER, LABELLED
from semitones_engine import find_markers, read

SEEDS = range(3)
TUNED = {name: LABELLED[name] for name in ("pbmc3k", "worm", "pbmc_facs")}
SET_ASIDE = {name: LABELLED[name] for name in ("paul15", "pbmc68k")} | {
    "kang_ctrl": ("studies/kang_ctrl_only_5donors.h5ad", "cell_type"),
    "kang_muscat": ("studies/kang_muscat_2donors_labelled.h5ad", "cluster_id"),
}


def populations():
    """Means over seeds. Cells without a population count as one more cluster."""
    files = {name: str(FOLDER / file) for name, (file, _) in (TUNED | SET_ASIDE).items()}
    leiden = peers.call(*files.values(), threads=1, script="leiden.py")
    rows = {}
    for name, (_, column) in (TUNED | SET_ASIDE).items():
        dataset = read(files[name])
        labels = pd.Series(dataset.cells[column].to_pylist())
        runs = [_measures(find_markers(dataset, seed=seed), labels) for seed in SEEDS]
        rows[name] = pd.DataFrame(runs).mean().to_dict()
        rows[name]["ARI of Leiden"] = np.mean([_ari(labels, run) for run in leiden[files[name]]])
        yield {"data": name} | rows[name]
    table = pd.DataFrame(rows)
    for title, names in {"tuned on": TUNED, "set aside": SET_ASIDE, "all": rows}.items():
        yield {"data": f"mean, {title}"} | table[list(names)].mean(axis=1).to_dict()


def _measures(analysis, labels):
    population = pd.Series(analysis.tables["cells"]["population"].to_pylist())
    distinct = np.asarray(analysis.tables["references"]["same_as"].is_null())
    pipeline = analysis.pipeline
    types = pd.get_dummies(labels.iloc[pipeline.prepared.cell_index], dtype=np.float32)
    types, members = types.loc[:, types.sum() >= 8].to_numpy(), pipeline.similarities[:, distinct]
    f1 = 2 * types.T @ members / (types.sum(axis=0)[:, None] + members.sum(axis=0))
    return {
        "distinct": distinct.sum(),
        "F1 of the types": f1.max(axis=1).mean(),
        "populations": population.nunique(),
        "ARI": _ari(labels, population.fillna("")),
    }


def _ari(labels, clusters):
    known = labels.notna().to_numpy()
    return adjusted_rand_score(labels[known], np.asarray(clusters)[known])
