"""Headless Chromium, and the steps that a person takes on the page."""

import io
import re
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright

QUIET = ["background-networking", "component-update", "sync", "quic"]
SVG = "{http://www.w3.org/2000/svg}"
PATIENCE_MILLISECONDS = 120_000

expect.set_options(timeout=PATIENCE_MILLISECONDS)


@contextmanager
def chromium():
    flags = ["--enable-unsafe-swiftshader", *(f"--disable-{part}" for part in QUIET)]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


class Person:
    """One tab. What it does not define is Playwright's page."""

    def __init__(self, browser, url, width=1366, height=768):
        self.base = url
        self.tab = tab = browser.new_page(viewport={"width": width, "height": height})
        tab.set_default_timeout(PATIENCE_MILLISECONDS)
        self.crashes, self.errors, self.urls = [], [], []
        tab.on("pageerror", lambda error: self.crashes.append(str(error)))
        tab.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        tab.on("request", lambda request: self.urls.append(request.url))
        self.legend, self.panel = tab.locator(".legend"), tab.locator(".panel")
        self.dialog, self.map = tab.locator("dialog").last, tab.locator(".stage > canvas")
        self.rows = self.panel.locator("tbody button")

    def __getattr__(self, name):
        return getattr(self.tab, name)

    def open(self, job, **view):
        parts = "".join(f"&{name}={value}" for name, value in view.items())
        self.goto(f"{self.base}/#dataset={job['dataset']}&job={job['id']}{parts}")
        expect(self.legend).not_to_be_empty()

    def open_dataset(self, dataset_id):
        self.goto(f"{self.base}/#dataset={dataset_id}")
        expect(self.locator(".lead")).to_be_visible()

    @property
    def job(self):
        return {"id": re.search(r"job=(job_\w+)", self.url)[1]}

    def button(self, name):
        return self.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def upload(self, files):
        expect(self.locator(".drop")).to_be_visible()
        self.locator("input[type=file]").first.set_input_files(files)

    def choose(self, number):
        """Open the population with this number."""
        expect(self.locator(".list li").first).to_be_visible()
        badge = self.locator(".number", has_text=re.compile(f"^{number}$"))
        entry = self.locator(".list li > button", has=badge)
        if not entry.count():
            self.get_by_label("repeat").check()
        entry.click()
        expect(self.panel.locator("h2 .number")).to_have_text(str(number))

    def first_population(self):
        """The number of the first that has cells of its own."""
        expect(self.legend).to_contain_text("Population")
        return int(self.legend.locator(".group").first.inner_text().split()[0])

    def colour(self, label, title=None):
        self.locator("select[name=colour]").select_option(label=label)
        expect(self.legend.locator("strong")).to_have_text(title or label)

    def search(self, text):
        self.get_by_role("combobox", name=re.compile("Search")).fill(text)
        self.keyboard.press("Enter")

    def download(self, offer):
        """The file of the button under Download whose name matches."""
        self.press("Download")
        with self.expect_download() as download:
            self.dialog.get_by_role("button", name=re.compile(offer)).click()
        self.keyboard.press("Escape")
        return download.value

    def commands(self):
        self.press("Copy as curl")
        expect(self.dialog).to_be_visible()
        texts = self.dialog.locator("pre").all_inner_texts()
        self.keyboard.press("Escape")
        return texts

    def legend_sizes(self):
        """How many cells have each colour, by the legend."""
        read = """groups => groups.map(group => [
            group.querySelector('.dot').style.background, group.querySelector('small').textContent
        ])"""
        entries = self.legend.locator(".group").evaluate_all(read)
        return {_hex(map(int, re.findall(r"\d+", rgb))): int(n) for rgb, n in entries}

    def map_colours(self):
        """How many pixels of the map have each colour."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        pixels = np.rint(255 * imread(io.BytesIO(self.map.screenshot()))[..., :3]).astype(int)
        colours, counts = np.unique(pixels @ [2**16, 2**8, 1], return_counts=True)
        return Counter({f"#{colour:06x}": n for colour, n in zip(colours, counts, strict=True)})


def in_shell(command, **options):
    return subprocess.run(command, shell=True, capture_output=True, check=True, **options).stdout


def fetched(command, **options):
    return pd.read_csv(io.BytesIO(in_shell(command, **options)))


def plotted(svg):
    """How many cells of a map have each colour, and its texts."""
    root = ElementTree.fromstring(svg)
    cells = root.find(f".//{SVG}g[@id='PathCollection_1']")
    fills = (re.search(r"fill: (#\w+)", part.get("style", "")) for part in cells.iter())
    return Counter(fill[1] for fill in fills if fill), [t.text for t in root.iter(f"{SVG}text")]


def _hex(channels):
    return "#" + bytes(channels).hex()
