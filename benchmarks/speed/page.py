"""The page with a million cells, in headless Chromium. Its WebGL then runs on the processor."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.speed.harness import markers, scratch, seconds, service, upload
from tests.browsers import Person, chromium

_GROUPS, _FEATURES, _PER_CELL = 20, 60, 8
_REPEATS = 3


def page(n_cells=1_000_000):
    """From the address, or from a choice, until the new picture has been painted."""
    with scratch() as folder, service() as stack, chromium() as browser:
        _cells(n_cells).write_h5ad(folder / "cells.h5ad")
        dataset = upload(stack.api, folder / "cells.h5ad")
        options = {"embedding": {"source": "X_map"}, "similarity": {"kernel": "rbf"}}
        job = markers(stack.api, dataset, selection={"n_references": _GROUPS}, **options)
        times = {}
        for _ in range(_REPEATS):
            person = Person(browser, stack.url, 1440, 900)
            for what, act, title in _steps(person, job):
                times.setdefault(what, []).append(_until_painted(person, act, title))
            person.context.close()
    for what, taken in times.items():
        yield {"cells": n_cells, "step": what, "median, s": np.median(taken), "most, s": max(taken)}


def _steps(person, job):
    def go(part):
        return lambda: person.evaluate("hash => { location.hash = hash }", f"{view}&{part}")

    view = f"dataset={job['dataset']}&job={job['id']}"
    yield "Open the map", lambda: person.goto(f"{person.base}/#{view}"), "Population"
    yield "Colour by a column", go("column=group"), "group"
    yield "Colour by a feature", go("feature=gene_0"), "gene_0"
    first = person.locator(".list li > button").first.get_attribute("data-key")
    yield "Colour by a neighbourhood", go(f"reference={first}"), "Neighbourhood"


def _until_painted(person, act, title):
    def work():
        act()
        shown = "title => document.querySelector('.legend strong')?.textContent.includes(title)"
        person.wait_for_function(shown, arg=title)
        # A screenshot waits for the frame, and so for the drawing itself.
        person.screenshot(clip={"x": 700, "y": 400, "width": 1, "height": 1})

    return seconds(work)


def _cells(n):
    """Few features, since the page's work follows the cells alone."""
    rng = np.random.default_rng(0)
    group = rng.integers(0, _GROUPS, n)
    own = _FEATURES // _GROUPS * group[:, None] + rng.integers(0, 3, (n, _PER_CELL // 2))
    features = np.hstack([own, rng.integers(0, _FEATURES, own.shape)]).ravel()
    ones = np.ones(len(features), np.float32)
    return anndata.AnnData(
        sparse.csr_matrix((ones, (np.arange(n).repeat(_PER_CELL), features)), (n, _FEATURES)),
        obs=pd.DataFrame({"group": pd.Categorical(group)}, [f"cell_{i}" for i in range(n)]),
        var=pd.DataFrame(index=[f"gene_{i}" for i in range(_FEATURES)]),
        obsm={"X_map": 8 * rng.normal(size=(_GROUPS, 2))[group] + rng.normal(size=(n, 2))},
    )
