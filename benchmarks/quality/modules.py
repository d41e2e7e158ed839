"""Modules: planted ones recovered beside Hotspot, and none found where there is none."""

import itertools
import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.public_data import load
from benchmarks.quality.marker_free import one_type, shuffled
from benchmarks.quality.planted import LAYOUTS, modules_of, planted, recovery
from semitones_engine import find_modules

_EFFECTS = (1.0, 0.6)


def planted_modules(seed=1):
    """Hotspot gets the better of `core_only` on and off. The defaults were chosen on seed 0."""
    cases = {
        f"{layout}, effect {effect}": planted(layout, effect=effect, seed=seed)
        for layout, effect in itertools.product(LAYOUTS, _EFFECTS)
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, data in cases.items():
            data.write_h5ad(Path(folder) / f"{name}.h5ad")
        theirs = peers.call("find", folder, threads=os.cpu_count(), script="modules.py")
    for name, data in cases.items():
        ours = recovery(data.var.module, modules_of(find_modules(data), data))
        peer = [recovery(data.var.module, found) for found in theirs[name]]
        row = {"simulation": name}
        for measure in ("F1", "ARI"):
            row |= {measure: ours[measure], f"Hotspot's {measure}": max(p[measure] for p in peer)}
        yield row


def false_modules():
    """Modules reported, one figure per seed."""
    for name, make in itertools.product(("pbmc3k", "granja", "schep"), (shuffled, one_type)):
        real = load(name)
        yield _counted(f"{name}, {make.__name__}", (make(real, seed) for seed in range(3)))
    yield _counted("simulated types at random places", map(scattered, range(3)))


def scattered(seed, **size):
    """Genes that vary together, but not with place."""
    data = planted("types", seed=seed, **size)
    data.obsm["spatial"] = np.random.default_rng([seed, 1]).random((data.n_obs, 2))
    return data


def _counted(name, inputs):
    counts = (len(find_modules(data).tables["modules"]) for data in inputs)
    return {"input": name, "modules": " / ".join(map(str, counts))}
