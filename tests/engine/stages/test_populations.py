import numpy as np
import pytest

from semitones_engine.runtime.parallel import runtime
from semitones_engine.stages.populations.hierarchy import NONE
from semitones_engine.stages.populations.populations import find_populations
from semitones_engine.stages.populations.sample import Scale, sample_cells
from semitones_engine.stages.scoring import Membership

LINEAGE, LEFT, RIGHT, OTHER, OTHER_AGAIN, RARE, THIRD = range(7)


def neighbourhoods(n_cells):
    """A lineage of two types, two other types of which one is named twice, and five rare cells."""
    place = np.arange(n_cells) / n_cells
    spans = [(0, 0.4), (0, 0.2), (0.2, 0.4), (0.4, 0.7), (0.42, 0.7), (0, 0), (0.7, 1)]
    memberships = np.column_stack([(low <= place) & (place < high) for low, high in spans])
    memberships[-5:, RARE] = True
    return memberships.astype(np.float32)


def populations_of(similarities):
    return find_populations(similarities, Membership.of(similarities))


def labels_of(similarities, without_markers=()):
    has_markers = ~np.isin(range(similarities.shape[1]), without_markers)
    return populations_of(similarities).of_cells(similarities, has_markers)


@pytest.mark.parametrize("n_cells", [500, 200_000])
def test_repeats_parents_and_populations_are_those_planted(n_cells):
    similarities = neighbourhoods(n_cells)
    found = populations_of(similarities)
    assert found.same_as.tolist() == [NONE, NONE, NONE, NONE, OTHER, NONE, NONE]
    assert found.parent.tolist() == [NONE, LINEAGE, LINEAGE, NONE, NONE, THIRD, NONE]
    expected = np.full(n_cells, THIRD)
    for reference in (LEFT, RIGHT, OTHER, RARE):
        expected[similarities[:, reference] > 0] = reference
    np.testing.assert_array_equal(labels_of(similarities), expected)


def test_the_scale_and_origin_of_similarities_do_not_matter():
    similarities = neighbourhoods(500)
    moved = similarities * 0.25 - 0.125
    np.testing.assert_array_equal(labels_of(similarities), labels_of(moved))
    np.testing.assert_array_equal(populations_of(similarities).parent, populations_of(moved).parent)


def test_a_reference_without_markers_describes_no_cell():
    similarities = neighbourhoods(500)
    labels = labels_of(similarities, without_markers=[RARE, OTHER])
    assert set(labels[similarities[:, OTHER] > 0]) == {NONE}
    assert set(labels[similarities[:, RARE] > 0]) == {THIRD}


def test_a_walk_that_has_reached_every_cell_does_not_stand_for_one_that_has_not():
    similarities = neighbourhoods(500)
    similarities[:, OTHER] = 0.99 + similarities[:, OTHER] / 100
    assert populations_of(similarities).same_as[OTHER] == OTHER_AGAIN


def test_a_reference_that_is_not_eligible_is_in_the_tree_and_is_no_population():
    similarities, every = neighbourhoods(500), np.ones(7, np.bool_)
    found = find_populations(
        similarities, Membership.of(similarities), eligible=np.arange(7) != RARE
    )
    assert found.parent[RARE] == THIRD
    assert set(found.of_cells(similarities, every)) == {LEFT, RIGHT, OTHER, THIRD}


def test_a_patch_without_an_edge_repeats_the_population_that_it_lies_in():
    similarities = neighbourhoods(500)
    similarities[:, OTHER_AGAIN] = 0
    similarities[220:260, OTHER_AGAIN] = np.linspace(0, 1, 40) ** 3
    assert populations_of(similarities).same_as[OTHER_AGAIN] == OTHER


def test_the_sample_is_small_and_gives_the_overlaps_of_all_cells():
    similarities = neighbourhoods(200_000)
    membership = Membership.of(similarities)
    sample = sample_cells(similarities, membership, Scale.of(similarities, membership))
    assert len(sample.weights) < 6000
    np.testing.assert_allclose(sample.overlaps, similarities.T @ similarities, rtol=0.12, atol=10)
    assert sample.sizes[RARE] == 5


def test_threads_change_nothing():
    similarities = np.random.default_rng(0).random((20_000, 12), np.float32) ** 8
    with runtime(threads=1):
        alone = labels_of(similarities)
    with runtime(threads=3):
        np.testing.assert_array_equal(labels_of(similarities), alone)


@pytest.mark.parametrize("columns", [[OTHER], [OTHER, OTHER], [RARE, OTHER]])
def test_few_equal_or_flat_neighbourhoods_give_distinct_populations(columns):
    similarities = np.column_stack([neighbourhoods(100)[:, columns], np.ones(100, np.float32)])
    labels = labels_of(similarities)
    assert (populations_of(similarities).same_as[labels] == NONE).all()
    assert (labels[similarities[:, 0] > 0] == 0).all()
