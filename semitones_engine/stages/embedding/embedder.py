"""The embedding stage: the cells' space, and the spaces that fewer features would have given."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semitones_engine.runtime.cache import StageCache
from semitones_engine.runtime.parallel import run_each
from semitones_engine.spec.arrays import Float32s, Floats, Int64s
from semitones_engine.spec.planning import default_components, is_spatial
from semitones_engine.spec.resolved import ComputedEmbedding, ResolvedEmbedding, StoredEmbedding
from semitones_engine.stages.embedding.components import Sample, components, informative_features
from semitones_engine.stages.embedding.graph import Graph, build_graph
from semitones_engine.stages.embedding.harmony import harmonised
from semitones_engine.stages.embedding.niches import neighbour_weights
from semitones_engine.stages.embedding.space import Space, unit
from semitones_engine.stages.embedding.umap import umap_of
from semitones_engine.stages.matrix.cell_columns import groups_of
from semitones_engine.stages.matrix.preparation import Prepared
from semitones_engine.stages.matrix.products import feature_sums
from semitones_engine.storage.dataset import Dataset, SparseMatrix

_HINTED = 4
"""From so many cells and features a component on, the whole starts from its halves."""


@dataclass(frozen=True)
class Embedder:
    dataset: Dataset
    prepared: Prepared
    options: ResolvedEmbedding
    seed: int
    cache: StageCache

    @property
    def key(self) -> object:
        return (self.prepared.key, self.options, self.seed)

    @cached_property
    def space(self) -> Space:
        if isinstance(self.options, StoredEmbedding):
            return self.stored
        return self.space_from(self.features)

    @cached_property
    def stored(self) -> Space:
        """The dataset's own embedding or positions, as they are."""
        coordinates = self.dataset.embeddings[self.options.source][self.prepared.cell_index]
        slides = self.batch if is_spatial(self.options, self.dataset.summary) else None
        return self._space(coordinates, self.key, angular=False, slides=slides)

    @cached_property
    def features(self) -> Int64s:
        """The positions in `columns` that build a computed space, most informative first."""
        return informative_features(self.prepared.columns, self._recipe.method)

    @cached_property
    def components(self) -> Float32s:
        """Of all `features`, before the samples are integrated."""
        recipe, rank = self._recipe, min(len(self.features), self.prepared.columns.n_cells)
        # The cross-fit needs the halves anyway. The paper's SVD is taken as the paper takes it.
        hinted = recipe.method != "tfidf_svd" and rank > _HINTED * recipe.components
        return self._components_of(self.features, hinted=hinted)

    @property
    def halves(self) -> tuple[Int64s, Int64s]:
        """Of `features`, and equally informative."""
        return self.features[::2], self.features[1::2]

    @cached_property
    def neighbours(self) -> SparseMatrix:
        """In a tissue, the weights by which each cell's niche is made."""
        return neighbour_weights(self.stored)

    def space_from(self, features: Int64s) -> Space:
        """The space that is computed from these positions in `columns` alone."""
        key, recipe = (self.key, _digest(features)), self._recipe
        coordinates = self._computed(features, key)
        return self._space(
            coordinates, key, angular=recipe.method != "tfidf_svd" and not recipe.umap
        )

    @cached_property
    def _recipe(self) -> ComputedEmbedding:
        if isinstance(self.options, ComputedEmbedding):
            return self.options
        return ComputedEmbedding(
            method="lsi" if self.prepared.values == "binary" else "pca",
            components=self.options.components or default_components(self.prepared.shape),
            batch=self.options.batch,
        )

    @cached_property
    def batch(self) -> Int64s | None:
        """Each cell's sample or slide."""
        names = filter(None, (self.options.batch, self.options.split_by))
        groups = [groups_of(self.prepared.cell_column(name))[0] for name in names]
        if len(groups) < 2:
            return groups[0] if groups else None
        return np.unique(groups[0] * (groups[1].max() + 1) + groups[1], return_inverse=True)[1]

    @cached_property
    def _sample(self) -> Sample | None:
        return Sample.of(self.prepared.columns[np.sort(self.features)], seed=self.seed)

    @cached_property
    def _of_halves(self) -> dict[str, Float32s]:
        found = run_each(self._components_of, self.halves)
        return dict(zip(map(_digest, self.halves), found, strict=True))

    def _components_of(self, features: Int64s, *, hinted: bool = False) -> Float32s:
        method, n = self._recipe.method, self._recipe.components

        def compute() -> Float32s:
            chosen, sample = self.prepared.columns[np.sort(features)], self._sample
            hints = list(self._of_halves.values()) if hinted else []
            return components(chosen, method, n, seed=self.seed, sample=sample, hints=hints)

        key = (self.prepared.key, method, n, self.seed, _digest(features))
        return self.cache.array("embedding", key, compute)

    def _computed(self, features: Int64s, key: object) -> Float32s:
        if features is self.features:
            points = self.components
        elif any(np.array_equal(features, half) for half in self.halves):
            points = self._of_halves[_digest(features)]
        else:
            points = self._components_of(features)
        if self.batch is None and self.options.method != "niche" and not self.options.umap:
            return points
        return self.cache.array("embedding", key, lambda: self._finished(points))

    def _finished(self, points: Float32s) -> Float32s:
        if self.batch is not None:
            points = harmonised(points, self.batch, seed=self.seed)
        if self.options.method == "niche":
            return feature_sums(self.neighbours, unit(points))
        return umap_of(points, self.options.umap, seed=self.seed) if self.options.umap else points

    def _space(
        self, coordinates: Floats, key: object, *, angular: bool, slides: Int64s | None = None
    ) -> Space:
        # Holding `self` would make a cycle, and the values would outlive the analysis.
        cache, seed = self.cache, self.seed

        def graph(space: Space) -> Graph:
            return cache.remember("graph", key, Graph, lambda: build_graph(space.points, seed=seed))

        return Space(coordinates, angular, slides, graph)


def _digest(features: Int64s) -> str:
    return hashlib.sha256(features.tobytes()).hexdigest()
