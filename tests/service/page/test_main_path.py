"""From files to figures, as a new user goes."""

import base64
import io
import json
import re

import numpy as np
import pyarrow.parquet as pq
import pytest
from matplotlib.image import imread

from semitones_engine.simulation import simulate
from tests.browsers import Person, expect, fetched, in_shell, plotted
from tests.firefox import firefox
from tests.servers import eventually

MARKUP = "<img src=x>'"
ENTER = "\ue007"


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    """Cells on a 20 x 20 lattice, and in 3-D, with markup in every name."""
    cells = simulate(n_cells=400, n_features=200, n_groups=4, log_factor=1, seed=0)
    cells.obs_names, cells.var_names = MARKUP + cells.obs_names, MARKUP + cells.var_names
    cells.obs["group"] = MARKUP + cells.obs["group"].astype(str)
    cells.obsm["X_umap"] = np.column_stack(divmod(np.arange(400.0), 20))
    cells.obsm["X_pca"] = np.random.default_rng(0).normal(size=(400, 5))
    path = tmp_path_factory.mktemp("page") / "cells.h5ad"
    cells.write_h5ad(path)
    return path


def test_from_a_file_to_the_markers_of_a_clicked_cell(page, api, marked_up):
    page.goto(page.base)
    page.upload(marked_up)
    expect(page.locator(".lead")).to_have_text("400 cells × 200 genes")  # noqa: RUF001
    page.get_by_text("Options").click()
    page.get_by_label("Number of references").fill("4")
    page.press("Find markers")

    page.press("Reference 1")
    expect(page.legend).to_contain_text("Neighbourhood 1")
    expect(page.panel.locator(".cell")).to_contain_text(MARKUP)
    name = page.rows.first.inner_text()
    assert name.startswith(MARKUP)
    page.rows.first.click()
    expect(page.legend.locator("strong")).to_have_text(name)
    page.reload()
    expect(page.legend.locator("strong")).to_have_text(name)

    # The lattice fills the canvas's shorter side but for a margin; this is its lower left corner.
    box = page.map.bounding_box()
    half = min(box["width"], box["height"]) / 2 - 30
    corner = (box["x"] + box["width"] / 2 - half, box["y"] + box["height"] / 2 + half)
    page.mouse.move(*corner)
    expect(page.locator(".tooltip strong")).to_contain_text(MARKUP)
    cell = page.locator(".tooltip strong").inner_text()
    page.mouse.click(*corner)
    expect(page.legend).to_contain_text("Neighbourhood 5")
    expect(page.panel.locator(".cell")).to_have_text(cell)
    assert api.rows(page.job, "references")[-1]["cell_index"] == 0
    markers = pq.read_table(page.download("^markers as Parquet").path()).to_pylist()
    best = next(row for row in markers if row["reference"] == cell)
    expect(page.rows.first).to_have_text(best["feature_name"])
    assert fetched(page.commands()[0])["feature_name"][0] == best["feature_name"]

    page.colour("group")
    expect(page.legend).to_contain_text(f"{MARKUP}group_1")
    page.locator("select[name=embedding]").select_option("X_pca")
    page.search(name.upper())
    expect(page.panel.locator("h2")).to_have_text(name)
    expect(page.legend.locator("strong")).to_have_text(name)

    assert page.locator("main img").count() == 0
    assert not page.errors
    assert all(url.removeprefix("blob:").startswith(page.base) for url in page.urls)


def test_from_samples_to_a_paired_comparison_a_figure_and_the_report(page, api, sample_files):
    page.goto(page.base)
    box = page.locator(".drop").bounding_box()
    dragged = {"items": [], "files": list(map(str, sample_files)), "dragOperationsMask": 1}
    drag = {"x": box["x"] + 20, "y": box["y"] + 20, "data": dragged}
    session = page.context.new_cdp_session(page.tab)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", drag | {"type": step})
    expect(page.locator(".samples")).to_contain_text("sample is taken for the sample: 8 samples")
    page.press("Find markers")

    page.choose(number := page.first_population())
    page.press("Rename the population")
    page.get_by_label("Name").last.fill(f"Mine {MARKUP}")
    page.press("Save")
    expect(page.locator(".list")).to_contain_text(f"Mine {MARKUP}")
    page.colour("Population")
    expect(page.legend).to_contain_text(f"{number} Mine {MARKUP}")
    page.press("Dot plot")
    page.wait_for_function("() => document.querySelector('dialog img')?.naturalWidth > 100")
    page.keyboard.press("Escape")

    page.press("Compare conditions")
    page.dialog.locator("select[name=condition]").select_option("condition")
    expect(page.dialog.locator("select[name=sample] option:checked")).to_contain_text("sample")
    page.dialog.get_by_role("checkbox", name="donor").check()
    page.press("Compare")
    expect(page.panel).to_contain_text("stim against ctrl")
    assert api.job(page.job["id"])["resolved"]["adjust_for"] == ["donor"]
    expect(page.locator(".list")).to_contain_text(f"Mine {MARKUP}")
    expect(page.legend).to_contain_text("Abundance")
    assert "Abundance in stim" in plotted(page.download("^map .* SVG").path().read_bytes())[1]
    with page.expect_download() as report:
        page.press("Report")
    html = report.value.path().read_text()
    assert report.value.suggested_filename.endswith("-report.html")
    assert "Mine &lt;img" in html
    assert not page.errors


def test_it_works_with_a_key_under_a_prefix_and_outlasts_a_restart(browser, new_stack, marked_up):
    stack = new_stack(path_prefix="/tools/markers")
    page = Person(browser, f"{stack.start().url}/tools/markers")
    key = stack.client("lab").headers["Authorization"].removeprefix("Bearer ")
    page.goto(page.base)
    for attempt in ("wrong", key):
        page.get_by_label("API key").fill(attempt)
        page.press("Continue")
        if attempt != key:
            expect(page.dialog.get_by_role("alert")).to_contain_text("unknown")
    expect(page.get_by_text("None yet")).to_be_visible()
    page.upload(marked_up)
    page.press("Find markers")
    page.choose(1)
    assert pq.read_table(page.download("^markers as Parquet").path()).num_rows

    page.press("Copy as curl")
    setting = page.dialog.locator("code").inner_text().replace("your-key", key)
    page.keyboard.press("Escape")
    rows, *_, run = page.commands()
    assert list(fetched(f"{setting}; {rows}")["feature_name"]) == page.rows.all_inner_texts()
    assert json.loads(in_shell(f"{setting}; {run}"))["status"] == "succeeded"
    assert all(url.startswith(page.base) for url in page.urls if not url.startswith("blob:"))
    assert not any(key in url for url in [*page.urls, page.url])

    stack.server.terminate()
    stack.server.wait()
    page.press("Depleted")
    expect(page.locator("#lost")).to_be_visible()
    stack.start()
    expect(page.panel).to_contain_text("depleted at reference 1")
    expect(page.locator("#lost")).to_be_hidden()
    assert not page.crashes


def test_the_main_path_in_firefox(embedded, study_h5ad, tmp_path):
    with firefox(tmp_path) as page:
        page.goto(embedded.url)
        page.choose_files("input[type=file]", [study_h5ad])
        page.click("button.primary", "Find markers")
        page.click(".list li > button")
        page.find(".legend", "Neighbourhood")
        page.click("tbody button")
        name = page.value("document.querySelector('tbody button').textContent")
        page.find(".legend strong", name)

        def has_dark_red_cells():
            picture = imread(io.BytesIO(base64.b64decode(page.screenshot())))[100:650, 300:900]
            return (picture[..., 0] - picture[..., 1] > 0.3).sum() > 300

        eventually(has_dark_red_cells)
        page.click("button", "Rename the population")
        page.type(f"Mine{ENTER}")
        page.find(".list", "Mine")
        page.click("button", "Download")
        page.click("dialog button", f"map of {name} as SVG")
        saved = page.downloads / f"study-map-of-{name}.svg"
        eventually(lambda: saved.exists() and re.search("</svg>", saved.read_text()))
        assert name in plotted(saved.read_bytes())[1]
