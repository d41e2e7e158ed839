"""The selection stage: reference cells, and each one's neighbourhood in any space of the cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semitones_engine.spec.arrays import Bools, Float32s, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.planning import require_references
from semitones_engine.spec.resolved import ResolvedSelection, ResolvedSimilarity
from semitones_engine.stages.embedding.embedder import Embedder
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.rare.extremes import Extremes, extremes_of
from semitones_engine.stages.rare.groups import RareGroups
from semitones_engine.stages.rare.partners import Profiles
from semitones_engine.stages.selection.cover import own_steps
from semitones_engine.stages.selection.references import (
    OPEN,
    RARE,
    ROUND,
    WALK,
    References,
    select,
    tile,
)
from semitones_engine.stages.similarity.discs import disc_similarities
from semitones_engine.stages.similarity.kernels import DECAY_METRICS, similarities
from semitones_engine.stages.similarity.size import gamma_for
from semitones_engine.stages.similarity.supplied import distinct_peaks, supplied_similarities
from semitones_engine.stages.similarity.walk import steps_for, walk_ends
from semitones_engine.storage.lookup import find_cells


@dataclass(frozen=True)
class Neighbourhoods:
    embedder: Embedder
    selection: ResolvedSelection
    similarity: ResolvedSimilarity

    @property
    def key(self) -> object:
        sizes = np.concatenate([self.references, self.chosen.shapes, self.sizes])
        return (self.embedder.key, self.kernel, sizes.tolist())

    @cached_property
    def selected(self) -> References:
        """The method's own references, before any that are added by name."""
        options, embedder = self.selection, self.embedder
        if self.similarity.kernel == "supplied" and not options.cells:
            return References.of(distinct_peaks(self.similarities))
        key = (embedder.key, options.model_dump(exclude={"add"}), self.similarity.size)
        return embedder.cache.remember("selection", key, References, self._select)

    @cached_property
    def chosen(self) -> References:
        """The method's own, and then those that are added."""
        chosen = self.selected.followed_by(References.of(self._positions(self.selection.add)))
        require_references(len(chosen.cells), self.embedder.prepared.columns.n_cells)
        return chosen

    @property
    def references(self) -> Int64s:
        """Their positions among the analysed cells."""
        return self.chosen.cells

    @cached_property
    def kernel(self) -> ResolvedSimilarity:
        """The options of the similarity, with a decaying kernel's `size` turned into `gamma`."""
        options = self.similarity
        if options.kernel in DECAY_METRICS and isinstance(options.size, int):
            gamma = gamma_for(self.embedder.space, DECAY_METRICS[options.kernel], options.size)
            return options.model_copy(update={"gamma": gamma, "size": None})
        return options

    @cached_property
    def sizes(self) -> Int64s:
        """As in `References`, with every walk's steps settled if the kernel is `graph`."""
        options, cells, sizes = self.similarity, self.references, self.chosen.sizes.copy()
        if options.kernel == "graph" and isinstance(options.size, int):
            return steps_for(self.embedder.space.graph, cells, options.size)
        if options.kernel == "graph" and (sizes == OPEN).any():
            sizes[sizes == OPEN] = own_steps(self.embedder.space, cells[sizes == OPEN])
        return sizes

    @cached_property
    def similarities(self) -> Float32s:
        """Cells x references."""
        embedder = self.embedder
        if self.similarity.kernel == "supplied":
            return supplied_similarities(embedder.dataset, embedder.prepared, self.similarity)
        chosen = self.chosen
        groups = np.split(chosen.members, np.cumsum(chosen.sizes[chosen.shapes == RARE]))[:-1]
        return self._assembled(embedder.space, groups)

    def rebuilt_in(self, space: Space, allowed: Bools) -> Float32s:
        """The same references' neighbourhoods, from the `allowed` features and their space."""
        is_rare, groups = self.chosen.shapes == RARE, []
        if is_rare.any():
            finder = self._rare_groups(space, allowed)
            groups = finder.around(self.references[is_rare], self.sizes[is_rare])
        return self._assembled(space, groups)

    def _select(self) -> References:
        options, embedder, seed = self.selection, self.embedder, self.embedder.seed
        named = self._positions(options.cells if options.start is None else [options.start])
        in_niches = embedder.options.method == "niche"
        if in_niches and (options.coordinates or options.grid):
            return select(embedder.stored, options, named=named, seed=seed)
        tiled = in_niches and options.method == "cover" and self.similarity.size == "adaptive"
        n_round = options.n_references // 2 * tiled
        own = options.model_copy(
            update={"n_references": options.n_references - options.rare - n_round}
        )
        found = select(embedder.space, own, named=named, seed=seed)
        if n_round:
            return found.followed_by(tile(embedder.stored, n_round, taken=found.cells, seed=seed))
        if options.rare:
            every_feature = np.ones(len(embedder.prepared.columns), np.bool_)
            finder = self._rare_groups(embedder.space, every_feature)
            groups = finder.find(options.rare, embedder.batch)
            return found.followed_by(References.of_groups(groups, found.cells))
        return found

    def _assembled(self, space: Space, groups: list[Int64s]) -> Float32s:
        shapes = self.chosen.shapes
        walks = shapes == WALK
        if walks.all():
            return similarities(space, self.kernel, self.references, self.sizes)
        at_nodes = self._own_walks if space is self.embedder.space else self._walks_in(space)
        result, first = space.graph.to_cells(at_nodes), int(walks.argmin())
        if ROUND in shapes:
            result[:, first : first + self._discs.shape[1]] = self._discs
        for column, group in enumerate(groups, start=first):
            result[group, column] = 1
        return result

    def _walks_in(self, space: Space) -> Float32s:
        """Nodes x references, with 0 for those of another shape."""
        walks = self.chosen.shapes == WALK
        at_nodes = np.zeros((len(space.graph.landmarks), len(walks)), np.float32)
        at_nodes[:, walks] = walk_ends(space.graph, self.references[walks], self.sizes[walks])
        return at_nodes

    @cached_property
    def _own_walks(self) -> Float32s:
        return self._walks_in(self.embedder.space)

    @cached_property
    def _discs(self) -> Float32s:
        is_round = self.chosen.shapes == ROUND
        return disc_similarities(
            self.embedder.stored, self.references[is_round], self.sizes[is_round]
        )

    @cached_property
    def _extremes(self) -> Extremes:
        prepared = self.embedder.prepared
        return self.embedder.cache.remember(
            "extremes",
            prepared.key,
            Extremes,
            lambda: extremes_of(prepared.columns, binary=prepared.values == "binary"),
        )

    def _rare_groups(self, space: Space, allowed: Bools) -> RareGroups:
        profiles = Profiles(self._extremes, allowed)
        return RareGroups(self.embedder.prepared.columns, profiles, space.points)

    def _positions(self, names: list[str]) -> Int64s:
        prepared = self.embedder.prepared
        rows = find_cells(names, prepared.cells)
        for name, is_analysed in zip(names, np.isin(rows, prepared.cell_index), strict=True):
            if not is_analysed:
                raise OptionError(
                    "cell_left_out",
                    f"Cell {name!r} cannot be a reference: it is empty, has no coordinates or is "
                    "outside `subset`.",
                )
        return np.searchsorted(prepared.cell_index, rows)
