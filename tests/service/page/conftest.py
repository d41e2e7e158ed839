"""The page's tests share one study, which they leave unchanged."""

import numpy as np
import pytest

from benchmarks.quality.simulated_study import simulated_study
from semitones_engine.simulation import simulate
from tests.browsers import Person, chromium


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright holds the thread's event loop, which other tests need."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, embedded):
    person = Person(browser, embedded.url)
    yield person
    person.context.close()
    assert not person.crashes


@pytest.fixture(scope="session")
def cells():
    """Four donors in two conditions, four types, and a column of each awkward kind."""
    made = simulated_study(paired=True, cells=70, n_features=200)
    n, rng = made.n_obs, np.random.default_rng(0)
    made.var_names = ["CD200", "CD200R1", "GNLY", *made.var_names[3:]]
    made.var["gene_ids"] = [f"ENSG{i:011}" for i in range(made.n_vars)]
    corners = np.column_stack(np.divmod(made.obs["type"].cat.codes, 2))
    made.obsm["X_umap"] = 10 * corners + rng.uniform(-3, 3, (n, 2))
    made.obsm["X_solid"] = rng.normal(size=(n, 3))
    made.obs["score"] = np.where(np.arange(n) < 40, np.nan, rng.random(n))
    made.obs["cluster"] = np.arange(n) % 50
    made.obs["fifty"] = [f"group {i % 50}" for i in range(n)]
    made.obs["year"] = 2020 + rng.random(n)
    made.obs["passed"] = (np.arange(n) >= 3).astype(int)
    made.obs["label"] = "the file's own"
    return made


@pytest.fixture(scope="session")
def study_h5ad(cells, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "study.h5ad"
    cells.copy().write_h5ad(path)
    return path


@pytest.fixture(scope="session")
def job(api, study_h5ad):
    dataset = api.ready(study_h5ad, name="study.h5ad")
    return api.run(dataset=dataset["id"], selection={"n_references": 10})


@pytest.fixture(scope="session")
def comparison(api, job):
    return api.run(
        {"from": job["id"]}, kind="comparison", condition="condition", adjust_for=["donor"]
    )


@pytest.fixture(scope="session")
def contrast(api, job):
    sides = {side: {"where": {"type": [f"type_{i}"]}} for i, side in enumerate("ab")}
    return api.run({"from": job["id"]}, kind="contrast", **sides)


@pytest.fixture(scope="session")
def modules(api, job):
    return api.run({"from": job["id"]}, kind="modules")


@pytest.fixture(scope="session")
def sample_files(cells, tmp_path_factory):
    """A file for each sample, and their sheet."""
    folder = tmp_path_factory.mktemp("samples")
    sheet = cells.obs[["sample", "donor", "condition"]].drop_duplicates()
    for sample in sheet["sample"]:
        part = cells[cells.obs["sample"] == sample].copy()
        part.obs = part.obs[[]]
        part.obsm.clear()
        part.write_h5ad(folder / f"{sample}.h5ad")
    sheet.to_csv(folder / "sheet.csv", index=False)
    return sorted(folder.iterdir())


@pytest.fixture(scope="session")
def tissue_of_peaks(api, tmp_path_factory):
    """Peaks named with dashes, on two slides whose positions are the same."""
    made = simulate(n_cells=400, n_features=300, n_groups=2, log_factor=2, log_depth=5.5)
    made = made[np.argsort(made.obs["group"].to_numpy(), kind="stable")].copy()
    made.var_names = [f"chr1-{10_000 * i}-{10_000 * i + 500}" for i in range(1, 301)]
    made.obs["slide"] = ["left", "right"] * 200
    made.obsm["spatial"] = np.column_stack(np.divmod(np.arange(400.0) // 2, 14))
    path = tmp_path_factory.mktemp("tissue") / "peaks.h5ad"
    made.write_h5ad(path)
    return api.run(dataset=api.ready(path, name="peaks")["id"], selection={"n_references": 4})
