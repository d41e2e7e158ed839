"""A Matrix Market file with its label files, as Cell Ranger and its peers lay them out."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.aggregation import add_samples, listed_samples
from semitones_engine.readers.files.choosing import companion
from semitones_engine.readers.files.compression import COMPRESSED
from semitones_engine.readers.files.input_file import InputFile
from semitones_engine.readers.mtx.entries import SPLICING_STATES, Header, read_entries, read_header
from semitones_engine.readers.mtx.labels import LabelFile, cell_labels, feature_labels, read_labels
from semitones_engine.readers.names import numbered
from semitones_engine.readers.source import (
    Entries,
    Features,
    Notices,
    Source,
    SourceMatrix,
    listing,
)
from semitones_engine.readers.upload import Upload
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.read_options import ReadOptions


def _role(*words: str) -> list[str]:
    """Patterns for text files whose name's last role word is one of `words`."""
    later = r"(?!.*(barcode|feature|genes|peaks|\.names))"
    return [rf"{word}(?![a-z]){later}([^.]*|.*\.(tsv|csv|txt|bed)){COMPRESSED}$" for word in words]


CELL_FILES = _role(
    *("barcodes?", "quants_mat_rows", "mtx_cols", "cell_?(name|id)s?", "colnames"),
    *("cell_metadata", "cells", "(?<![a-z])obs", "metadata"),
)
FEATURE_FILES = _role(
    *(
        "features?",
        "genes?",
        "peaks?",
        "quants_mat_cols",
        "mtx_rows",
        "genenames",
        "rownames",
        "(?<![a-z])var",
    )
)
SYMBOL_FILES = [rf"genes\.names\.txt{COMPRESSED}$"]
CELLS_AS_ROWS = re.compile(r"cells_x_|quants_mat|all_genes|\.genes\.txt|\.barcodes\.txt")
"""File names of kallisto, alevin-fry and Parse; Cell Ranger and STARsolo have features as rows."""


def read_mtx(matrix: InputFile, upload: Upload) -> Source:
    files, options, budget, notices = upload.files, upload.options, upload.budget, upload.notices
    header = read_header(matrix, budget)
    rivals = [file for file in files if file.content == "mtx" and file is not matrix]
    found = [
        companion(matrix, files, rivals, role) for role in (CELL_FILES, FEATURE_FILES, SYMBOL_FILES)
    ]
    cell_file, feature_file, symbol_file = (read_labels(f, budget) if f else None for f in found)
    feature_file = feature_file or symbol_file

    repeats = SPLICING_STATES if _is_usa(matrix, header, feature_file) else 1
    cells_as_rows = _orient(matrix, header, cell_file, feature_file, repeats, options, notices)
    n_cells, n_columns = _shape(header, cells_as_rows)
    budget.check_shape(n_cells, n_columns)
    if not (n_cells and n_columns):
        raise DataError("no_entries", f"{matrix.name!r} has no rows or no columns. Write it again.")

    cells, columns = (
        cell_labels(cell_file, n_cells) if cell_file else (numbered("cell_", n_cells), {})
    )
    features = _features(feature_file, symbol_file, n_columns // repeats)
    entries = read_entries(matrix, header, budget, cells_as_rows=cells_as_rows)
    if repeats > 1 or _has_usa_suffixes(features.ids):
        features = Features(features.ids[: n_columns // SPLICING_STATES])
        entries = _fold(entries, len(features.ids))
        notices.add(
            "splicing_summed",
            "alevin-fry's spliced, unspliced and ambiguous counts were summed for each gene.",
        )

    if header.n_values > 1:
        notices.add(
            "splicing_summed",
            "STARsolo's spliced, unspliced and ambiguous counts were summed for each gene.",
        )

    used = [matrix.name, *(file.name for file in found if file)]
    rows = "cells" if cells_as_rows else "features"
    notices.add("files_read", f"Read {listing(used)}, with {rows} as rows.")
    for what, file, usual in (
        ("cell", cell_file, "barcodes"),
        ("feature", feature_file, "features"),
    ):
        if file is None:
            notices.add(
                f"no_{what}_names",
                f"No file names the {what}s, so they are {what}_1, {what}_2 and so on. To name "
                f"them, send `{usual}.tsv` with the matrix.",
            )
    source = Source(cells, {"X": SourceMatrix(features, entries)}, columns)
    add_samples(source, listed_samples(upload), notices)
    return source


def _shape(header: Header, cells_as_rows: bool) -> tuple[int, int]:
    shape = (header.n_rows, header.n_columns)
    return shape if cells_as_rows else (shape[1], shape[0])


def _orient(
    matrix: InputFile,
    header: Header,
    cell_file: LabelFile | None,
    feature_file: LabelFile | None,
    repeats: int,
    options: ReadOptions,
    notices: Notices,
) -> bool:
    """Whether cells are the rows."""

    def fits(cells_as_rows: bool) -> bool:
        n_cells, n_features = _shape(header, cells_as_rows)
        return (cell_file is None or n_cells in cell_file.counts) and (
            feature_file is None or n_features / repeats in feature_file.counts
        )

    allowed = {"auto": [False, True], "features_as_rows": [False], "cells_as_rows": [True]}
    fitting = [way for way in allowed[options.orientation] if fits(way)]
    files = [file for file in (cell_file, feature_file) if file]
    if not fitting:
        counts = " and ".join(f"{file.name!r} has {file.counts[0]:,} labels" for file in files)
        remedy = (
            f"That does not fit `orientation` {options.orientation}; leave it out"
            if fits(True) or fits(False)
            else "Send the label files that were written with this matrix"
        )
        raise DataError(
            "label_mismatch",
            f"{matrix.name!r} has {header.n_rows:,} rows and {header.n_columns:,} columns, but "
            f"{counts}. {remedy}.",
        )
    if len(fitting) == 1:
        return fitting[0]
    by_convention = any(CELLS_AS_ROWS.search(PurePosixPath(file.name).name) for file in files)
    notices.add(
        "orientation_assumed",
        f"{'The label counts fit either way' if files else 'There are no label files'}, so "
        f"{'cells' if by_convention else 'features'} were taken as rows, as is usual for such "
        "files. If that is wrong, set `orientation` to "
        f"`{'features' if by_convention else 'cells'}_as_rows`.",
    )
    return by_convention


def _features(file: LabelFile | None, symbol_file: LabelFile | None, count: int) -> Features:
    if file is None:
        return Features(numbered("feature_", count))
    features = feature_labels(file, count)
    if symbol_file is None:
        return features
    if count not in symbol_file.counts:
        raise DataError(
            "label_mismatch",
            f"{symbol_file.name!r} has {symbol_file.counts[0]:,} names for {count:,} features. "
            "Send the file that was written with this matrix, or leave it out.",
        )
    return Features(features.ids, {"name": feature_labels(symbol_file, count).ids})


def _is_usa(matrix: InputFile, header: Header, feature_file: LabelFile | None) -> bool:
    """alevin-fry's USA mode has three columns for each gene; early releases name each gene once."""
    return (
        feature_file is not None
        and "quants_mat" in matrix.name
        and header.n_columns == SPLICING_STATES * feature_file.counts[0]
    )


def _has_usa_suffixes(ids: pa.Array) -> bool:
    n_genes, rest = divmod(len(ids), SPLICING_STATES)
    suffixed = [pc.binary_join_element_wise(ids[:n_genes], state, "-") for state in "UA"]
    return not rest and bool(ids[n_genes:].equals(pa.concat_arrays(suffixed)))


def _fold(entries: Iterator[Entries], n_genes: int) -> Iterator[Entries]:
    return (part._replace(features=part.features % n_genes) for part in entries)
