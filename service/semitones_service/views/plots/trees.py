"""A co-enrichment tree."""

from typing import TYPE_CHECKING

import pyarrow.compute as pc

from semitones_engine.spec.errors import OptionError
from semitones_service.views.job_view import JobView
from semitones_service.views.plots.drawing import PlotQuery, label, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from networkx import Graph

_ROW_INCHES = 0.34
_LEVEL_INCHES = 1.5
_BOX = {"boxstyle": "round,pad=0.3", "edgecolor": "#8a97a8", "linewidth": 0.6}


class TreePlotQuery(PlotQuery):
    reference: str | None = None
    """By default the first that has a tree."""


def tree(view: JobView, query: TreePlotQuery) -> "Figure":
    """One reference's tree from a `coenrichment` job, from its most central feature outwards."""
    import networkx as nx

    edges, nodes = view.results.table("edges"), view.results.table("nodes")
    with_trees = pc.unique(edges["reference"]).to_pylist()
    reference = next(iter(with_trees), None) if query.reference is None else query.reference
    if reference is None or reference not in with_trees:
        whose = "No reference has a" if reference is None else f"Reference {reference!r} has no"
        raise OptionError("no_tree", f"{whose} tree; the `edges` table lists those there are.")
    nodes, edges = (t.filter(pc.equal(t["reference"], reference)) for t in (nodes, edges))
    graph = nx.Graph()
    graph.add_nodes_from((row["feature"], row) for row in nodes.to_pylist())
    graph.add_edges_from((row["source"], row["target"], row) for row in edges.to_pylist())
    places = _places(graph)

    depth, n_rows = (max(axis) + 1 for axis in zip(*places.values(), strict=True))
    title = f"Co-enrichment at {label(reference)}"
    figure, axes = new_figure(depth * _LEVEL_INCHES, n_rows * _ROW_INCHES + 0.5, title)
    strongest = max(score for *_, score in graph.edges(data="score"))
    for *ends, score in graph.edges(data="score"):
        (x, y), (next_x, next_y) = sorted(places[end] for end in ends)
        bend = (x + next_x) / 2
        width = 0.4 + 2.6 * score / strongest
        axes.plot([x, bend, bend, next_x], [y, y, next_y, next_y], color="#aab4c2", lw=width)
    most_central = max(value for _, value in graph.nodes(data="betweenness")) or 1
    for feature, (x, y) in places.items():
        node = graph.nodes[feature]
        share = node["betweenness"] / most_central
        box = _BOX | {"facecolor": (1, 1 - 0.35 * share, 1 - 0.65 * share)}
        axes.text(x, y, label(node["feature_name"]), ha="center", va="center", size=8, bbox=box)
    axes.set(xlim=(-0.5, depth - 0.5), ylim=(n_rows - 0.2, -0.8))
    axes.set_xlabel("Line width: the pair's score. Shade: betweenness.", loc="left", color="grey")
    return figure


def _places(graph: "Graph") -> dict[str, tuple[int, float]]:
    """Each linked feature's level and row. A leaf has a row to itself, so no names overlap."""
    import networkx as nx

    places: dict[str, tuple[int, float]] = {}
    n_leaves = 0
    for root in sorted(graph, key=lambda feature: -graph.nodes[feature]["betweenness"]):
        if root in places or not graph.degree[root]:
            continue
        rooted = nx.bfs_tree(graph, root)
        levels = nx.single_source_shortest_path_length(rooted, root)
        for feature in nx.dfs_postorder_nodes(rooted, root):
            rows = [places[child][1] for child in rooted[feature]]
            places[feature] = (levels[feature], (rows[0] + rows[-1]) / 2 if rows else n_leaves)
            n_leaves += not rows
    return places
