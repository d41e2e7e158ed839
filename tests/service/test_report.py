"""The report, the plots of the distinct references, and the h5ad export, over HTTP."""

import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import anndata
import numpy as np
import pytest

from benchmarks.quality.simulated_study import simulated_study
from semitones_engine import find_markers
from semitones_service.report.maps import Group, draw_map
from semitones_service.views.dots import measure_dots
from semitones_service.views.findings import Findings
from semitones_service.views.places import JobMap
from semitones_service.views.reference_tree import reference_tree
from tests.client import expect, problem
from tests.engine.made import three_groups

ODD = '"><img src=x onerror=alert(1)>'
FEW = {"selection": {"n_references": 12}}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self._texts = set(), set(), []
        self.feed(html)
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self._texts.append(data)


def report_of(api, job):
    response = api.get(f"/v1/jobs/{job['id']}/report")
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    return Page(response.text)


@pytest.fixture(scope="module")
def study():
    made = simulated_study(3, conditions=("ctrl", ODD), cells=80, n_features=150)
    made.var_names = [f"{name}{ODD}" for name in made.var_names]
    return made


@pytest.fixture(scope="module")
def job(api, study, tmp_path_factory):
    study.write_h5ad(path := tmp_path_factory.mktemp("report") / "study.h5ad")
    dataset = api.ready(path, name=f"study{ODD}")
    return api.run(kind="comparison", dataset=dataset["id"], condition="condition", **FEW)


def test_a_report_tells_the_study_with_names_as_text_and_fetches_nothing(api, job, study):
    page = report_of(api, job)
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "onerror"}
    assert "path" in page.tags  # although the file has no map
    for told in (
        f"study{ODD}",
        f"{study.n_obs} cells analysed",
        f"Changes: {ODD} against ctrl",
        *study.obs["sample"].unique(),
        "What was read and left out",
        f"semitones-service {job['versions']['semitones-service']}",
        "selection.n_references 12",
        "doi:10.1093/nar/gkac639",
    ):
        assert told in page.text
    for row in api.rows(job, "references"):
        if row["population_cells"]:
            assert f"{row['number']} {row['name']} {row['population_cells']} " in page.text
    report_of(api, job)
    layouts = api.get("/v1/jobs", params={"dataset": job["dataset"], "kind": "layout"})
    assert expect(layouts)["total"] == 1


def test_the_users_own_names_are_in_the_report_the_plots_and_the_h5ad(api, job):
    first = next(row for row in api.rows(job, "references") if row["population_cells"])
    path = f"/v1/jobs/{job['id']}"
    expect(api.patch(path, json={"reference_names": {str(first["number"]): "T/NK <b>"}}))
    assert "T/NK <b>" in report_of(api, job).text
    for plot in ("dots", "populations"):
        svg = ElementTree.fromstring(api.get(f"{path}/plots/{plot}?format=svg").content)
        assert f"{first['number']} T/NK <b>" in svg.itertext()
    exported = anndata.read_h5ad(io.BytesIO(api.get(f"{path}/results/h5ad").content))
    assert (exported.obs["population"] == "T_NK <b>").sum() == first["population_cells"]


@pytest.mark.parametrize(
    ("request_", "told"),
    [
        ({"kind": "embedding"}, "Map"),
        ({"kind": "selection"}, "reference 12"),
        ({"kind": "scoring"}, "The job ran no test"),
        ({"kind": "layout"}, "similar cells lie together"),
        ({"kind": "annotation", "markers": {"first": ["gene_1", "gene_2"]}}, "Labels"),
        ({"kind": "feature_sets", "sets": {"pair": ["gene_1", "gene_2"]}}, "1 sets scored"),
        ({"kind": "contrast"}, "each neighbourhood's parent"),
        ({"kind": "contrast", "a": {"reference": 1}, "b": {"reference": 2}}, "side a from side b"),
        ({"kind": "modules"}, "Populations"),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_every_kind_has_a_report(api, simulated_job, request_, told):
    assert told in report_of(api, api.run(request_, **{"from": simulated_job["id"]})).text


def test_a_dot_plot_that_cannot_be_drawn_says_why(api, simulated_job):
    unscored = api.run(kind="selection", **{"from": simulated_job["id"]})
    problem(api.get(f"/v1/jobs/{unscored['id']}/plots/dots"), 422, "no_neighbourhoods")


def test_the_export_holds_what_write_to_writes(api, simulated_job, simulated_h5ad):
    response = api.get(f"/v1/jobs/{simulated_job['id']}/results/h5ad")
    exported, own = (
        anndata.read_h5ad(io.BytesIO(response.content)),
        anndata.read_h5ad(simulated_h5ad),
    )
    find_markers(own, threads=1, **FEW).write_to(own)
    assert exported.obs["population"].tolist() == own.obs["population"].tolist()
    np.testing.assert_array_equal(exported.obsm["X_semitones"], own.obsm["X_semitones"])
    key = "semitones_memberships"
    np.testing.assert_allclose(exported.obsm[key], own.obsm[key], atol=0.002)
    scores = exported.varm["semitones_scores"].loc[own.var_names]
    np.testing.assert_array_equal(scores, own.varm["semitones_scores"])
    np.testing.assert_array_equal(*(a.uns["rank_genes_groups"]["scores"] for a in (exported, own)))


def test_dots_are_the_shares_and_means_of_the_members():
    data = three_groups(300)
    analysis = find_markers(data, threads=1, **FEW)
    members = analysis.writable().memberships
    resolved = analysis.resolved.model_dump()
    findings = Findings(analysis.pipeline.dataset, analysis.tables, resolved, members.T.__getitem__)
    dots = measure_dots(findings, findings.tree, top=2)
    values = np.log1p(1e4 * data[:, dots.features].X.toarray() / np.asarray(data.X.sum(axis=1)))
    assert len(set(dots.features)) == len(dots.features) >= 6
    for node, shares, means in zip(dots.nodes, dots.shares, dots.means, strict=True):
        own = values[members[:, node.number - 1] >= 0.5]
        np.testing.assert_allclose(shares, (own > 0).mean(axis=0))
        np.testing.assert_allclose(means, own.mean(axis=0), rtol=1e-4)


def test_the_tree_puts_each_reference_under_its_parent_and_leaves_repeats_out():
    columns = ("reference", "parent", "same_as", "effective_cells")
    rows = [("b", "a", None, 2), ("a", None, None, 9), ("c", "a", None, 5), ("d", "c", None, 1)]
    rows += [("e", None, "a", 8), ("f", None, None, 3)]
    nodes = reference_tree([dict(zip(columns, row, strict=True)) for row in rows])
    assert [node.branches + node.name for node in nodes] == ["a", "├─ c", "│  └─ d", "└─ b", "f"]


def test_a_map_of_a_million_cells_is_small_and_keeps_a_rare_group():
    random = np.random.default_rng(0)
    codes = random.integers(1, 300, 1_000_000).astype(np.int32)
    codes[:7] = 0
    found = JobMap("map", random.random((len(codes), 2), np.float32) - 0.5, False, [])
    picture = draw_map(found, codes, [Group("", str(code), 0) for code in range(300)])
    assert sum(len(dots) for _, dots in picture.paths) < 1_000_000
    assert sum(dots.count("M") for colour, dots in picture.paths if colour == "0") == 7
