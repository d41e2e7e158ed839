"""GraphML of co-enrichment trees: the chosen `edges`, with the `nodes` at their ends."""

import io
import re
from collections.abc import Iterator
from typing import Any

from semitones_service.tables.formats.export import Export

_NODE_KEYS = (
    "label",
    "feature",
    "feature_name",
    "reference",
    "reference_number",
    "reference_name",
    "betweenness",
    "degree",
    "score",
)
_EDGE_KEYS = ("weight", "score", "z", "neg_log10_p", "q_value")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def encode(export: Export) -> Iterator[bytes]:
    import networkx as nx  # slow to import, and seldom needed

    export.require("graphml", "reference", "source", "target", "score")
    names = export.source.reference_names()
    nodes = {
        (row["reference"], row["feature"]): row for row in export.source.beside("nodes").to_pylist()
    }
    graph = nx.Graph()
    # A feature is a node of its own in each reference's tree.
    ids: dict[tuple[str, str], str] = {}
    for edge in (row for batch in export.batches for row in batch.to_pylist()):
        ends = [(edge["reference"], edge[end]) for end in ("source", "target")]
        for end in ends:
            shown = {"label": nodes[end]["feature_name"], "reference_name": names.get(end[0])}
            id_ = ids.setdefault(end, f"n{len(ids)}")
            graph.add_node(id_, **_attributes(nodes[end] | shown, _NODE_KEYS))
        weighted = edge | {"weight": edge["score"]}
        graph.add_edge(*map(ids.get, ends), **_attributes(weighted, _EDGE_KEYS))
    with io.BytesIO() as file:
        nx.write_graphml_xml(graph, file)
        yield file.getvalue()


def _attributes(row: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {
        key: _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value
        for key in keys
        if (value := row.get(key)) is not None
    }
