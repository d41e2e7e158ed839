"""The embedding stage: the cells' space, and the spaces that fewer features would have given."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semitones_engine.runtime.cache import StageCache
from semitones_engine.spec.arrays import Float32s, Floats, Int64s
from semitones_engine.spec.planning import is_spatial
from semitones_engine.spec.resolved import ComputedEmbedding, StoredEmbedding
from semitones_engine.stages.embedding.components import components, informative_features
from semitones_engine.stages.embedding.graph import Graph, build_graph
from semitones_engine.stages.embedding.harmony import harmonised
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.embedding.umap import umap_of
from semitones_engine.stages.matrix.cell_columns import groups_of
from semitones_engine.stages.matrix.preparation import Prepared
from semitones_engine.storage.dataset import Dataset


@dataclass(frozen=True)
class Embedder:
    dataset: Dataset
    prepared: Prepared
    options: ComputedEmbedding | StoredEmbedding
    seed: int
    cache: StageCache

    @property
    def key(self) -> object:
        return (self.prepared.key, self.options, self.seed)

    @cached_property
    def features(self) -> Int64s:
        """The positions in `columns` that build the space, most informative first."""
        if isinstance(self.options, StoredEmbedding):
            return np.empty(0, np.int64)
        return informative_features(self.prepared.columns, self.options.method)

    @cached_property
    def space(self) -> Space:
        return self.space_from(self.features)

    def space_from(self, features: Int64s) -> Space:
        """The space, built from these positions in `columns` alone if it is computed."""
        options, key = self.options, (self.key, hashlib.sha256(features.tobytes()).hexdigest())

        def graph(points: Float32s) -> Graph:
            return self.cache.remember(
                "graph", key, Graph, lambda: build_graph(points, seed=self.seed)
            )

        coordinates: Floats
        if isinstance(options, ComputedEmbedding):
            coordinates = self.cache.array(
                "embedding", key, lambda: self._computed(options, features)
            )
        else:
            coordinates = self.dataset.embeddings[options.source][self.prepared.cell_index]
        angular = options.method in ("pca", "lsi") and not options.umap
        slides = self._batch if is_spatial(options, self.dataset.summary) else None
        return Space(coordinates, angular, slides, graph)

    @cached_property
    def _batch(self) -> Int64s | None:
        names = filter(None, (self.options.batch, self.options.split_by))
        groups = [groups_of(self.prepared.cell_column(name))[0] for name in names]
        if len(groups) < 2:
            return groups[0] if groups else None
        return np.unique(groups[0] * (groups[1].max() + 1) + groups[1], return_inverse=True)[1]

    @cached_property
    def components(self) -> Float32s:
        """Of a computed embedding, before its samples are integrated."""
        key = (self.prepared.key, self.options.method, self.options.components, self.seed)
        return self.cache.array("components", key, lambda: self._components_of(self.features))

    def _components_of(self, features: Int64s) -> Float32s:
        options, chosen = self.options, self.prepared.columns[np.sort(features)]
        assert isinstance(options, ComputedEmbedding)
        return components(chosen, options.method, options.components, seed=self.seed)

    def _computed(self, options: ComputedEmbedding, features: Int64s) -> Float32s:
        points = self.components if features is self.features else self._components_of(features)
        if self._batch is not None:
            points = harmonised(points, self._batch, seed=self.seed)
        return umap_of(points, options.umap, seed=self.seed) if options.umap else points
