"""Writing a job's results."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_store.results import contents
from semitones_store.results.index import TableIndex
from semitones_store.results.neighbourhoods import write_neighbourhoods

_NO_NAMES = pa.array([], pa.string())
_NO_NUMBERS = pa.array([], pa.int64())


def write_results(
    folder: Path,
    tables: Mapping[str, pa.Table],
    *,
    arrays: Mapping[str, NDArray[Any]] | None = None,
    similarities: Float32s | None = None,
) -> None:
    """Within a reference, rows must be best first. `reference` and `feature` have no nulls.

    Each of `arrays` is cells x k, and `similarities` is analysed cells x references.
    """
    arrays = arrays or {}
    with ThreadPoolExecutor() as pool:
        writes = []
        for name, table in tables.items():
            grouped, references, starts = _group_by_reference(table.combine_chunks())
            writes.append(pool.submit(_write, folder / contents.table_file(name), grouped))
            index = folder / contents.index_file(name)
            writes.append(pool.submit(_write_index, index, grouped, references, starts))
        for position, array in enumerate(arrays.values()):
            writes.append(pool.submit(_write_array, folder / contents.array_file(position), array))
        if similarities is not None:
            write_neighbourhoods(folder, similarities, pool)
        for write in writes:
            write.result()
    summaries = [
        contents.TableSummary(name=name, n_rows=table.num_rows, columns=table.column_names)
        for name, table in tables.items()
    ]
    sizes = {path.name: path.stat().st_size for path in folder.iterdir() if path.is_file()}
    held = contents.Contents(tables=summaries, arrays=list(arrays), sizes=sizes)
    (folder / contents.CONTENTS_FILE).write_text(held.model_dump_json())


def _write_array(path: Path, array: NDArray[Any]) -> None:
    # `np.save` reports a full disk without its errno.
    by_column = np.asfortranarray(array)
    with path.open("wb") as file:
        header = np.lib.format.header_data_from_array_1_0(by_column)
        np.lib.format.write_array_header_1_0(file, header)
        file.write(by_column.ravel("F").data)


def _write(path: Path, table: pa.Table) -> None:
    # Python's files, unlike Arrow's, report a full disk by its errno.
    with path.open("wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)


def _write_index(path: Path, table: pa.Table, references: pa.Array, starts: pa.Array) -> None:
    _write(path, TableIndex(references, starts, *_index_features(table)).to_table())


def _encode(column: pa.ChunkedArray) -> tuple[Int32s, pa.Array]:
    encoded = pc.dictionary_encode(column).chunk(0)
    return encoded.indices.to_numpy(), encoded.dictionary.cast(pa.string())


def _group_by_reference(table: pa.Table) -> tuple[pa.Table, pa.Array, pa.Array]:
    """The table with each reference's rows together, the references, and where each starts."""
    if "reference" not in table.column_names or not table.num_rows:
        return table, _NO_NAMES, _NO_NUMBERS
    codes, names = _encode(table["reference"])
    starts = np.concatenate([[0], np.flatnonzero(codes[1:] != codes[:-1]) + 1, [len(codes)]])
    run_codes = codes[starts[:-1]]
    if len(np.unique(run_codes)) < len(run_codes):
        return _group_by_reference(table.take(np.argsort(codes, kind="stable")))
    return table, names.take(run_codes), pa.array(starts)


def _index_features(table: pa.Table) -> tuple[pa.Array, pa.Array, pa.Array, pa.Array]:
    if "feature" not in table.column_names or not table.num_rows:
        return _NO_NAMES, _NO_NUMBERS, _NO_NUMBERS, _NO_NUMBERS
    codes, ids = _encode(table["feature"])
    n_rows = len(codes)
    # Transposing a rows x features indicator matrix is a counting sort.
    one_per_row = np.arange(n_rows + 1, dtype=sparse.get_index_dtype(maxval=n_rows))
    by_feature = sparse.csr_array(
        (np.ones(n_rows, bool), codes, one_per_row), shape=(n_rows, len(ids))
    ).tocsc()
    starts, rows = by_feature.indptr, by_feature.indices

    features = pa.array(np.flatnonzero(np.diff(starts)))
    keys = ids.take(features)
    if "feature_name" in table.column_names:
        names = table["feature_name"].chunk(0).take(rows[starts[features]]).cast(pa.string())
        differs = pc.not_equal(names, keys)
        keys = pa.concat_arrays([keys, names.filter(differs)])
        features = pa.concat_arrays([features, features.filter(differs)])
    order = pc.sort_indices(keys)
    return keys.take(order), features.take(order), pa.array(starts), pa.array(rows)
