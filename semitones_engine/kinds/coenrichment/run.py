"""Co-enrichment: which of a reference's markers are enriched together, as a tree."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from math import comb

import networkx as nx
import numpy as np
import pyarrow as pa

from semitones_engine.kinds.coenrichment.spec import CoenrichmentOptions
from semitones_engine.kinds.feature_sets.run import combined, pooled_tails
from semitones_engine.kinds.feature_sets.spec import Combine
from semitones_engine.kinds.result import Output
from semitones_engine.runtime.parallel import run_each
from semitones_engine.runtime.progress import stage
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.stages.cross_fitting import Fold
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.scoring import score
from semitones_engine.stages.significance.calibrated import calibrated_test
from semitones_engine.stages.significance.correction import p_values, q_values, significant
from semitones_engine.tables import pairs
from semitones_engine.tables.analysis import AnalysisTables

_FOLDS = 3
"""Two features lie in at most two folds, so the third is free to build the pair's embedding."""

_TEXT = pa.string()
_EDGES = pa.schema(
    dict.fromkeys(["reference", "source", "target", "source_name", "target_name"], _TEXT)
    | {"score": pa.float32(), "z": pa.float32(), "p_value": pa.float64()}
    | {"neg_log10_p": pa.float32(), "q_value": pa.float64()}
)
_NODES = pa.schema(
    dict.fromkeys(["reference", "feature", "feature_name"], _TEXT)
    | {"betweenness": pa.float64(), "degree": pa.int32(), "score": pa.float32()}
)


@dataclass(frozen=True)
class _Pairs:
    """One reference's pairs. Those that cannot be scored keep a score of 0."""

    ends: Int64s
    """Pairs x 2 positions in the pipeline's `columns`."""
    score: Float32s
    z: Float32s
    neg_log10_p: Float32s


def run(pipeline: Pipeline, own: CoenrichmentOptions) -> Output:
    """The tables `edges` and `nodes`: each reference's maximum spanning tree of enriched pairs."""
    result = AnalysisTables(pipeline, "testing")
    features = pipeline.prepared.features.take(pipeline.columns.index)
    with stage("testing"):
        tables = result.tables()
        markers = _top_markers(pipeline.scores, tables.pop("scores"), own.top)
    with stage("pairs"):
        tested = _test_pairs(pipeline, markers, own.combine)
    with stage("tables"):
        trees = [_tree(pipeline, own_pairs) for own_pairs in tested]
        tables |= _tables(trees, result.reference_names, features, pipeline.scores)
        return Output(tables, result.resolved(), result.warnings())


def _top_markers(scores: Float32s, table: pa.Table, top: int) -> list[Int64s]:
    order = pairs.ranking(scores)
    positive = np.asarray(table["significant"]) & (np.asarray(table["z"]) > 0)
    return [
        best_first[is_marker][:top].astype(np.int64)
        for best_first, is_marker in zip(order, positive.reshape(order.shape), strict=True)
    ]


def _test_pairs(pipeline: Pipeline, markers: list[Int64s], way: Combine) -> list[_Pairs]:
    index, standardize = pipeline.columns.index, pipeline.options.scoring.standardize
    ends = [np.array(list(combinations(own, 2)), np.int64).reshape(-1, 2) for own in markers]
    tested = [_Pairs(own, *np.zeros((3, len(own)), np.float32)) for own in ends]
    starts = np.cumsum([0, *map(len, ends)])

    def test(fold: Fold, held_out: Float32s, reference: int) -> None:
        own, only = tested[reference], slice(reference, reference + 1)
        chosen = np.intersect1d(fold.tested - starts[reference], np.arange(len(own.ends)))
        columns, _ = combined(pipeline, list(index[own.ends[chosen]]), way)
        if not len(columns):
            return
        similarities = np.ascontiguousarray(pipeline.similarities[:, only])
        scores = score(columns, similarities, standardize=standardize)
        if pipeline.options.testing.null == "pooled":
            tails = pooled_tails(pipeline, scores, only)
        else:
            tails = calibrated_test(columns, held_out[:, only], pipeline.design)
        scored = chosen[columns.index]
        own.score[scored], own.z[scored] = scores[0], tails.z[0]
        own.neg_log10_p[scored] = tails.neg_log10_p[0]

    for fold, held_out in pipeline.cross_fit.similarities(_folds(pipeline, markers, ends)):
        run_each(partial(test, fold, held_out), range(len(tested)))
    return tested


def _folds(pipeline: Pipeline, markers: list[Int64s], ends: list[Int64s]) -> list[Fold]:
    """Of all references' pairs in turn. Each is tested on a third of the markers that it lacks."""
    index, every_pair = pipeline.columns.index, np.concatenate(ends)
    paired = np.array(list(dict.fromkeys(np.concatenate(markers).tolist())), np.int64)
    if not len(pipeline.cross_fit.builders):
        return [Fold(np.arange(len(every_pair)), index[paired])]
    # Dealt out from the best down, so that each third keeps some of every reference's markers.
    third = np.zeros(len(index), np.int64)
    third[paired] = np.arange(len(paired)) % _FOLDS
    free = (third[every_pair][:, :, None] != np.arange(_FOLDS)).all(axis=1).argmax(axis=1)
    return [
        Fold(np.flatnonzero(free == number), index[paired[third[paired] != number]])
        for number in range(_FOLDS)
    ]


def _tree(pipeline: Pipeline, tested: _Pairs) -> nx.Graph:
    """A forest, if the significant pairs do not connect all their features."""
    options, p = pipeline.options.testing, p_values(tested.neg_log10_p)
    # The pairs were picked for being enriched, so the family is all the pairs there could be.
    untested = comb(len(pipeline.columns), 2) / max(len(p), 1)
    q = np.minimum(q_values(p, options.correction) * untested, 1)
    passed = significant(q, tested.z, options)
    graph = nx.Graph()
    for i in np.flatnonzero(passed & (tested.z > 0) & (tested.score > 0)):
        graph.add_edge(
            *tested.ends[i].tolist(), score=tested.score[i], z=tested.z[i], p_value=p[i],
            neg_log10_p=tested.neg_log10_p[i], q_value=q[i],
        )  # fmt: skip
    return nx.maximum_spanning_tree(graph, weight="score")


def _tables(
    trees: list[nx.Graph], references: pa.Array, features: pa.Table, scores: Float32s
) -> dict[str, pa.Table]:
    def names(feature: int, columns: tuple[str, str]) -> dict[str, str]:
        values = (features[column][feature].as_py() for column in ("feature", "feature_name"))
        return dict(zip(columns, values, strict=True))

    edges, nodes = [], []
    for reference, tree, own_scores in zip(references.to_pylist(), trees, scores, strict=True):
        for source, target, test in sorted(tree.edges.data(), key=lambda edge: -edge[2]["score"]):
            ends = names(source, ("source", "source_name"))
            ends |= names(target, ("target", "target_name"))
            edges.append({"reference": reference, **ends, **test})
        betweenness = nx.betweenness_centrality(tree)
        for node in sorted(tree, key=lambda node: (-betweenness[node], -own_scores[node])):
            measures = {"betweenness": betweenness[node], "degree": tree.degree[node]}
            nodes.append(
                {"reference": reference, "score": own_scores[node], **measures}
                | names(node, ("feature", "feature_name"))
            )
    return {
        "edges": pa.Table.from_pylist(edges, _EDGES),
        "nodes": pa.Table.from_pylist(nodes, _NODES),
    }
