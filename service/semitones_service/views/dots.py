"""The numbers of a dot plot: top markers by distinct references."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Float32s, Float64s, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_service.views.columns import numbers_in
from semitones_service.views.findings import Findings
from semitones_service.views.reference_tree import Node
from semitones_service.views.scales import on_scale

_MOST_MEMBERS = 4000
"""Of a larger neighbourhood, so many cells are measured. A share is then within 2 points."""
_CANDIDATES = 100


@dataclass(frozen=True)
class Dots:
    """Arrays are references x features, over the cells that are at least half members."""

    nodes: list[Node]
    features: list[str]
    shares: Float64s
    """Of the cells, those in which the feature is above zero."""
    means: Float64s
    unit: str

    @property
    def shades(self) -> Float64s:
        """Each feature's means, from 0 at its lowest (or none) to 1 at its highest."""
        low = self.means.min(axis=0, initial=0)
        return np.asarray((self.means - low) / np.maximum(self.means.max(axis=0) - low, 1e-30))


def measure_dots(findings: Findings, nodes: list[Node], top: int) -> Dots:
    """Each node brings its `top` markers that no earlier one has brought."""
    if findings.membership is None or not findings.has_scores:
        raise OptionError(
            "no_neighbourhoods", "A dot plot needs a job that keeps scores and neighbourhoods."
        )
    options = findings.resolved["matrix"]
    matrix = findings.dataset.matrices[options["source"]]
    ids = pa.array(_chosen(findings, nodes, top), matrix.features["feature"].type)
    features = pc.index_in(ids, value_set=matrix.features["feature"]).drop_null()

    members = [findings.analysed[_members(findings.membership(node.number - 1))] for node in nodes]
    cells, places = np.unique(np.concatenate(members), return_inverse=True)
    sizes = np.array([len(own) for own in members])
    owner, depth = (
        np.repeat(range(len(nodes)), sizes),
        numbers_in(findings.tables["cells"], "depth"),
    )
    column_of = np.full(matrix.entries.n_cells, len(cells))
    column_of[cells] = range(len(cells))

    sums, unit = np.zeros((2, len(nodes), len(features))), ""
    for column, feature in enumerate(features.to_pylist()):
        entries = slice(*matrix.entries.indptr[feature : feature + 2])
        values = np.zeros(len(cells) + 1, np.float32)
        values[column_of[matrix.entries.indices[entries]]] = matrix.entries.values[entries]
        values, unit = on_scale(values[:-1], depth[cells], findings.dataset.summary, options)
        sums[:, :, column] = [np.bincount(owner, each[places]) for each in (values > 0, values)]
    shares, means = sums / sizes[:, None]
    names = matrix.features["feature_name"].take(features).to_pylist()
    return Dots(nodes, names, shares, means, unit)


def _chosen(findings: Findings, nodes: list[Node], top: int) -> list[str]:
    """Of a reference's best markers: those in its name, then those most confined to its cells."""
    chosen: dict[str, None] = {}
    for node in nodes:
        rows = findings.top_markers(node.reference, max(top, _CANDIDATES))
        words = node.name.split()
        rows.sort(key=lambda row: (row.get("fraction_out") or 0) - (row.get("fraction_in") or 0))
        rows.sort(key=lambda row: row["feature_name"] not in words)
        chosen |= dict.fromkeys([r["feature"] for r in rows if r["feature"] not in chosen][:top])
    return list(chosen)


def _members(membership: Float32s) -> Int64s:
    members = np.flatnonzero(membership >= membership.max() / 2)
    if len(members) <= _MOST_MEMBERS:
        return members
    return np.random.default_rng(0).choice(members, _MOST_MEMBERS, replace=False)
