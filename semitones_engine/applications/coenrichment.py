"""Co-enrichment: which of a reference's markers are enriched together, as a tree."""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa

from semitones_engine.analysis import Analysis
from semitones_engine.applications.feature_sets import (
    combined,
    pooled_tails,
    similarities_without,
)
from semitones_engine.applications.options import CoenrichmentOptions, Combine
from semitones_engine.applications.planning import plan_sets
from semitones_engine.applications.running import running
from semitones_engine.report import Report
from semitones_engine.runtime.parallel import Progress
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.options import AnalysisOptions
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.scoring import score
from semitones_engine.stages.significance.calibrated import calibrated_test
from semitones_engine.stages.significance.correction import p_values, q_values, significant
from semitones_engine.storage.dataset import Dataset
from semitones_engine.tables import pairs

_PASSES = {"testing": 330, "pairs": 900, "tables": 5}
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


def analyse_coenrichment(
    dataset: Dataset,
    own: CoenrichmentOptions,
    options: AnalysisOptions,
    *,
    cache: Path | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """The tables `edges` and `nodes`: each reference's maximum spanning tree of enriched pairs."""
    planned = plan_sets(options, dataset.summary, comb(own.top, 2), own.combine)
    with running(dataset, planned, _PASSES, cache, threads, progress) as run:
        pipeline = run.pipeline
        report = Report(pipeline, "testing")
        features = pipeline.prepared.features.take(pipeline.columns.index)
        with run.tracker.stage("testing"):
            tables = report.tables()
            markers = _top_markers(pipeline.scores, tables.pop("scores"), own.top)
        with run.tracker.stage("pairs"):
            tested = _test_pairs(pipeline, markers, own.combine)
        with run.tracker.stage("tables"):
            trees = [_tree(pipeline, own_pairs) for own_pairs in tested]
            tables |= _tables(trees, report.reference_names, features, pipeline.scores)
            resolved, warnings = report.resolved(), report.warnings()
    return run.result(tables, resolved, warnings)


def _top_markers(scores: Float32s, table: pa.Table, top: int) -> list[Int64s]:
    order = pairs.ranking(scores)
    positive = np.asarray(table["significant"]) & (np.asarray(table["z"]) > 0)
    return [
        best_first[is_marker][:top].astype(np.int64)
        for best_first, is_marker in zip(order, positive.reshape(order.shape), strict=True)
    ]


def _test_pairs(pipeline: Pipeline, markers: list[Int64s], way: Combine) -> list[_Pairs]:
    index, standardize = pipeline.columns.index, pipeline.options.scoring.standardize
    # Dealt out from the best down, so that each fold keeps some of every reference's markers.
    paired = np.array(list(dict.fromkeys(np.concatenate(markers).tolist())), np.int64)
    fold = np.zeros(len(index), np.int64)
    fold[paired] = np.arange(len(paired)) % _FOLDS
    ends = [np.array(list(combinations(own, 2)), np.int64).reshape(-1, 2) for own in markers]
    tested = [_Pairs(own, *np.zeros((3, len(own)), np.float32)) for own in ends]
    for free in range(_FOLDS if pipeline.cross_fitted else 1):
        held_out = similarities_without(pipeline, index[paired[fold[paired] != free]])
        for reference, own in enumerate(tested):
            chosen = np.arange(len(own.ends))
            if pipeline.cross_fitted:
                chosen = np.flatnonzero(_free_fold(fold[own.ends]) == free)
            columns, _ = combined(pipeline, list(index[own.ends[chosen]]), way)
            if not len(columns):
                continue
            only = slice(reference, reference + 1)
            scores = score(columns, pipeline.similarities[:, only], standardize=standardize)
            if pipeline.options.testing.null == "pooled":
                tails = pooled_tails(pipeline, scores, only)
            else:
                tails = calibrated_test(columns, held_out[:, only], pipeline.design)
            scored = chosen[columns.index]
            own.score[scored], own.z[scored] = scores[0], tails.z[0]
            own.neg_log10_p[scored] = tails.neg_log10_p[0]
    return tested


def _free_fold(folds: Int64s) -> Int64s:
    """For pairs x 2 folds, the first fold that is neither."""
    return np.asarray((folds[:, :, None] != np.arange(_FOLDS)).all(axis=1).argmax(axis=1))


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
