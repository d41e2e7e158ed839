"""Result tables as an AnnData that joins onto the user's own by cell and feature name."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
from anndata import AnnData

from semitones_engine.tables.annotated.frames import PairArrays, frame
from semitones_engine.tables.annotated.writing import Writable, write_to

_PER_PAIR = ("score", "rank", "z", "neg_log10_p", "q_value", "significant")


def to_anndata(result: Writable | Mapping[str, pa.Table]) -> AnnData:
    """`cells` as `obs` and `features` as `var`, with no `X`, and all that `write_to` adds.

    The columns of `scores` become features x references arrays in `varm`. Other tables go in `uns`,
    where `references` names those arrays' columns.

    >>> to_anndata(find_markers(adata).tables).write_h5ad("results.h5ad")
    """
    if not isinstance(result, Writable):
        result = Writable(result)
    others = dict(result.tables)
    obs = frame(others.pop("cells")).set_index("cell")
    features, scores = others.pop("features", None), others.pop("scores", None)
    data = AnnData(obs=obs, var=None if features is None else frame(features).set_index("feature"))
    if scores is not None and features is not None:
        pairs = PairArrays(result.tables, "scores")
        data.varm.update({name: pairs[name] for name in _PER_PAIR if name in scores.column_names})
    data.uns.update({name: frame(table) for name, table in others.items()})
    write_to(data, result, overwrite=True)
    return data


def write_h5ad(path: Path, result: Writable, metadata: Mapping[str, Any]) -> None:
    """`metadata` says how the result was made. Each entry goes in `uns`, as JSON."""
    data = to_anndata(result)
    data.uns.update({key: json.dumps(value) for key, value in metadata.items()})
    data.write_h5ad(path, convert_strings_to_categoricals=False)
