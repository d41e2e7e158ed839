"""Cross-fitting: a feature follows any space that it helped build, marker or not.

So whatever is tested is dealt into folds, and each fold meets neighbourhoods that were built
without its features. A kind of job says what its folds are; the rest is here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semitones_engine.runtime.progress import parts
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.options import TestingOptions
from semitones_engine.stages.embedding.components import MIN_FEATURES
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.neighbourhoods import Neighbourhoods
from semitones_engine.stages.significance.calibrated import calibrated_test, directions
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
        supplied = self.neighbourhoods.similarity.kernel == "supplied"
        if supplied or not options.cross_fit or options.null != "calibrated":
            return np.empty(0, np.int64)
        return embedder.prepared.columns.index[embedder.features]

    def feature_folds(self) -> list[Fold]:
        """Of the scored features: those that built nothing, and two like halves of the others."""
        rows = self.neighbourhoods.embedder.prepared.columns.index
        groups = (np.setdiff1d(rows, self.builders), self.builders[::2], self.builders[1::2])
        return [Fold(np.searchsorted(rows, np.sort(own)), own) for own in groups if len(own)]

    def spaces(self, folds: Sequence[Fold]) -> Iterator[tuple[Fold, Space]]:
        """Each fold, with a space that its features did not help build."""
        embedder = self.neighbourhoods.embedder
        for fold in parts(folds):
            kept = ~np.isin(self.builders, fold.held_out)
            if kept.all():
                yield fold, embedder.space
            elif np.count_nonzero(kept) >= MIN_FEATURES // 2:
                yield fold, embedder.space_from(embedder.features[kept])
            else:
                raise DataError(
                    "too_few_features",
                    "A set is tested on an embedding built without its features, and too few "
                    "others are left. Use smaller sets, or set `testing.cross_fit` to false.",
                )

    def similarities(self, folds: Sequence[Fold]) -> Iterator[tuple[Fold, Float32s]]:
        """Each fold, with cells x references that its features did not help build."""
        neighbourhoods = self.neighbourhoods
        for fold, space in self.spaces(folds):
            unchanged = space is neighbourhoods.embedder.space
            yield (
                fold,
                neighbourhoods.similarities if unchanged else neighbourhoods.rebuilt_in(space),
            )

    def test(self, columns: Columns, folds: Sequence[Fold], design: Design) -> Tails:
        """The calibrated test of `columns`, each of which is in one fold, at every reference.

        A reference near a border can fall into another population once features are held out. The
        markers of that one point the other way in the scored neighbourhood, and count for nothing.
        """
        scored = self.neighbourhoods.similarities
        tails = Tails(*np.zeros((2, scored.shape[1], len(columns)), np.float32))
        for fold, held_out in self.similarities(folds):
            own = columns[fold.tested]
            part = calibrated_test(own, held_out, design)
            if held_out is not scored:
                contradicted = directions(own, scored, design) != (part.z > 0)
                part.z[contradicted] = part.neg_log10_p[contradicted] = 0
            tails.z[:, fold.tested], tails.neg_log10_p[:, fold.tested] = part.z, part.neg_log10_p
        return tails
