"""Result tables as an AnnData that joins onto the user's own by cell and feature name."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from anndata import AnnData

from semitones_engine.spec.arrays import Int32s

_PER_PAIR = ("score", "rank", "z", "neg_log10_p", "q_value", "significant")


def to_anndata(tables: Mapping[str, pa.Table]) -> AnnData:
    """`cells` as `obs` and `features` as `var`, with no `X`.

    The columns of `scores` become features x references arrays in `varm`. Other tables go in `uns`,
    where `references` names those arrays' columns.
    """
    others = dict(tables)
    obs = _frame(others.pop("cells")).set_index("cell")
    features, scores = others.pop("features", None), others.pop("scores", None)
    data = AnnData(obs=obs, var=None if features is None else _frame(features).set_index("feature"))
    if scores is not None and features is not None:
        references = tables["references"]["reference"]
        places = (
            _places(scores["feature"], features["feature"]),
            _places(scores["reference"], references),
        )
        for name in (name for name in _PER_PAIR if name in scores.column_names):
            values = scores[name].to_numpy()
            unscored = np.nan if values.dtype.kind == "f" else 0
            data.varm[name] = np.full((len(features), len(references)), unscored, values.dtype)
            data.varm[name][places] = values
    data.uns.update({name: _frame(table) for name, table in others.items()})
    return data


def _places(names: pa.ChunkedArray, among: pa.ChunkedArray) -> Int32s:
    encoded = pc.dictionary_encode(names).combine_chunks()
    places = pc.index_in(encoded.dictionary, value_set=among.cast(encoded.dictionary.type))
    return np.asarray(places.take(encoded.indices))


def _frame(table: pa.Table) -> pd.DataFrame:
    """In types that every reader of h5ad knows: a missing number is NaN, a missing flag false."""
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in ("cell", "feature"):
            columns[name] = pd.Series(column.cast(pa.string()).to_pylist(), dtype=object)
        elif pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
            encoded = pc.dictionary_encode(column).combine_chunks()
            categories = pd.Index(encoded.dictionary.to_pylist(), dtype=object)
            columns[name] = pd.Categorical.from_codes(encoded.indices.fill_null(-1), categories)
        else:
            is_flag = pa.types.is_boolean(column.type)
            columns[name] = (column.fill_null(False) if is_flag else column).to_numpy()
    return pd.DataFrame(columns)
