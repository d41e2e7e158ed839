"""The report, from a job's findings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from semitones_engine.spec.planning import find
from semitones_engine.spec.summary import GENES, PEAKS
from semitones_service.report import study
from semitones_service.report.groupings import Grouping, main_grouping
from semitones_service.report.maps import MOST_GROUPS, Picture, draw_map
from semitones_service.views import palette
from semitones_service.views.dots import Dots, measure_dots
from semitones_service.views.findings import Findings
from semitones_service.views.places import JobMap
from semitones_service.views.reference_tree import Node

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
"""No script runs and nothing is fetched, whatever a name holds."""

_MOST_NODES = 200
_MOST_DOT_ROWS = 60
_DOT_COLUMNS = 48
_LONGEST_TEXT = 1000
_LONGEST_LIST = 12
_NOUNS = {GENES: "gene", PEAKS: "peak"}
_LISTED_TABLES = ("labels", "modules")
"""Small tables that are shown as they are."""


@dataclass(frozen=True)
class Heading:
    dataset_name: str
    job: Mapping[str, Any]
    """As the API gives it."""


def write_report(findings: Findings, found: JobMap | None, heading: Heading) -> str:
    """One HTML document. Its size is bounded, whatever the numbers of cells and references."""
    resolved, summary = findings.resolved, findings.dataset.summary
    nodes, main = findings.tree[:_MOST_NODES], main_grouping(findings)
    samples, conditions = (study.grouping_for(findings, name) for name in ("sample", "condition"))

    noun = _NOUNS.get(resolved["matrix"]["feature_type"], "feature")
    populations = sorted(nodes, key=lambda node: -node.population)[: len(main.groups) or None]

    def picture(grouping: Grouping | None) -> Picture | None:
        return draw_map(found, grouping.codes, grouping.groups) if found and grouping else None

    return _template().render(
        policy=POLICY,
        dataset_name=heading.dataset_name,
        job=heading.job,
        findings=findings,
        resolved=resolved,
        summary=summary,
        matrix=find(resolved["matrix"]["source"], summary.matrices, "matrix"),
        noun=noun,
        scored_noun="set" if heading.job["kind"] == "feature_sets" else noun,
        tissue=findings.in_tissue,
        statuses=_statuses(findings),
        map=found,
        nodes=nodes,
        main=main,
        samples=samples,
        conditions=conditions,
        picture=picture,
        sample_rows=samples and study.describe_samples(findings, samples, conditions, main),
        changes=study.describe_changes(findings, populations[:MOST_GROUPS]),
        dots=_dots(findings, nodes),
        ramp=palette.ramp(palette.AMOUNT, 21),
        listed={name: findings.tables[name] for name in _LISTED_TABLES if name in findings.tables},
        titles=_titles(findings),
        grey=palette.GREY,
        most_groups=MOST_GROUPS,
        settings=_flattened(resolved),
    )


def _dots(findings: Findings, nodes: list[Node]) -> Dots | None:
    if findings.membership is None or not findings.has_scores:
        return None
    nodes = [node for node in nodes if findings.top_markers(node.reference, 1)]
    if len(nodes) > _MOST_DOT_ROWS:
        nodes = [node for node in nodes if node.reference in findings.population_sizes] or nodes
    if not (nodes := nodes[:_MOST_DOT_ROWS]):
        return None
    dots = measure_dots(findings, nodes, min(max(_DOT_COLUMNS // len(nodes), 1), 5))
    return dots if dots.features else None


def _titles(findings: Findings) -> dict[str, str]:
    rows = findings.tables["references"].to_pylist() if findings.tree else []
    return {row["reference"]: f"{i} {row.get('name') or ''}" for i, row in enumerate(rows, start=1)}


def _statuses(findings: Findings) -> dict[str, int]:
    """How many features were scored, and how many left out for each reason."""
    features = findings.tables.get("features")
    if features is None or "status" not in features.column_names:
        return {}
    return {row["values"]: row["counts"] for row in pc.value_counts(features["status"]).to_pylist()}


def _flattened(options: Mapping[str, Any], section: str = "") -> list[tuple[str, str]]:
    rows = []
    for name, value in list(options.items())[:MOST_GROUPS]:
        if isinstance(value, dict):
            rows += _flattened(value, f"{section}{name}.")
        elif isinstance(value, list) and value:
            more = f" and {len(value) - _LONGEST_LIST:,} more" * (len(value) > _LONGEST_LIST)
            rows.append((section + name, ", ".join(map(str, value[:_LONGEST_LIST])) + more))
        elif value not in (None, []) and section + name != "dataset":
            rows.append((section + name, str(value).lower() if type(value) is bool else str(value)))
    return rows


def _as_text(value: object) -> object:
    """A user's text, cut to a bound, and without characters that would reorder what follows."""
    if type(value) is not str or (value.isprintable() and len(value) <= _LONGEST_TEXT):
        return value
    text = "".join(letter if letter.isprintable() else " " for letter in value[:_LONGEST_TEXT])
    return text + "…" * (len(value) > _LONGEST_TEXT)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"n": "{:,.0f}".format, "percent": _percent, "q": "{:.2g}".format}
    return environment.get_template("report.html")


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
