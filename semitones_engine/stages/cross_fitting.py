"""Cross-fitting: a feature follows any space that it helped build, marker or not.

So whatever is tested is dealt into folds, and each fold meets neighbourhoods that were built
without its features. A kind of job says what its folds are; the rest is here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semitones_engine.runtime.progress import parts
from semitones_engine.spec.arrays import Bools, Float32s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.options import TestingOptions
from semitones_engine.spec.planning import is_spatial
from semitones_engine.spec.resolved import StoredEmbedding
from semitones_engine.stages.embedding.components import MIN_FEATURES
from semitones_engine.stages.embedding.graph import nearest_others
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.matrix.dense import mean_of_rows
from semitones_engine.stages.neighbourhoods import Neighbourhoods
from semitones_engine.stages.selection.references import RARE
from semitones_engine.stages.significance.calibrated import calibrated_test
from semitones_engine.stages.significance.design import Design
from semitones_engine.stages.significance.tails import Tails


@dataclass(frozen=True)
class Fold:
    tested: Int64s
    """The numbers of what it tests: features, sets, pairs or labels."""
    held_out: Int64s
    """The matrix's features, by row, that those are made of."""


@dataclass(frozen=True)
class CrossFit:
    neighbourhoods: Neighbourhoods
    options: TestingOptions

    @cached_property
    def builders(self) -> Int64s:
        """The features, by row, that must be kept apart from what they built; the best first."""
        embedder, options = self.neighbourhoods.embedder, self.options
        columns = embedder.prepared.columns
        supplied = self.neighbourhoods.similarity.kernel == "supplied"
        if supplied or not options.cross_fit or options.null != "calibrated":
            return np.empty(0, np.int64)
        if self.can_rebuild:
            return columns.index[embedder.features]
        if is_spatial(embedder.options, embedder.dataset.summary) or len(columns) < MIN_FEATURES:
            return np.empty(0, np.int64)
        # Any feature may have gone into an embedding that came with the file.
        others = np.setdiff1d(np.arange(len(columns)), embedder.features)
        return columns.index[np.append(embedder.features, others)]

    @property
    def can_rebuild(self) -> bool:
        """Whether the neighbourhoods' space is computed, and so can be from fewer features."""
        return not isinstance(self.neighbourhoods.embedder.options, StoredEmbedding)

    def feature_folds(self) -> list[Fold]:
        """Of the scored features: those that built nothing, and two like halves of the others."""
        rows = self.neighbourhoods.embedder.prepared.columns.index
        groups = (np.setdiff1d(rows, self.builders), self.builders[::2], self.builders[1::2])
        return [Fold(np.searchsorted(rows, np.sort(own)), own) for own in groups if len(own)]

    def spaces(self, folds: Sequence[Fold]) -> Iterator[tuple[Fold, Space]]:
        """Each fold, with a space that its features did not help build."""
        embedder = self.neighbourhoods.embedder
        for fold in parts(folds):
            if not np.isin(self.builders, fold.held_out).any():
                yield fold, embedder.space
                continue
            kept = embedder.features[self._allowed(fold)[embedder.features]]
            if len(kept) < MIN_FEATURES // 2:
                raise DataError(
                    "too_few_features",
                    "A set is tested on an embedding built without its features, and too few "
                    "others are left. Use smaller sets, or set `testing.cross_fit` to false.",
                )
            yield fold, embedder.space_from(kept)

    def similarities(self, folds: Sequence[Fold]) -> Iterator[tuple[Fold, Float32s]]:
        """Each fold, with cells x references that its features did not help build."""
        neighbourhoods = self.neighbourhoods
        for fold, space in self.spaces(folds):
            own_space = space is neighbourhoods.embedder.space
            if not len(self.builders) or (own_space and RARE not in neighbourhoods.chosen.shapes):
                yield fold, neighbourhoods.similarities
            elif self.can_rebuild:
                yield fold, neighbourhoods.rebuilt_in(space, self._allowed(fold))
            else:
                yield fold, neighbour_means(space, neighbourhoods.similarities)

    def test(
        self, columns: Columns, scores: Float32s, folds: Sequence[Fold], design: Design
    ) -> Tails:
        """The calibrated test of `columns`, each of which is in one fold, at every reference.

        A test that points against its score counts for nothing: the reference fell into another
        population once features were held out, or depth and covariates made the score.
        """
        tails = Tails(*np.zeros((2, *scores.shape), np.float32))
        for fold, held_out in self.similarities(folds):
            own = columns[fold.tested]
            part = calibrated_test(own, held_out, design)
            if len(self.builders) and not self.can_rebuild:
                # The stand-ins are other neighbourhoods than the scored ones, so both must hold.
                part = part.weaker(calibrated_test(own, self.neighbourhoods.similarities, design))
            agrees = part.z * scores[:, fold.tested] > 0
            tails.z[:, fold.tested] = np.where(agrees, part.z, 0)
            tails.neg_log10_p[:, fold.tested] = part.neg_log10_p * agrees
        return tails

    def _allowed(self, fold: Fold) -> Bools:
        return ~np.isin(self.neighbourhoods.embedder.prepared.columns.index, fold.held_out)


def neighbour_means(space: Space, values: Float32s) -> Float32s:
    """Cells x columns: each cell's values replaced by the mean of its nearest others' in `space`.

    This holds features out of what cannot be rebuilt, as a cell's own values then play no part.
    """
    return mean_of_rows(values, nearest_others(space.points, space.graph))
