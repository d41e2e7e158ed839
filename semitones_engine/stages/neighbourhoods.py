"""The selection stage: reference cells, and each one's neighbourhood in any space of the cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.planning import require_references
from semitones_engine.spec.resolved import ResolvedSelection, ResolvedSimilarity
from semitones_engine.stages.embedding.embedder import Embedder
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.selection.cover import own_steps
from semitones_engine.stages.selection.references import OPEN, References, select
from semitones_engine.stages.similarity.kernels import DECAY_METRICS, similarities
from semitones_engine.stages.similarity.size import gamma_for
from semitones_engine.stages.similarity.supplied import distinct_peaks, supplied_similarities
from semitones_engine.stages.similarity.walk import steps_for
from semitones_engine.storage.lookup import find_cells


@dataclass(frozen=True)
class Neighbourhoods:
    embedder: Embedder
    selection: ResolvedSelection
    similarity: ResolvedSimilarity

    @property
    def key(self) -> object:
        return (self.embedder.key, self.kernel, self.references.tolist(), self.steps.tolist())

    @cached_property
    def selected(self) -> References:
        """The method's own references, before any that are added by name."""
        options, embedder = self.selection, self.embedder
        if self.similarity.kernel == "supplied" and not options.cells:
            return References.of(distinct_peaks(self.similarities))
        named = self._positions(options.cells if options.start is None else [options.start])
        return embedder.cache.remember(
            "selection",
            (embedder.key, options.model_dump(exclude={"add"})),
            References,
            lambda: select(embedder.space, options, named=named, seed=embedder.seed),
        )

    @cached_property
    def references(self) -> Int64s:
        """Their positions among the analysed cells."""
        cells = self.selected.followed_by(self._positions(self.selection.add)).cells
        require_references(len(cells), self.embedder.prepared.columns.n_cells)
        return cells

    @cached_property
    def kernel(self) -> ResolvedSimilarity:
        """The options of the similarity, with a decaying kernel's `size` turned into `gamma`."""
        options = self.similarity
        if options.kernel in DECAY_METRICS and isinstance(options.size, int):
            gamma = gamma_for(self.embedder.space, DECAY_METRICS[options.kernel], options.size)
            return options.model_copy(update={"gamma": gamma, "size": None})
        return options

    @cached_property
    def steps(self) -> Int64s:
        """The length of each reference's walk; `OPEN` unless the kernel is `graph`."""
        options, cells = self.similarity, self.references
        if options.kernel != "graph":
            return np.full(len(cells), OPEN)
        if isinstance(options.size, int):
            return steps_for(self.embedder.space.graph, cells, options.size)
        steps = self.selected.followed_by(cells).steps
        if (steps == OPEN).any():
            steps[steps == OPEN] = own_steps(self.embedder.space, cells[steps == OPEN])
        return steps

    @cached_property
    def similarities(self) -> Float32s:
        """Cells x references."""
        if self.similarity.kernel == "supplied":
            embedder = self.embedder
            return supplied_similarities(embedder.dataset, embedder.prepared, self.similarity)
        return self.rebuilt_in(self.embedder.space)

    def rebuilt_in(self, space: Space) -> Float32s:
        """The same references' neighbourhoods, in another space of the same cells."""
        return similarities(space, self.kernel, self.references, self.steps)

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
