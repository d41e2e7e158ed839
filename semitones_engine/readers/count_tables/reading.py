"""Finds the tables of counts in an upload, and tells which way round each is."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from semitones_engine.readers.count_tables import cosmx
from semitones_engine.readers.count_tables.layout import Layout, not_counts, read_layout
from semitones_engine.readers.count_tables.scanning import Scan, scan
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.inspection.labels import (
    STABLE_ID,
    TOTALS,
    look_like_cells,
    look_like_features,
    share,
)
from semitones_engine.readers.mtx.labels import CELL_COLUMNS, numbers_rows
from semitones_engine.readers.names import find_column, matches, numbered, plain, unique
from semitones_engine.readers.source import Entries, Features, Source, SourceMatrix, listing
from semitones_engine.readers.text.columns import typed_columns
from semitones_engine.readers.upload import Upload
from semitones_engine.spec.arrays import Bools
from semitones_engine.spec.errors import DataError

COUNTS_NAME = r"count|expr|matri[xc]|dge|umi|cell_by_gene|percell|[tc]pm|[fr]pkm"
OTHER_NAME = (
    r"meta|annot|coord|position|locs|umap|tsne|pca|cluster|label|barcodes|features|summary|metrics|"
    r"readme|filelist|sample_tag|\.json"
)
FEW_FEATURES = 30
FEATURE_HEADING = re.compile(r"(gene|feature|peak|symbol|ensembl|transcript|target|probe).*")
CELL_HEADING = re.compile(r"(cell|spot|barcode|entity)(s|id|index|name|barcode)?|fov")


def count_tables(upload: Upload) -> list[InputFile]:
    """The text files that hold counts, as far as their names and first lines show."""
    texts = [file for file in upload.files if file.content == "text"]
    if len(upload.files) == 1:
        return texts

    def called(pattern: str, files: list[InputFile]) -> list[InputFile]:
        return [file for file in files if re.search(pattern, PurePosixPath(file.name).name, re.I)]

    others = called(OTHER_NAME, texts)
    unclaimed = [file for file in texts if file not in others]
    if named := called(COUNTS_NAME, unclaimed):
        return named
    return [f for f in unclaimed or called(COUNTS_NAME, others) if _has_numbers(f, upload)]


def read_count_table(file: InputFile, upload: Upload) -> Source:
    budget, notices = upload.budget, upload.notices
    layout = read_layout(file, budget)
    spool = upload.stack.enter_context(tempfile.TemporaryFile(dir=budget.scratch))  # noqa: SIM115
    table = scan(file, layout, spool, budget)
    budget.hold(file.name, 8 * layout.n_values)
    labels = _labels(layout, table)
    headings = None if layout.headings is None else pa.array(layout.headings, pa.string())
    cells_as_rows = _cells_are_rows(file, labels, headings, upload)
    rows, columns = ("cell", "feature") if cells_as_rows else ("feature", "cell")
    notices.add("files_read", f"Read {file.name!r}, with {rows}s as rows.")
    for what, unnamed in ((rows, not labels), (columns, headings is None)):
        if unnamed:
            notices.add(
                f"no_{what}_names",
                f"The table does not name the {what}s, so they are {what}_1, {what}_2 and so on.",
            )
    labels = labels or {"": numbered(f"{rows}_", table.n_rows)}
    if headings is None:
        headings = numbered(f"{columns}_", layout.n_values)
    if not cells_as_rows:
        entries = (part.transposed() for part in table.entries)
        return Source(headings, {"X": SourceMatrix(_features(labels), entries)})

    if cosmx.is_export(labels):
        cells, kept, described = cosmx.read_cells(file, labels, upload)
    else:
        cells = labels.pop(find_column(labels, CELL_COLUMNS) or next(iter(labels)))
        kept = ~np.asarray(matches(cells, f"(?i)^({TOTALS})$"))
        described = typed_columns(labels, delimiter=layout.delimiter, decimal=layout.mark)
    if not kept.any():
        raise not_counts(file, "none of its rows is a cell")
    matrix = SourceMatrix(Features(headings), _only_rows(table.entries, kept))
    described = {name: column.filter(kept) for name, column in described.items()}
    return Source(cells.filter(kept), {"X": matrix}, described)


def _has_numbers(file: InputFile, upload: Upload) -> bool:
    try:
        return read_layout(file, upload.budget).n_values > 3
    except DataError:
        return False


def _labels(layout: Layout, table: Scan) -> dict[str, pa.Array]:
    """The columns that are no counts, without empty ones and without R's or pandas' row numbers."""
    names = unique(pa.array([*layout.before, *layout.after], pa.string())).to_pylist()
    labels = {n: c for n, c in zip(names, table.labels, strict=True) if share(c, ".")}
    first = next(iter(labels), "")
    if len(labels) > 1 and not plain(first).strip("x0123456789") and numbers_rows(labels[first]):
        rest = {name: column for name, column in labels.items() if name != first}
        if cosmx.is_export(rest) or any(share(column, "[A-Za-z]") for column in rest.values()):
            return rest
    return labels


def _cells_are_rows(
    file: InputFile, labels: dict[str, pa.Array], headings: pa.Array | None, upload: Upload
) -> bool:
    if upload.options.orientation != "auto":
        return upload.options.orientation == "cells_as_rows"

    if cosmx.is_export(labels):
        return True

    def cell_likeness(lists: list[pa.Array]) -> int:
        return any(map(look_like_cells, lists)) - any(map(look_like_features, lists))

    by_names = cell_likeness([*labels.values()][:2]) - cell_likeness([headings] if headings else [])
    corner = plain(next(iter(labels), ""))
    by_corner = bool(CELL_HEADING.fullmatch(corner)) - bool(FEATURE_HEADING.fullmatch(corner))
    # A corner may also describe the headings beside it, so the names come first.
    verdict = by_names or by_corner
    few = headings and len(headings) < (FEW_FEATURES if len(labels) > 1 else 4)
    if verdict > 0 and headings and few and not look_like_features(headings):
        raise DataError(
            "no_matrix",
            f"{file.name!r} looks like a table of cell annotations, with "
            f"{listing(headings.to_pylist(), 5)}. Send it with the counts, or add it to their "
            "dataset. If it does hold counts, set `orientation` to `cells_as_rows`.",
        )
    if verdict:
        return verdict > 0
    rows, columns = (
        listing(names[:3].to_pylist()) if names else "no names"
        for names in (next(iter(labels.values()), None), headings)
    )
    raise DataError(
        "unclear_orientation",
        f"The names in {file.name!r} do not show which are cells: its rows have {rows}, and its "
        f"columns {columns}. Set `orientation` to `features_as_rows` or `cells_as_rows`.",
    )


def _features(labels: dict[str, pa.Array]) -> Features:
    ids = next(
        (c for c in labels.values() if share(c, STABLE_ID) > 0.5), next(iter(labels.values()))
    )
    symbols = (
        column
        for name, column in labels.items()
        if column is not ids and (look_like_features(column) or plain(name) == "gene")
    )
    return Features(ids, {"name": next(symbols, ids)} | labels)


def _only_rows(entries: Iterator[Entries], kept: Bools) -> Iterator[Entries]:
    if kept.all():
        yield from entries
        return
    places = np.cumsum(kept, dtype=np.int32) - 1
    for rows, features, values, done in entries:
        wanted = kept[rows]
        yield Entries(places[rows[wanted]], features[wanted], values[wanted], done)
