"""The stages of an analysis, joined. Each runs when first asked for, and costly ones are cached."""

from functools import cached_property

from semitones_engine.runtime.cache import StageCache
from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.stages.cross_fitting import CrossFit
from semitones_engine.stages.embedding.embedder import Embedder
from semitones_engine.stages.matrix.preparation import Prepared
from semitones_engine.stages.neighbourhoods import Neighbourhoods
from semitones_engine.stages.populations.populations import Populations, find_populations
from semitones_engine.stages.rare.groups import CUT_SIZE
from semitones_engine.stages.scoring import Covariances, Membership, covariances, slopes
from semitones_engine.stages.selection.references import RARE, ROUND
from semitones_engine.stages.significance.design import Design, design_of, require_freedom
from semitones_engine.stages.significance.pooled import PooledTails, pooled_test
from semitones_engine.stages.significance.tails import Tails
from semitones_engine.storage.dataset import Dataset


class Pipeline:
    """One dataset under resolved options. Cells are the analysed ones, features the scored ones."""

    def __init__(
        self, dataset: Dataset, prepared: Prepared, options: ResolvedOptions, cache: StageCache
    ) -> None:
        self.dataset, self.prepared, self.options, self.cache = dataset, prepared, options, cache
        self.columns = prepared.columns
        self.embedder = Embedder(dataset, prepared, options.embedding, options.seed, cache)
        self.neighbourhoods = Neighbourhoods(self.embedder, options.selection, options.similarity)
        self.cross_fit = CrossFit(self.neighbourhoods, options.testing)

    @cached_property
    def similarities(self) -> Float32s:
        """Cells x references."""
        return self.neighbourhoods.similarities

    @cached_property
    def membership(self) -> Membership:
        return Membership.of(self.similarities)

    @cached_property
    def populations(self) -> Populations:
        chosen = self.neighbourhoods.chosen
        # These are cut to a size, so their edge is no population's.
        is_cut = (chosen.shapes == ROUND) | ((chosen.shapes == RARE) & (chosen.sizes == CUT_SIZE))
        return find_populations(self.similarities, self.membership, eligible=~is_cut)

    @cached_property
    def covariances(self) -> Covariances:
        """References x features, like `scores` and `tails`."""
        return self.cache.remember(
            "scoring",
            self.neighbourhoods.key,
            Covariances,
            lambda: covariances(self.columns, self.similarities),
        )

    @cached_property
    def scores(self) -> Float32s:
        standardize = self.options.scoring.standardize
        return slopes(self.covariances.of_values, self.columns, standardize=standardize)

    @cached_property
    def design(self) -> Design:
        testing = self.options.testing
        return require_freedom(design_of(self.prepared, testing), testing.covariates)

    @cached_property
    def tails(self) -> Tails:
        options, standardize = self.options.testing, self.options.scoring.standardize
        null = options.model_dump(exclude={"correction", "alpha", "n_sds"})
        key = (self.neighbourhoods.key, null, standardize)

        def calibrated() -> Tails:
            folds = self.cross_fit.feature_folds()
            return self.cross_fit.test(self.columns, self.scores, folds, self.design)

        def pooled() -> PooledTails:
            return pooled_test(
                self.columns, self.similarities, self.scores,
                standardize=standardize, seed=self.options.seed,
            )  # fmt: skip

        if options.null == "calibrated":
            return self.cache.remember("testing", key, Tails, calibrated)
        return self.cache.remember("testing", key, PooledTails, pooled)
