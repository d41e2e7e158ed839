"""What a report says of samples, and of changes between conditions."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.samples import sample_column
from semitones_service.report.groupings import Grouping, by_column
from semitones_service.report.maps import MOST_GROUPS, Group
from semitones_service.views.columns import numbers_in
from semitones_service.views.findings import Findings
from semitones_service.views.reference_tree import Node, Row

_FEATURES_SHOWN = 6
_MOST_LEVELS = 10


@dataclass(frozen=True)
class Sample:
    group: Group
    conditions: list[str]
    median_depth: float
    make_up: list[tuple[Group, float]]
    """Each population's share of its cells."""


@dataclass(frozen=True)
class Change:
    """One condition against the baseline, at one reference."""

    node: Node
    abundance: Row | None
    tested: bool
    n_up: int
    n_down: int
    up: list[Row]
    down: list[Row]


def grouping_for(findings: Findings, option: str) -> Grouping | None:
    """By the column that `resolved` gives as `sample` or `condition`."""
    name = findings.resolved.get(option)
    if option == "sample":
        batch, summary = findings.resolved["embedding"].get("batch"), findings.dataset.summary
        name = name or batch or sample_column(summary, spatial=findings.in_tissue)
    if name is None or name not in findings.dataset.cells.column_names:
        return None
    return by_column(findings, findings.dataset.cells, name)


def describe_samples(
    findings: Findings, samples: Grouping, conditions: Grouping | None, populations: Grouping
) -> list[Sample]:
    cells = findings.tables["cells"]
    depth = numbers_in(cells, "depth") if "depth" in cells.column_names else np.zeros(len(cells))
    described = []
    for code, group in enumerate(samples.groups[:MOST_GROUPS]):
        own = np.flatnonzero(samples.codes == code)
        shares = np.bincount(populations.codes[own] + 1)[1 : MOST_GROUPS + 1] / len(own)
        make_up = [pair for pair in zip(populations.groups, shares, strict=False) if pair[1]]
        held = []
        if conditions:
            held = [conditions.groups[c].name for c in np.unique(conditions.codes[own]) if c >= 0]
        described.append(Sample(group, held, float(np.median(depth[own])), make_up))
    return described


def describe_changes(findings: Findings, nodes: list[Node]) -> dict[str, list[Change]]:
    """By condition."""
    if "changes" not in findings.tables:
        return {}
    levels = pc.unique(findings.tables["abundance"]["level"]).to_pylist()[:_MOST_LEVELS]
    return {level: [_change(findings, node, level) for node in nodes] for level in levels}


def _change(findings: Findings, node: Node, level: str) -> Change:
    def rows_of(name: str) -> pa.Table:
        rows = findings.rows_of(name, node.reference)
        return rows.filter(pc.equal(rows["level"], level))

    tested = rows_of("changes")
    found = tested.filter(tested["significant"]).sort_by("p_value")
    is_up = pc.greater(found["log2_fold_change"], 0)
    up, down = found.filter(is_up), found.filter(pc.invert(is_up))
    abundance = next(iter(rows_of("abundance").to_pylist()), None)
    shown = [rows[:_FEATURES_SHOWN].to_pylist() for rows in (up, down)]
    return Change(node, abundance, bool(len(tested)), len(up), len(down), *shown)
