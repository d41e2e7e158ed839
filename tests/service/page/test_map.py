"""The map's colours, and its downloads against what is on the screen."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from semitones_service.views.palette import GREY
from tests.browsers import SVG, expect, plotted


def downloaded_map(page):
    return plotted(page.download("^map .* SVG").path().read_bytes())


def test_groups_have_the_same_colours_and_sizes_in_the_file(page, job, cells):
    page.open(job)
    expect(page.legend.locator("strong")).to_have_text("Population")
    assert downloaded_map(page)[0] == page.legend_sizes()
    for column in ("type", "fifty", "cluster", "passed"):
        page.colour(column)
        sizes = page.legend_sizes()
        assert sorted(sizes.values()) == sorted(cells.obs[column].value_counts())
        assert GREY not in sizes
        assert downloaded_map(page)[0] == sizes
    assert set(sizes) < set(page.map_colours())


@pytest.mark.parametrize("view", [{"column": "score"}, {"feature": "GNLY"}, {"reference": None}])
def test_scales_have_the_same_colours_and_ends_in_the_file(page, api, job, view):
    first = api.rows(job, "references")[0]["reference"]
    page.open(job, pins="none", **{name: value or first for name, value in view.items()})
    colours, texts = downloaded_map(page)
    on_screen = page.map_colours()
    assert len(colours) > 2, "a ramp, and not only its ends"
    assert sum(n for colour, n in colours.items() if on_screen[colour]) > 0.9 * colours.total()
    ends = page.legend.locator("span:has(.ramp)").inner_text().split("\n")
    assert set(ends) < set(texts)


def test_missing_numbers_have_a_colour_of_their_own_and_years_stay_apart(page, job):
    page.open(job, column="score")
    expect(page.legend.locator(".group")).to_have_text("no value40")
    assert downloaded_map(page)[0][GREY] == 40
    page.colour("year")
    expect(page.legend).to_contain_text(re.compile(r"2020\.0\d*.*2020\.9\d"))


def test_a_zoomed_map_is_downloaded_as_it_is_shown(page, job, cells):
    page.open(job, column="type", pins="none")
    page.map.focus()
    for key in ["ArrowLeft"] * 7 + ["ArrowDown"] * 7 + ["+"] * 3:
        page.keyboard.press(key)
    expect(page.button("Reset view")).to_be_visible()
    colours, _ = downloaded_map(page)
    on_screen = page.map_colours()
    assert set(colours) == {colour for colour in page.legend_sizes() if on_screen[colour] > 200}
    assert len(colours) == 1


def test_a_turned_map_is_downloaded_as_it_is_shown(page, job):
    page.open(job, embedding="X_solid", repeats=1)
    page.map.focus()
    page.keyboard.press("Shift+ArrowLeft")
    expect(page.button("Reset view")).to_be_visible()
    root = ElementTree.fromstring(page.download("^map .* SVG").path().read_bytes())
    rings = root.find(f".//{SVG}g[@id='PathCollection_2']").iter(f"{SVG}use")
    in_file = np.array([[float(ring.get(axis)) for axis in "xy"] for ring in rings])
    read = "pins => pins.map(pin => pin.style.translate.split(' ').map(parseFloat))"
    on_screen = np.array(page.locator(".pin").evaluate_all(read))
    for axis in (0, 1):
        assert np.corrcoef(in_file[:, axis], on_screen[:, axis])[0, 1] > 0.9999


def test_the_references_numbers_do_not_cover_each_other(api, job):
    crowded = api.run({"from": job["id"]}, selection={"n_references": 60, "method": "kmeans"})
    svg = api.get(f"/v1/jobs/{crowded['id']}/plots/references", params={"format": "svg"}).content
    numbers = [t for t in ElementTree.fromstring(svg).iter(f"{SVG}text") if t.text.isdigit()]
    places = [np.array([float(number.get(axis)) for axis in "xy"]) for number in numbers]
    assert len(places) == 60
    assert all((abs(a - b) > [10, 8]).any() for a, b in combinations(places, 2))


def test_slides_lie_side_by_side(page, api, tissue_of_peaks):
    page.open(tissue_of_peaks, column="slide", pins="none")
    expect(page.locator(".slide")).to_have_text(["left", "right"])
    on_screen = page.map_colours()
    left, right = (on_screen[colour] for colour in page.legend_sizes())
    assert left == pytest.approx(right, rel=0.2)
    svg = page.download("^map .* SVG").path().read_bytes()
    spots = ElementTree.fromstring(svg).find(f".//{SVG}g[@id='PathCollection_1']")
    assert len({(spot.get("x"), spot.get("y")) for spot in spots.iter(f"{SVG}use")}) == 400
    assert plotted(svg)[1].count("left") == 2
