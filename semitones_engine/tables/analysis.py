"""What an analysis hands back: its tables, its warnings and the options that repeat it."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from semitones_engine.spec.arrays import Bools, Int32s, Int64s
from semitones_engine.spec.options import STAGES, Stage, TestingOptions
from semitones_engine.spec.planning import is_spatial
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.populations.hierarchy import NONE
from semitones_engine.stages.selection.references import RARE, SHAPES, WALK
from semitones_engine.stages.significance.tails import Tails
from semitones_engine.stages.similarity.size import effective_cells
from semitones_engine.tables import cells, pairs
from semitones_engine.tables.encoding import named, named_or_null
from semitones_engine.tables.features import features_table
from semitones_engine.tables.naming import CANDIDATES, plain_names, telling_names
from semitones_engine.tables.samples import with_evidence


class AnalysisTables:
    """A pipeline's results up to the stage `until`."""

    def __init__(self, pipeline: Pipeline, until: Stage) -> None:
        self._pipeline = pipeline
        self._stages = STAGES[: STAGES.index(until) + 1]

    def resolved(self) -> ResolvedOptions:
        """The options, with what the numbers settled: how many references, and how wide."""
        options, neighbourhoods = self._pipeline.options, self._pipeline.neighbourhoods
        settled: dict[str, Any] = {}
        if "selection" in self._stages:
            shapes = neighbourhoods.selected.shapes
            update: dict[str, Any] = {"n_references": len(shapes), "rare": int(sum(shapes == RARE))}
            if options.similarity.kernel == "supplied":
                names = self.reference_names.to_pylist()
                update |= {"method": "manual", "cells": names, "start": None, "grid": None}
            settled["selection"] = options.selection.model_copy(update=update)
        if "scoring" in self._stages:
            settled["similarity"] = neighbourhoods.kernel
        return options.model_copy(update=settled)

    def tables(self) -> dict[str, pa.Table]:
        tables = {"cells": self.cells()}
        if "selection" in self._stages:
            tables["references"] = self._references()
        if "scoring" in self._stages:
            tables |= self._feature_tables()
            pipeline = self._pipeline
            tables = with_evidence(
                tables, pipeline, pipeline.prepared, pipeline.similarities, pipeline.membership
            )
            if names := self._pipeline.options.scoring.composition:
                tables["composition"] = cells.composition_table(
                    {name: self._pipeline.prepared.cell_column(name) for name in names},
                    self.reference_names,
                    self._pipeline.similarities,
                    self._pipeline.membership,
                )
        return tables

    def warnings(self) -> list[Notice]:
        warnings = []
        if "scoring" in self._stages and (n := np.count_nonzero(~self._covered)):
            detail = (
                f"{n:,} of {len(self._covered):,} cells are in no neighbourhood; see `covered` in "
                "the `cells` table. More references, or `selection.add`, will reach them."
            )
            warnings.append(Notice(code="uncovered_cells", detail=detail))
        if "testing" in self._stages:
            warnings += calibration_warnings(self._pipeline)
        return warnings

    @cached_property
    def reference_names(self) -> pa.Array:
        rows = self._pipeline.prepared.cell_index[self._pipeline.neighbourhoods.references]
        return self._pipeline.dataset.cells["cell"].take(rows).combine_chunks()

    @cached_property
    def _order(self) -> Int32s:
        return pairs.ranking(self._pipeline.scores)

    @cached_property
    def _test(self) -> tuple[Tails, TestingOptions] | None:
        pipeline = self._pipeline
        return (pipeline.tails, pipeline.options.testing) if "testing" in self._stages else None

    @cached_property
    def _scores(self) -> pa.Table:
        pipeline = self._pipeline
        features = pipeline.prepared.features.take(pipeline.columns.index)
        return pairs.scores_table(
            features, self.reference_names, pipeline.scores, self._order, self._test
        )

    @cached_property
    def _is_marker(self) -> Bools:
        """For each reference's best features: whether enriched, and significantly if tested."""
        n_references, n_features = self._order.shape
        best = np.arange(n_references)[:, None] * n_features + range(min(CANDIDATES, n_features))
        is_marker = np.asarray(self._scores["score"].take(best.ravel())) > 0
        if self._test:
            is_marker &= np.asarray(self._scores["significant"].take(best.ravel()))
        return is_marker.reshape(best.shape)

    @cached_property
    def _covered(self) -> Bools:
        return cells.covered_cells(self._pipeline.similarities, self._pipeline.membership)

    @cached_property
    def _population(self) -> Int64s:
        pipeline = self._pipeline
        has_markers = np.asarray(self._is_marker.any(axis=1))
        found = pipeline.populations.of_cells(pipeline.similarities, has_markers)
        return np.where(self._covered, found, NONE)

    def cells(self) -> pa.Table:
        pipeline = self._pipeline
        columns: dict[str, Any] = {"depth": pipeline.prepared.depth}
        if "selection" in self._stages:
            nearest = cells.nearest_references(
                pipeline.embedder.space, pipeline.neighbourhoods.references
            )
            columns["nearest_reference"] = named(nearest, self.reference_names)
        else:
            for number, values in enumerate(pipeline.embedder.space.coordinates.T, start=1):
                columns[f"dimension_{number}"] = values
        if "scoring" in self._stages:
            columns["covered"] = self._covered
            columns["population"] = named_or_null(self._population, self.reference_names)
        return cells.cells_table(pipeline.dataset.cells, pipeline.prepared.cell_index, columns)

    def _references(self) -> pa.Table:
        pipeline = self._pipeline
        columns = {
            "reference": self.reference_names,
            "cell_index": pipeline.prepared.cell_index[pipeline.neighbourhoods.references],
        }
        if "scoring" in self._stages:
            similarities, low = pipeline.similarities, self._pipeline.membership.low
            if (low < 0).any():
                similarities = similarities - np.minimum(low, 0).astype(np.float32)
            columns["effective_cells"] = effective_cells(similarities).astype(np.float32)
            if pipeline.options.similarity.kernel == "graph":
                shapes = pipeline.neighbourhoods.chosen.shapes
                columns["steps"] = pa.array(pipeline.neighbourhoods.sizes, mask=shapes != WALK)
                columns["shape"] = pa.array(SHAPES).take(shapes)
        return pa.table(columns | self.relations())

    def relations(self) -> dict[str, Any]:
        references = self.reference_names
        if "scoring" not in self._stages:
            return {"name": pa.array(plain_names(len(references)))}
        populations, best = self._pipeline.populations, self._order[:, :CANDIDATES]
        names = telling_names(self._pipeline, populations.same_as, best, self._is_marker)
        return {
            "name": pa.array(names),
            "parent": named_or_null(populations.parent, references).dictionary_decode(),
            "same_as": named_or_null(populations.same_as, references).dictionary_decode(),
            "population_cells": np.bincount(self._population + 1, minlength=len(names) + 1)[1:],
        }

    def features(self) -> pa.Table:
        prepared, scores = self._pipeline.prepared, self._pipeline.scores
        return features_table(prepared, self.reference_names, scores, self._order, self._test)

    def _feature_tables(self) -> dict[str, pa.Table]:
        pipeline, prepared, order = self._pipeline, self._pipeline.prepared, self._order
        tables = {"scores": self._scores, "features": self.features()}
        if self._test:
            tables["markers"] = pairs.markers_table(
                tables["scores"], order, prepared.columns, prepared.values, pipeline.membership,
                pipeline.covariances,
            )  # fmt: skip
        return tables


def calibration_warnings(pipeline: Pipeline, *, cross_fitted: bool = True) -> list[Notice]:
    options = pipeline.options
    if options.testing.null == "pooled":
        detail = (
            "The pooled test reports markers where there are none. Use it to reproduce the "
            "paper, and the calibrated test for p-values."
        )
        return [Notice(code="pooled_null", detail=detail)]
    supplied = options.similarity.kernel == "supplied"
    spatial = is_spatial(options.embedding, pipeline.dataset.summary) and not supplied
    if (cross_fitted and len(pipeline.cross_fit.builders)) or (
        spatial and not options.embedding.method
    ):
        return []
    origin = "the supplied similarities" if supplied else f"{options.embedding.source!r}"
    if options.embedding.method and not supplied:
        origin = "the embedding"
    detail = (
        f"The p-values could not be cross-fitted: those of features that helped build {origin} "
        "are too small. The defaults compute an embedding and avoid this."
    )
    return [Notice(code="not_cross_fitted", detail=detail)]
