"""Loads every compiled kernel, so that the first job is as quick as the next."""

from semitones_engine import readers
from semitones_engine.notebook import find_markers, run_job, score_sets
from semitones_engine.simulation import simulate


def warm_up() -> None:
    """Analyse a tiny dataset. The first call on a machine compiles for a quarter of a minute."""
    readers.warm_up()
    tiny = simulate(n_cells=60, n_features=30, n_groups=2, log_depth=4)
    find_markers(tiny, subset={"where": {"group": ["group_1"]}}, threads=1)
    score_sets(tiny, {"all": list(tiny.var_names[:3])}, combine="mean", threads=1)
    find_markers(tiny, embedding={"batch": "group"}, testing={"alpha": 1}, threads=1)
    tiny.obs["donor"], tiny.obs["treated"] = [0, 1, 2, 3] * 15, [False, True] * 30
    run_job("comparison", tiny, condition="treated", selection={"n_references": 3}, threads=1)
    run_job("layout", tiny, threads=1)
