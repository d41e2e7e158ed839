"""What populations cost beside one pass over the memberships."""

import timeit

import numpy as np

from semitones_engine.runtime.parallel import runtime
from semitones_engine.stages.populations.populations import find_populations
from semitones_engine.stages.scoring import Membership


def populations(n_cells=1_000_000, n_references=100):
    """Cells of 20 types on a line, and soft neighbourhoods of many widths."""
    random = np.random.default_rng(0)
    place = (random.integers(20, size=n_cells) + random.normal(0, 0.15, n_cells)).astype(np.float32)
    centres, widths = random.uniform(0, 19, n_references), random.lognormal(-0.5, 0.7, n_references)
    similarities = np.abs(place[:, None] - centres.astype(np.float32)) / widths.astype(np.float32)
    similarities = 1 / (1 + np.minimum(similarities, 10) ** 8)
    membership, has_markers = Membership.of(similarities), np.ones(n_references, np.bool_)
    with runtime():
        found = find_populations(similarities, membership)
        steps = {
            "one pass (each reference's maximum)": lambda: similarities.max(axis=0),
            "repeats, parents and groups": lambda: find_populations(similarities, membership),
            "each cell's population": lambda: found.of_cells(similarities, has_markers),
        }
        for name, step in steps.items():
            yield {"step": name, "seconds": min(timeit.repeat(step, number=1, repeat=3))}
