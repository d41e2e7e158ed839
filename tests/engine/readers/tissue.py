"""Small counts with three cell types, and the markers that the clean file gives."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from semitones_engine import find_markers
from semitones_engine.readers import from_anndata
from tests.engine.readers.writers import annotated, made_up


def _simulated(n_cells=150, n_features=300):
    rng = np.random.default_rng(0)
    group = np.arange(n_cells) % 3
    means = rng.lognormal(-0.3, 1.1, n_features) * np.ones((3, 1))
    means[np.arange(30) % 3, np.arange(30)] *= 6
    counts = rng.poisson(means[group] * rng.lognormal(0, 0.3, (n_cells, 1)))
    positions = rng.uniform(0, 100, (n_cells, 2)) + np.outer(group, [100, 0])
    return replace(made_up(n_cells, n_features), counts=counts), positions


CLEAN, POSITIONS = _simulated()
LOGGED = np.log1p(CLEAN.counts * 1e4 / CLEAN.counts.sum(axis=1, keepdims=True))


def dataset(values=None, sample=CLEAN, **parts):
    values = sample.counts if values is None else values
    return from_anndata(annotated(sample, np.asarray(values, np.float32), **parts))


def with_features(names, counts, sample=CLEAN):
    return replace(
        sample,
        counts=np.hstack([sample.counts, counts]),
        ids=[*sample.ids, *names],
        symbols=[*sample.symbols, *names],
    )


def with_cells(counts, sample=CLEAN):
    names = made_up(len(counts), 1, seed=1).cells
    return replace(sample, counts=np.vstack([sample.counts, counts]), cells=[*sample.cells, *names])


def markers(data, **options):
    """Each marker's fold change, by reference and feature."""
    analysis = find_markers(data, selection={"n_references": 3}, threads=1, **options)
    rows = analysis.tables["markers"].to_pylist()
    return {(row["reference"], row["feature"]): row["log2_fold_change"] for row in rows}


@cache
def twin(kind="counts"):
    parts = {"obsm": {"spatial": POSITIONS}} if kind == "spatial" else {}
    found = markers(dataset(LOGGED if kind == "logged" else None, **parts))
    assert len(found) >= 20
    return pytest.approx(found, rel=1e-3)
