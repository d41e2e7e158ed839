"""Screen readers, the keyboard, and small screens."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.browsers import expect


def serious_violations(page):
    found = Axe().run(page.tab).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    return [(each["id"], node["html"]) for each in serious for node in each["nodes"]]


def test_axe_finds_nothing_serious_before_an_analysis(page, api, job):
    page.goto(page.base)
    expect(page.locator(".entries")).to_be_visible()
    assert not serious_violations(page)
    page.open_dataset(job["dataset"])
    page.get_by_text("Options").click()
    page.get_by_label("Cells to analyse").select_option("type")
    expect(page.get_by_label("type_0")).to_be_visible()
    assert not serious_violations(page)
    page.goto(f"{page.base}/#dataset={api.upload(b'<html>')['id']}")
    expect(page.get_by_role("alert")).to_be_visible()
    assert not serious_violations(page)


def test_axe_finds_nothing_serious_in_an_analysis_and_its_dialogs(page, job):
    page.open(job)
    page.search("CD20")
    expect(page.locator(".suggestions p")).not_to_be_empty()
    assert not serious_violations(page)
    page.choose(1)
    page.rows.first.click()
    expect(page.panel.locator("tr.chosen")).to_be_visible()
    assert not serious_violations(page)
    for action in (
        "Annotate",
        "Compare conditions",
        "Dot plot",
        "Settings",
        "Copy as curl",
        "Download",
    ):
        page.press(action)
        expect(page.dialog).to_be_visible()
        assert not serious_violations(page), action
        page.keyboard.press("Escape")
    for action, shown in (("Made of", "table.still"), ("Contrast", ".cover form")):
        page.press(action)
        expect(page.locator(shown)).to_be_visible()
        assert not serious_violations(page), action


@pytest.mark.parametrize("kind", ["comparison", "contrast", "modules"])
def test_axe_finds_nothing_serious_in_the_other_kinds(page, kind, request):
    page.open(request.getfixturevalue(kind))
    expect(page.panel.locator("h2")).to_be_visible()
    assert not serious_violations(page)
    if kind != "contrast":
        page.choose(1)
        assert not serious_violations(page)


def tab_to(page, target, key="Tab"):
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    pytest.fail(f"The keyboard does not reach {target}.")


def test_the_keyboard_keeps_its_place(page, job):
    def enter(target, key="Tab"):
        tab_to(page, target, key)
        page.keyboard.press("Enter")

    page.open(job)
    first = page.locator(".list li > button").first
    enter(first)
    expect(page.rows.first).to_be_visible()
    expect(first).to_be_focused()
    enter(page.button("Depleted"))
    expect(page.panel).to_contain_text("depleted at")
    expect(page.button("Depleted")).to_be_focused()
    enter(page.rows.first)
    expect(page.panel.locator("tr.chosen button")).to_be_focused()
    enter(page.button("Rename the population"), "Shift+Tab")
    expect(page.dialog.locator("input")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.button("Rename the population")).to_be_focused()
    enter(page.button("Close"))
    expect(page.panel).to_contain_text("Enriched at")
    expect(page.locator(".details :focus")).to_have_count(1)

    enter(page.locator("#trail a"), "Shift+Tab")
    expect(page.locator(".lead")).to_be_visible()
    expect(page.locator("main")).to_be_focused()


def test_the_keyboard_moves_the_map_and_adds_a_reference(page, api, job, cells):
    page.open(job)
    tab_to(page, page.map)
    for key in ["ArrowLeft"] * 7 + ["ArrowDown"] * 7 + ["+"]:
        page.keyboard.press(key)
    name = page.locator(".tooltip strong")
    expect(name).to_contain_text("cell_")
    cell = name.inner_text()
    assert cells.obs["type"][cell] == "type_0"
    page.keyboard.press("Enter")
    expect(page.panel.locator(".cell")).to_have_text(cell)
    expect(page.map).to_be_focused()
    tab_to(page, page.button("Reset view"))
    page.keyboard.press("Enter")
    expect(page.button("Reset view")).to_be_hidden()
    expect(page.locator("main :focus")).to_have_count(1)


@pytest.mark.parametrize("width", [390, 860, 1024])
def test_narrow_screens_keep_the_map_and_the_actions_in_sight(page, job, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(page.base)
    assert page.locator(".entry strong").first.bounding_box()["width"] > 200
    page.open(job)
    page.choose(2)
    for part in (page.map, page.button("Download"), page.locator("#trail a"), page.rows.first):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
    if width < 900:
        page.press("More")
    expect(page.button("Copy as curl")).to_be_in_viewport(ratio=0.99)
    assert not serious_violations(page)
