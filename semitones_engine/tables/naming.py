"""Names for references, from the markers that are most their own."""

import numpy as np
import pyarrow as pa

from semitones_engine.spec.arrays import Bools, Floats, Int32s, Int64s
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.populations.hierarchy import NONE
from semitones_engine.stages.scoring import log2_fold_change

CANDIDATES = 100
"""How many of a reference's best features may name it."""
_WORDS = 2
_POPULATIONS_LEAD = 1.25
"""A population keeps a marker that a patch of it, or a lineage, fits only a little better."""
_LONG_WORD = 18
"""From this length, as of a peak's name, one word is enough."""
_FULL_CHANGE = 2
"""A smaller log2 fold change, such as a ribosomal gene's, makes a marker less telling."""


def plain_names(n: int) -> list[str]:
    return [f"reference {number}" for number in range(1, n + 1)]


def telling_names(pipeline: Pipeline, same_as: Int64s, best: Int32s, is_marker: Bools) -> list[str]:
    """A different name for each reference. `best` and `is_marker` are references x candidates.

    A feature names one distinct reference at most: that which it fits best. So a lineage gets the
    genes of all its cells, and a type inside it gets its own. A repeat is named after its stand-in.
    """
    distinct = np.flatnonzero(same_as == NONE)
    fits = np.array([_fits(pipeline, r, best[r]) for r in distinct.tolist()])
    fits[np.isin(distinct, pipeline.populations.common)] *= _POPULATIONS_LEAD
    rows, places = np.nonzero(is_marker[distinct])
    order = np.argsort(-fits[rows, places], kind="stable")
    owners, features = distinct[rows[order]], best[distinct[rows[order]], places[order]]
    symbols: pa.ChunkedArray = pipeline.prepared.features["feature_name"]

    words: dict[int, list[str]] = {}
    firsts: dict[int, str] = {}
    taken: set[str] = set()
    offered = symbols.take(pipeline.columns.index[features]).to_pylist()
    for owner, word in zip(owners.tolist(), offered, strict=True):
        own = words.setdefault(owner, [])
        firsts.setdefault(owner, word)
        if word not in taken and len(own) < _WORDS and sum(map(len, own)) < _LONG_WORD:
            own.append(word)
            taken.add(word)

    names = plain_names(len(same_as))
    for owner, own in words.items():
        names[owner] = " ".join(own) or f"{firsts[owner]} ({owner + 1})"
    for repeat in np.flatnonzero(same_as != NONE):
        if same_as[repeat] in words:
            names[repeat] = f"{names[same_as[repeat]]} ({repeat + 1})"
    return names


def _fits(pipeline: Pipeline, reference: int, features: Int32s) -> Floats:
    """Features' correlation with a neighbourhood that is taken to have a sharp edge."""
    columns, membership = pipeline.columns, pipeline.membership
    share = membership.share[reference]
    covariance = pipeline.covariances.of_values[reference, features]
    spread = membership.span[reference] * np.sqrt(share * (1 - share) * columns.variance[features])
    means = membership.means(reference, columns.mean[features], covariance)
    change = np.nan_to_num(log2_fold_change(*means, pipeline.prepared.values), nan=_FULL_CHANGE)
    return np.asarray(covariance / spread * np.clip(change / _FULL_CHANGE, 0, 1))
