"""The ways in which a report colours the cells."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Int32s
from semitones_service.report.maps import Group
from semitones_service.views.columns import groups_in
from semitones_service.views.findings import Findings
from semitones_service.views.palette import PLAIN, group_colours


@dataclass(frozen=True)
class Grouping:
    column: str
    groups: list[Group]
    codes: Int32s
    """Each of the dataset's cells' position in `groups`; -1 if it has none or was not analysed."""


def main_grouping(findings: Findings) -> Grouping:
    """An annotation's labels, a contrast's sides, the populations, or else all cells as one."""
    cells = findings.tables["cells"]
    for name in ("label", "side"):
        if name in cells.column_names:
            return by_column(findings, cells, name)
    if "population" not in cells.column_names:
        everywhere = Group("", PLAIN, len(findings.analysed))
        return Grouping("", [everywhere], np.zeros(len(cells), np.int32))
    sizes, colours = findings.population_sizes, findings.population_colours
    nodes = [node for node in findings.tree if node.reference in sizes]
    nodes.sort(key=lambda node: -sizes[node.reference])
    references = pa.array([node.reference for node in nodes], pa.string())
    codes = pc.index_in(cells["population"].cast(pa.string()), value_set=references).fill_null(-1)
    groups = [Group(n.name, colours[n.reference], sizes[n.reference], str(n.number)) for n in nodes]
    return Grouping("population", groups, codes.to_numpy())


def by_column(findings: Findings, cells: pa.Table, name: str) -> Grouping:
    levels, found = groups_in(cells.select([name]).take(findings.analysed), name)
    codes = np.full(len(cells), -1, np.int32)
    codes[findings.analysed] = found
    sizes = np.bincount(found + 1, minlength=len(levels) + 1)[1:].tolist()
    return Grouping(name, list(map(Group, levels, group_colours(len(levels)), sizes)), codes)
