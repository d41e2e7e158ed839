"""Loads every compiled kernel, so that the first job is as quick as the next."""

import numpy as np

from semitones_engine import readers
from semitones_engine.notebook import find_markers, run_job, score_sets
from semitones_engine.simulation import simulate
from semitones_engine.stages.rare.signatures import signature_scores


def warm_up() -> None:
    """Analyse a tiny dataset. The first call on a machine compiles for up to a minute."""
    readers.warm_up()
    tiny = simulate(n_cells=60, n_features=30, n_groups=2, log_depth=4)
    find_markers(tiny, subset={"where": {"group": ["group_1"]}}, threads=1)
    sets = {"two": list(tiny.var_names[:2]), "three": list(tiny.var_names[:3])}
    score_sets(tiny, sets, combine="mean", threads=1)
    find_markers(tiny, embedding={"batch": "group"}, testing={"alpha": 1}, threads=1)
    tiny.obs["donor"], tiny.obs["treated"] = [0, 1, 2, 3] * 15, [False, True] * 30
    run_job("comparison", tiny, condition="treated", selection={"n_references": 3}, threads=1)
    run_job("layout", tiny, threads=1)
    pipeline = find_markers(tiny, selection={"n_references": 3, "rare": 1}, threads=1).pipeline
    signature_scores(pipeline.columns, np.arange(5))  # only large data needs it
    tiny.obsm["spatial"] = np.random.default_rng(0).random((60, 2))
    find_markers(tiny, embedding={"batch": None}, threads=1)
