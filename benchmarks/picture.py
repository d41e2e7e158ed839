"""python -m benchmarks.picture: renews docs/page.png from pbmc3k."""

from pathlib import Path

from benchmarks.public_data import FOLDER
from benchmarks.speed.harness import service
from tests.browsers import Person, chromium

with service() as stack, chromium() as browser:
    dataset = stack.api.ready(FOLDER / "rna/pbmc3k_labelled_umap.h5ad", name="pbmc3k")
    job = stack.api.run(dataset=dataset["id"])
    person = Person(browser, stack.url, 1440, 810)
    person.open(job)
    rows = stack.api.rows(job, "markers", feature="GNLY", direction="positive")
    distinct = {row["reference"] for row in stack.api.rows(job, "references") if not row["same_as"]}
    best = max((row for row in rows if row["reference"] in distinct), key=lambda row: row["score"])
    person.choose(best["reference_number"])
    person.colour("Population")
    person.get_by_role("heading", name="Populations").hover()
    person.screenshot(path=Path(__file__).parents[1] / "docs/page.png")
