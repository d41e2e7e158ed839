"""Matches a table with a row per sample to the cell column that names the samples."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.cell_tables.cell_keys import (
    MAX_SAMPLES,
    Cells,
    Match,
    ambiguous_key,
    disagree,
    key_columns,
    rank_of_heading,
    repeats_in,
    samples_meant,
)
from semitones_engine.readers.cell_tables.table import Table
from semitones_engine.readers.names import matches, plain
from semitones_engine.readers.samples.cells import SAMPLE
from semitones_engine.readers.samples.naming import SampleNames

SAMPLE_HEADING = re.compile(r"(sample|library|origident|gsm|run)s?(id|name|number)?")


def match_samples(
    table: Table, cells: Cells, given: str | None, *, insist: bool = False
) -> Match | None:
    """The match by sample, or by another column that groups the cells, if there is any.

    `insist` takes a match that could be chance.
    """
    if len(table) > MAX_SAMPLES:
        return None
    columns = key_columns(table, given)
    found: list[tuple[tuple[bool, bool, int, int], Match]] = []
    for by, column in cells.columns.items():
        if rank_of_heading(by) == 2 or not _groups_cells(column):  # Barcodes repeat by chance.
            continue
        encoded = column.cast("str").dictionary_encode()
        levels = encoded.dictionary
        is_sample = bool(SAMPLE_HEADING.fullmatch(plain(by)))
        names = SampleNames(levels.to_pylist()) if is_sample else None
        for name, keys in columns.items():
            alike = 2 if plain(name) == plain(by) else 0
            alike = alike or int(is_sample and bool(SAMPLE_HEADING.fullmatch(plain(name))))
            # Numbers and flags match by chance, unless the headings agree.
            if not (alike or insist or matches(keys, r"^(?i:[\d.,+-]*|true|false)$").false_count):
                continue
            meant = samples_meant(keys, names) if names else keys
            rows = pc.index_in(levels, meant)
            if meant is None or rows.null_count == len(rows):
                continue
            repeated = repeats_in(meant.filter(pc.is_in(meant, levels)))
            n_rows = len(rows) - rows.null_count
            if alike or insist or (not repeated and n_rows >= min(len(table), len(levels)) / 2):
                match = Match(name, rows.take(encoded.indices), by, repeated=repeated)
                found.append(((not repeated, by == SAMPLE, match.n_cells, alike), match))
    if not found:
        return None
    merit, best = max(found, key=lambda item: item[0])
    rivals = [match.key for own, match in found if own == merit and disagree(match, best)]
    if rivals := [key for key in rivals if key != best.key and not best.repeated]:
        raise ambiguous_key(table, [best.key, *rivals], "samples")
    return best


def _groups_cells(column: pa.Array) -> bool:
    kind = column.type
    if pa.types.is_nested(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return False
    return len(column.unique()) <= min(MAX_SAMPLES, len(column) / 2)
