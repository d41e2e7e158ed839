"""The screens of comparisons, contrasts and modules."""

import pandas as pd

from tests.browsers import expect, fetched, plotted


def test_the_volcano_the_table_and_the_map_follow_each_other(page, api, comparison):
    changes = api.rows(comparison, "changes", max_q=0.05, direction="positive")
    number = min(changes, key=lambda row: row["p_value"])["reference_number"]
    page.open(comparison, repeats=1)
    page.choose(number)
    up = [row["feature_name"] for row in changes if row["reference_number"] == number]
    expect(page.rows).to_have_text(up)
    assert list(fetched(page.commands()[0])["feature_name"]) == up
    assert list(pd.read_csv(page.download("^genes up .* CSV").path())["feature_name"]) == up
    assert up[0] in page.download("^volcano .* SVG").path().read_text()

    # The highest point of the colour of a rise.
    top = page.locator(".volcano").evaluate("""canvas => {
        const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        const at = new Uint32Array(data.buffer).indexOf(0xff3c13a4);
        return { x: at % canvas.width, y: Math.floor(at / canvas.width) + 1 };
    }""")
    page.locator(".volcano").click(position=top)
    expect(page.panel.locator("tr.chosen th")).to_have_text(up[0])
    expect(page.legend.locator("strong")).to_have_text(f"{up[0]} in stim")
    colours, texts = plotted(page.download("^map .* SVG").path().read_bytes())
    assert f"{up[0]} in stim" in texts
    assert all(page.map_colours()[colour] for colour, _ in colours.most_common(2))


def test_a_comparison_that_cannot_run_says_why_in_the_forms_words(page, job):
    page.open(job)
    page.press("Compare conditions")
    page.dialog.locator("select[name=condition]").select_option("condition")
    page.dialog.get_by_role("checkbox", name="condition").check()
    expect(page.dialog.get_by_role("alert")).to_contain_text("out of “Pair or adjust by”")


def test_a_lasso_is_contrasted_with_a_group(page, api, job, cells):
    page.open(job)
    page.press("Contrast")
    page.locator("select[name=a]").select_option(label="Cells that I draw around")
    page.press("Draw on the map: Side A")
    box = page.map.bounding_box()
    for step, (x, y) in enumerate([(0.01, 0.5), (0.5, 0.5), (0.5, 0.99), (0.01, 0.99)]):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if not step:
            page.mouse.down()
    page.mouse.up()
    page.locator("select[name=b]").select_option(label="type")
    page.press("Contrast A with B")
    expect(page.get_by_role("alert")).to_contain_text("Side B has no cells yet")
    page.get_by_label("type_3").check()
    page.press("Contrast A with B")
    expect(page.locator(".list")).to_contain_text("B: type is type_3")
    lower_left = cells.obs_names[cells.obs["type"] == "type_0"]
    assert api.job(page.job["id"])["resolved"]["a"]["cells"] == list(lower_left)
    expect(page.rows.first).to_be_visible()
    assert list(fetched(page.commands()[0])["feature_name"]) == page.rows.all_inner_texts()


def test_populations_are_contrasted_with_each_other_and_with_their_parents(page, api, job):
    page.open(job)
    page.choose(1)
    page.press("Contrast")
    page.locator("select[name=b]").select_option(index=3)
    page.press("Contrast A with B")
    expect(page.locator(".list")).to_contain_text("A: population 1")
    page.press("Higher in B")
    lowest = api.rows(page.job, "markers", direction="negative", top=1)[0]
    expect(page.rows.first).to_have_text(lowest["feature_name"])

    page.get_by_role("link", name="Markers").click()
    page.press("Contrast")
    page.press("Contrast each with the one it lies in")
    expect(page.panel).to_contain_text("against its parent")
    page.choose(1)
    expect(page.panel).to_contain_text("higher at reference 1 than in")


def test_a_gene_that_is_no_marker_of_a_contrast_is_still_shown(page, api, contrast, cells):
    markers = {row["feature"] for row in api.rows(contrast, "markers")}
    gene = next(name for name in cells.var_names if name not in markers)
    page.open(contrast, feature=gene)
    expect(page.legend.locator("strong")).to_have_text(gene)
    expect(page.panel).to_contain_text("higher in A")


def test_a_module_shows_its_features_and_its_activity(page, api, job):
    page.open(job)
    page.press("Modules")
    expect(page.panel).to_contain_text("A module is")
    page.choose(2)
    own = [r["feature_name"] for r in api.rows(page.job, "features") if r["module"] == "module_2"]
    expect(page.rows).to_have_text(own)
    assert list(fetched(page.commands()[0])["feature_name"]) == own
    expect(page.legend).to_contain_text("activity")
