"""Finding features as people type them."""

from dataclasses import dataclass
from functools import lru_cache, reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field

from semitones_engine.spec.arrays import Int64s
from semitones_engine.spec.options import Options
from semitones_engine.storage import open_dataset
from semitones_service.views.job_view import JobView

_NAMING_COLUMNS = ("feature", "feature_name", "stable_id")
_SPELLINGS = ((r"^(ens[a-z]*\d+)\.\d+", r"\1"), (r"[,\s]", ""), (r"[:_]", "-"))
"""An Ensembl id's version, and the punctuation of a peak, make no difference."""


class SearchRequest(Options):
    texts: list[str] = Field(max_length=20_000, examples=[["cd79a"]])
    """Names or ids, or parts of them."""
    similar: int = Field(default=0, ge=0, le=100)
    """How many features to list that hold a text as a part. For the first text only."""


class Feature(BaseModel):
    feature: str
    feature_name: str


class Found(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    exact: list[Feature]
    """Those with this name or id. If none is spelled so, case and punctuation are ignored."""
    similar: list[Feature] = []


@dataclass(frozen=True)
class _Index:
    features: pa.Table
    written: pa.Array
    """All the naming columns, one after another."""
    folded: pa.Array

    def listed(self, places: Int64s) -> list[Feature]:
        rows = list(dict.fromkeys((places % self.features.num_rows).tolist()))
        return [Feature(**row) for row in self.features.take(np.array(rows, int)).to_pylist()]


def search(view: JobView, request: SearchRequest) -> list[Found]:
    """An answer for each text, among the features of the job's matrix."""
    index = _index(view.store.files.arrays(view.record), view.resolved["matrix"]["source"])
    texts = pa.array(request.texts, pa.string())
    keys = _folded(texts)
    as_written, as_folded = _places(texts, index.written), _places(keys, index.folded)
    found = [
        Found(exact=index.listed(np.array(as_written.get(text) or as_folded.get(key, []), int)))
        for text, key in zip(request.texts, keys.to_pylist(), strict=True)
    ]
    if found and request.similar and (key := keys[0].as_py()):
        starts = pc.find_substring(index.folded, key).fill_null(-1).to_numpy()
        places = np.flatnonzero(starts >= 0)
        lengths = pc.utf8_length(index.folded.take(places)).to_numpy()
        best = places[np.lexsort((lengths, starts[places] > 0))][: 4 * request.similar]
        others = [feature for feature in index.listed(best) if feature not in found[0].exact]
        found[0].similar = others[: request.similar]
    return found


@lru_cache(maxsize=4)
def _index(folder: Path, matrix: str) -> _Index:
    features = open_dataset(folder).matrices[matrix].features
    columns = [features[name] for name in _NAMING_COLUMNS if name in features.column_names]
    written = pa.concat_arrays([column.cast(pa.string()).combine_chunks() for column in columns])
    return _Index(features.select(list(Feature.model_fields)), written, _folded(written))


def _folded(names: pa.Array) -> pa.Array:
    lower = pc.utf8_lower(pc.utf8_trim_whitespace(names))
    return reduce(lambda text, rule: pc.replace_substring_regex(text, *rule), _SPELLINGS, lower)


def _places(wanted: pa.Array, names: pa.Array) -> dict[str, list[int]]:
    places = pc.indices_nonzero(pc.is_in(names, value_set=wanted))
    found: dict[str, list[int]] = {}
    for name, place in zip(names.take(places).to_pylist(), places.to_pylist(), strict=True):
        found.setdefault(name, []).append(place)
    return found
