"""A finished job as the report and its plots read it, whether it is stored or still in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.storage.dataset import Dataset
from semitones_service.tables.selection import signed_column
from semitones_service.views.palette import group_colours
from semitones_service.views.reference_tree import Node, Row, reference_tree

_TOLD = ("feature", "feature_name", "fraction_in", "fraction_out")
"""The columns of `top_markers`."""


@dataclass(frozen=True)
class Findings:
    dataset: Dataset
    tables: Mapping[str, pa.Table]
    resolved: Mapping[str, Any]
    membership: Callable[[int], Float32s] | None
    """From a reference's position to each analysed cell's membership, if the job kept them."""

    @cached_property
    def analysed(self) -> Int64s:
        return np.flatnonzero(self.tables["cells"]["analysed"])

    @cached_property
    def tree(self) -> list[Node]:
        references = self.tables.get("references")
        return [] if references is None else reference_tree(references.to_pylist())

    @cached_property
    def population_sizes(self) -> dict[str, int]:
        """The cells of each population, by its `reference`."""
        return {node.reference: node.population for node in self.tree if node.population}

    @cached_property
    def population_colours(self) -> dict[str, str]:
        """As on the page's map: in the order of their numbers."""
        nodes = sorted(self.tree, key=lambda node: node.number)
        references = [node.reference for node in nodes if node.reference in self.population_sizes]
        return dict(zip(references, group_colours(len(references)), strict=True))

    def rows_of(self, table: str, reference: str) -> pa.Table:
        """A reference's rows, best first."""
        rows = self._runs(table).get(reference, range(0))
        return self.tables[table].slice(rows.start, len(rows))

    def top_markers(self, reference: str, top: int) -> list[Row]:
        """The best enriched ones; without a test, the features that score highest."""
        if not self.has_scores:
            return []
        rows, enriched = self._enriched(reference)
        columns = [name for name in _TOLD if name in rows.column_names]
        return list(rows.select(columns).take(enriched[:top]).to_pylist())

    def n_enriched(self, reference: str) -> int:
        return len(self._enriched(reference)[1])

    def _enriched(self, reference: str) -> tuple[pa.Table, Int64s]:
        rows = self.rows_of("markers" if "markers" in self.tables else "scores", reference)
        return rows, np.flatnonzero(rows[signed_column(rows)].to_numpy() > 0)

    @property
    def in_tissue(self) -> bool:
        """Whether the neighbourhoods come from positions in a tissue."""
        source = self.resolved["embedding"]["source"]
        return any(one.spatial and one.name == source for one in self.dataset.summary.embeddings)

    @property
    def has_scores(self) -> bool:
        return bool({"markers", "scores"} & self.tables.keys())

    @cached_property
    def _runs(self) -> Callable[[str], dict[str, range]]:
        return cache(lambda table: reference_runs(self.tables[table]))


def reference_runs(table: pa.Table) -> dict[str, range]:
    """The rows of each reference, which are together."""
    encoded = pc.dictionary_encode(table["reference"]).combine_chunks()
    edges = np.flatnonzero(np.diff(encoded.indices, prepend=-1, append=-1)).tolist()
    names = encoded.take(pa.array(edges[:-1], pa.int64())).to_pylist()
    return dict(zip(names, map(range, edges, edges[1:]), strict=True))
