"""The stages of an analysis. Each runs when first asked for, and the costly ones are cached."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from semitones_engine.runtime.cache import StageCache
from semitones_engine.spec.arrays import Float32s, Floats, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import AnalysisOptions, EmbeddingOptions, SimilarityOptions
from semitones_engine.spec.planning import COMPUTED, MAX_JACCARD_SIZE, require_references
from semitones_engine.stages.embedding import components
from semitones_engine.stages.embedding.graph import Graph, build_graph
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.embedding.umap import umap_of
from semitones_engine.stages.matrix.cell_columns import groups_of, is_grouping, numbers_of
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.matrix.preparation import Prepared, prepare
from semitones_engine.stages.scoring import covariances, slopes
from semitones_engine.stages.selection.cover import own_steps
from semitones_engine.stages.selection.references import OPEN, References, default_number, select
from semitones_engine.stages.significance.calibrated import calibrated_test, cross_fitted_test
from semitones_engine.stages.significance.design import Design, design_for
from semitones_engine.stages.significance.pooled import PooledTails, pooled_test
from semitones_engine.stages.significance.tails import Tails
from semitones_engine.stages.similarity import size
from semitones_engine.stages.similarity.kernels import DECAY_METRICS, similarities
from semitones_engine.stages.similarity.walk import steps_for
from semitones_engine.storage.dataset import Dataset
from semitones_engine.storage.lookup import find_cells


@dataclass(frozen=True)
class _Array:
    values: Float32s


class Pipeline:
    """One dataset under planned options. Cells are the analysed ones, features the scored ones."""

    def __init__(self, dataset: Dataset, options: AnalysisOptions, cache: StageCache) -> None:
        self.dataset, self.options, self.cache = dataset, options, cache

    # Values

    @cached_property
    def prepared(self) -> Prepared:
        return prepare(self.dataset, self.options)

    @property
    def columns(self) -> Columns:
        return self.prepared.columns

    def cell_column(self, name: str) -> pa.ChunkedArray:
        return self.dataset.cells[name].take(self.prepared.cell_index)

    # Embedding

    @cached_property
    def embedding_options(self) -> EmbeddingOptions:
        options = self.options.embedding
        if options.source != COMPUTED or isinstance(options.components, int):
            return options
        room = min(len(self.columns), self.columns.n_cells) // 2
        n = max(min(components.DEFAULT_COMPONENTS, room), 2)
        return options.model_copy(update={"components": n})

    @cached_property
    def embedding_features(self) -> Int64s:
        """The positions in `columns` that build the embedding; none for the dataset's own."""
        method = self.embedding_options.method
        if method is None:
            return np.empty(0, np.int64)
        return components.informative_features(self.columns, method)

    @cached_property
    def space(self) -> Space:
        return self.space_from(self.embedding_features)

    def space_from(self, features: Int64s) -> Space:
        """The embedding, built from these positions in `columns` alone if it is computed."""
        options, seed = self.embedding_options, self.options.seed
        inputs = (self._embedding_inputs, hashlib.sha256(features.tobytes()).hexdigest())

        def compute() -> _Array:
            assert options.method is not None
            assert isinstance(options.components, int)
            chosen = self.columns[np.sort(features)]
            points = components.components(chosen, options.method, options.components, seed=seed)
            return _Array(umap_of(points, options.umap, seed=seed) if options.umap else points)

        def graph(points: Float32s) -> Graph:
            return self.cache.remember(
                "graph", inputs, Graph, lambda: build_graph(points, seed=seed)
            )

        coordinates: Floats
        if options.source == COMPUTED:
            coordinates = self.cache.remember("embedding", inputs, _Array, compute).values
        else:
            coordinates = self.dataset.embeddings[options.source][self.prepared.cell_index]
        angular = options.method in ("pca", "lsi") and not options.umap
        batch = None if options.batch is None else groups_of(self.cell_column(options.batch))[0]
        return Space(coordinates, angular, batch, graph)

    # References and their neighbourhoods

    @cached_property
    def selected(self) -> References:
        """The method's own references, before any that are added by name."""
        options, n_cells = self.options.selection, self.columns.n_cells
        if self.options.similarity.kernel == "supplied" and not options.cells:
            return References.of(_distinct_peaks(self._supplied))
        n = default_number(n_cells) if options.n_references == "auto" else options.n_references
        if options.method in ("manual", "grid"):
            n = 0
        require_references(n, n_cells)
        named = self._positions(options.cells if options.start is None else [options.start])
        inputs = (self._embedding_inputs, options.model_dump(exclude={"add", "n_references"}), n)
        return self.cache.remember(
            "selection",
            inputs,
            References,
            lambda: select(self.space, options, n=n, named=named, seed=self.options.seed),
        )

    @cached_property
    def references(self) -> Int64s:
        cells = self.selected.followed_by(self._positions(self.options.selection.add)).cells
        require_references(len(cells), self.columns.n_cells)
        return cells

    @cached_property
    def similarity_options(self) -> SimilarityOptions:
        options = self.options.similarity
        n = (
            options.size
            if isinstance(options.size, int)
            else size.default_size(self.columns.n_cells)
        )
        if options.kernel in DECAY_METRICS and options.gamma is None:
            gamma = size.gamma_for(self.space, DECAY_METRICS[options.kernel], n)
            return options.model_copy(update={"gamma": gamma, "size": None})
        if options.kernel == "knn_jaccard":
            return options.model_copy(update={"size": min(n, MAX_JACCARD_SIZE)})
        return options

    @cached_property
    def steps(self) -> Int64s:
        """The length of each reference's walk; `OPEN` unless the kernel is `graph`."""
        options, cells = self.similarity_options, self.references
        if options.kernel != "graph":
            return np.full(len(cells), OPEN)
        if isinstance(options.size, int):
            return steps_for(self.space.graph, cells, options.size)
        steps = self.selected.followed_by(cells).steps
        if (steps == OPEN).any():
            steps[steps == OPEN] = own_steps(self.space, cells[steps == OPEN])
        return steps

    @cached_property
    def similarities(self) -> Float32s:
        """Cells x references."""
        if self.options.similarity.kernel == "supplied":
            return self._supplied
        return self.similarities_in(self.space)

    def similarities_in(self, space: Space) -> Float32s:
        """The same references' neighbourhoods, in another embedding of the same cells."""
        return similarities(space, self.similarity_options, self.references, self.steps)

    # Scores and tests, each references x features

    @cached_property
    def covariances(self) -> Float32s:
        return self._covariances(pattern=False)

    @cached_property
    def detection_covariances(self) -> Float32s:
        """As `covariances`, for features taken as 1 where detected."""
        binary = self.prepared.values == "binary"
        return self.covariances if binary else self._covariances(pattern=True)

    @cached_property
    def scores(self) -> Float32s:
        return slopes(self.covariances, self.columns, standardize=self.options.scoring.standardize)

    @cached_property
    def design(self) -> Design:
        options = self.options.testing
        given = [self.cell_column(name) for name in options.covariates]
        return design_for(
            self.columns.n_cells,
            depth=self.prepared.depth if options.adjust_depth else None,
            categories=[groups_of(column)[0] for column in given if is_grouping(column)],
            numbers=[numbers_of(column) for column in given if not is_grouping(column)],
        )

    @property
    def cross_fitted(self) -> bool:
        options = self.options
        computed = options.embedding.source == COMPUTED and options.similarity.kernel != "supplied"
        return computed and options.testing.cross_fit and options.testing.null == "calibrated"

    @cached_property
    def tails(self) -> Tails:
        options, standardize = self.options.testing, self.options.scoring.standardize
        null = options.model_dump(exclude={"correction", "alpha", "n_sds"})
        inputs = (self._neighbourhood_inputs, null, standardize)
        if options.null == "calibrated":
            return self.cache.remember("testing", inputs, Tails, self._calibrated_tails)

        def pooled() -> PooledTails:
            return pooled_test(
                self.columns, self.similarities, self.scores,
                standardize=standardize, seed=self.options.seed,
            )  # fmt: skip

        return self.cache.remember("testing", inputs, PooledTails, pooled)

    def _calibrated_tails(self) -> Tails:
        if not self.cross_fitted:
            return calibrated_test(self.columns, self.similarities, self.design)
        shape = (len(self.references), len(self.columns))
        tails = Tails(np.empty(shape, np.float32), np.empty(shape, np.float32))

        def test(features: Int64s, neighbourhoods: Float32s) -> None:
            part = cross_fitted_test(
                self.columns[features], neighbourhoods, self.similarities, self.design
            )
            tails.z[:, features], tails.neg_log10_p[:, features] = part.z, part.neg_log10_p

        used = self.embedding_features
        if len(unused := np.setdiff1d(np.arange(len(self.columns)), used)):
            test(unused, self.similarities)
        # A feature correlates with any embedding that it helped build, marker or not.
        for tested, others in ((used[::2], used[1::2]), (used[1::2], used[::2])):
            test(np.sort(tested), self.similarities_in(self.space_from(others)))
        return tails

    def _covariances(self, *, pattern: bool) -> Float32s:
        def compute() -> _Array:
            return _Array(covariances(self.columns, self.similarities, pattern=pattern))

        inputs = (self._neighbourhood_inputs, pattern)
        return self.cache.remember("scoring", inputs, _Array, compute).values

    @property
    def _embedding_inputs(self) -> tuple[Any, ...]:
        options = self.options
        cells = (options.matrix, options.subset, options.similarity.source)
        return (*cells, self.embedding_options, options.seed)

    @property
    def _neighbourhood_inputs(self) -> tuple[Any, ...]:
        references = (self.references.tolist(), self.steps.tolist())
        return (self._embedding_inputs, self.similarity_options, *references)

    @cached_property
    def _supplied(self) -> Float32s:
        options = self.options.similarity
        if options.source is not None:
            values = self.dataset.embeddings[options.source][self.prepared.cell_index]
        else:
            values = np.column_stack([numbers_of(self.cell_column(c)) for c in options.columns])
        if not np.isfinite(values).all():
            raise OptionError(
                "invalid_option",
                "A cell has no value in `similarity.columns`. Leave it out with `subset.where`.",
            )
        require_references(values.shape[1], len(values))
        return values.astype(np.float32)

    def _positions(self, names: list[str]) -> Int64s:
        rows, analysed = find_cells(names, self.dataset.cells), self.prepared.cell_index
        for name, is_analysed in zip(names, np.isin(rows, analysed), strict=True):
            if not is_analysed:
                raise OptionError(
                    "cell_left_out",
                    f"Cell {name!r} cannot be a reference: it is empty, has no coordinates or is "
                    "outside `subset`.",
                )
        return np.searchsorted(analysed, rows)


def _distinct_peaks(supplied: Float32s) -> Int64s:
    """For each column, the most similar cell that stands for no earlier column."""
    free = np.ones(len(supplied), np.bool_)
    peaks = []
    for column in supplied.T:
        peaks.append(np.where(free, column, -np.inf).argmax())
        free[peaks[-1]] = False
    return np.array(peaks, np.int64)
