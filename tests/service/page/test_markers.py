"""The tables beside the map: what they list, and what is downloaded and copied from them."""

import anndata
import pandas as pd

from tests.browsers import expect, fetched, plotted


def lines(download):
    return download.path().read_text().splitlines()


def test_each_tab_its_download_and_its_command_hold_the_apis_rows(page, api, job):
    page.open(job)
    page.choose(1)
    for tab, direction, order in (("Enriched", "positive", 1), ("Depleted", "negative", -1)):
        page.press(tab)
        expect(page.panel).to_contain_text(f"{tab.lower()} at reference 1")
        shown = page.rows.all_inner_texts()[::order]
        rows = api.rows(job, "markers", reference=1)
        wanted = [row["feature_name"] for row in rows if row["direction"] == direction]
        assert shown == wanted[::order][:100][::order]
        assert list(fetched(page.commands()[0])["feature_name"]) == shown
        assert list(pd.read_csv(page.download("^genes .* CSV").path())["feature_name"]) == wanted
        assert [line.split("\t")[2:] for line in lines(page.download("^genes .* GMT"))] == [wanted]


def test_a_genes_places_are_those_fetched_and_lead_to_it(page, api, job):
    gene = api.rows(job, "markers", reference=2, top=1)[0]["feature_name"]
    page.open(job)
    page.choose(1)
    page.press("Depleted")
    page.search(gene)
    expect(page.panel.locator("h2")).to_have_text(gene)
    shown = sorted(int(text.split()[0]) for text in page.rows.all_inner_texts())
    assert list(fetched(page.commands()[0])["reference_number"]) == shown
    expect(page.legend).to_contain_text(gene)
    assert page.download("^map .* PNG").suggested_filename == f"study-map-of-{gene}.png"
    page.rows.last.click()
    expect(page.button("Enriched")).to_have_attribute("aria-pressed", "true")
    expect(page.panel.locator("tr.chosen th")).to_have_text(gene)


def test_a_references_peaks_come_apart_from_all_and_from_the_background(page, api, tissue_of_peaks):
    page.open(tissue_of_peaks)
    page.choose(1)
    own = page.download("^peaks enriched .* BED")
    assert own.suggested_filename == "peaks-peaks-enriched-at-reference-1.bed"
    assert [line.split("\t")[3] for line in lines(own)] == page.rows.all_inner_texts()
    scored = [row for row in api.rows(tissue_of_peaks, "features") if row["status"] == "scored"]
    every, background = (
        lines(page.download(f"^{name} as BED")) for name in ("markers", "background")
    )
    assert len(lines(own)) < len(every) < len(background) == len(scored)
    assert anndata.read_h5ad(page.download("as h5ad").path()).n_obs == 400


def test_only_an_exact_match_opens(page, job):
    page.open(job)
    page.search("CD20")
    expect(page.locator(".suggestions")).to_contain_text("No gene is called CD20")
    expect(page.locator(".suggestions li")).to_have_text(["CD200", "CD200R1"])
    assert "feature" not in page.url
    for key in ("ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.panel.locator("h2")).to_have_text("CD200R1")
    for text, name in (
        ("gnly", "GNLY"),
        ("ENSG00000000000", "CD200"),
        ("ENSG00000000002.7", "GNLY"),
    ):
        page.search(text)
        expect(page.panel.locator("h2")).to_have_text(name)


def test_a_peak_is_found_however_it_is_punctuated(page, tissue_of_peaks):
    page.open(tissue_of_peaks)
    for i, text in enumerate(("chr1:10000-10500", "chr1:20,000-20,500", "chr1_30000_30500"), 1):
        page.search(text)
        expect(page.panel.locator("h2")).to_have_text(f"chr1-{i}0000-{i}0500")


def test_the_tree_nests_the_distinct_references_and_tells_their_make_up(page, api, job, cells):
    references = api.rows(job, "references")
    page.open(job)
    read = """items => items.map(item => [item, item.parentElement.closest('li')].map(
        each => each?.querySelector('button').dataset.key ?? null))"""
    items = page.locator(".list li")
    distinct = {row["reference"]: row["parent"] for row in references if not row["same_as"]}
    assert dict(items.evaluate_all(read)) == distinct
    page.get_by_label("repeat").check()
    expect(items).to_have_count(len(references))

    page.choose(1)
    page.press("Made of")
    page.get_by_label("By the column").select_option(label="type")
    own = cells.obs["type"][references[0]["reference"]]
    expect(page.panel.locator("tbody th").first).to_have_text(own)
    here, overall = page.panel.locator("tbody tr").first.locator("td").all_inner_texts()
    assert overall == f"{(cells.obs['type'] == own).mean():.0%}"
    assert int(here[:-1]) > 80


def test_annotation_keeps_its_text_and_its_notes_and_minds_no_case(page, api, job):
    best = [row["feature_name"] for row in api.rows(job, "markers", reference=1, top=3)]
    text = f"Mine: {' '.join(best).swapcase()} NOSUCH"
    page.open(job)
    page.press("Annotate")
    page.get_by_label("Known markers").fill(text)
    page.keyboard.press("Escape")
    page.press("Annotate")
    page.dialog.locator(".primary").click()
    expect(page.dialog).to_contain_text("Left out 1 feature")
    page.keyboard.press("Escape")
    expect(page.legend).to_contain_text("Mine")
    assert plotted(page.download("^map .* SVG").path().read_bytes())[0] == page.legend_sizes()
    members = pd.read_csv(page.download("annotation members as CSV").path())
    assert list(members["used"]) == [True, True, True, False]
    annotation = page.url.split("annotation=")[1]
    plot = api.get(f"/v1/jobs/{annotation}/plots/references?column=label&format=svg")
    assert plotted(plot.content)[0] == page.legend_sizes()

    page.press("Annotate")
    expect(page.get_by_label("Known markers")).to_have_value(text)
    expect(page.dialog).to_contain_text("'NOSUCH'. The “members” table under Download")
    page.get_by_role("button", name="Delete Annotation").click()
    page.press("Delete")
    expect(page.legend.locator("strong")).to_have_text("Population")
    assert api.get(f"/v1/jobs/{annotation}").status_code == 404
