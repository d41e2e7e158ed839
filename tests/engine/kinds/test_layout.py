import numpy as np
import pytest
from scipy.spatial import KDTree

from semitones_engine.kinds.layout.forces import lay_out
from semitones_engine.stages.embedding import graph
from semitones_engine.stages.embedding.space import Space


def populations(n_cells, seed):
    random = np.random.default_rng(seed)
    group = np.arange(n_cells) % 6
    points = random.normal(0, 4, (6, 20))[group] + random.normal(size=(n_cells, 20))
    space = Space(points, False, None, lambda space: graph.build_graph(space.points, seed=seed))
    return space, group


@pytest.mark.parametrize("landmarks", [1500, 300])
@pytest.mark.parametrize("seed", [0, 1])
def test_populations_stay_together_and_no_cells_share_a_point(monkeypatch, landmarks, seed):
    monkeypatch.setattr(graph, "MAX_LANDMARKS", landmarks)
    space, group = populations(1500, seed)
    places = lay_out(space, seed=seed)
    distances, nearest = KDTree(places).query(places, k=6)
    assert distances[:, 1].min() > 0
    assert (group[nearest] == group[:, None]).mean() > 0.98


def test_the_seed_settles_the_layout():
    space, _ = populations(60, 0)
    assert np.array_equal(lay_out(space, seed=1), lay_out(space, seed=1))
    assert not np.array_equal(lay_out(space, seed=1), lay_out(space, seed=2))
