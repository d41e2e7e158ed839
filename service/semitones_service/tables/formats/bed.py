"""BED6 of peaks, each once. A peak's line is the same in every table, as GREAT needs."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.summary import PEAKS
from semitones_service.tables.formats.delimited import as_field, as_lines
from semitones_service.tables.formats.export import Export, PeakOptions, scored

# The contig is greedy, so it keeps its own underscores and dashes.
_PEAK = r"^(?P<contig>\w[\w.*|:-]*)[:_-](?P<start>\d{1,15})[_-](?P<end>\d{1,15})$"
_CHROMOSOME = r"^(chr)?([0-9]+[ABLR]?|[IVX]+|[YZW])$"


def encode(export: Export) -> Iterator[bytes]:
    export.require("bed", "feature", "feature_name")
    seen = pa.array([], pa.string())
    # Held back until all have proved to be peaks. They are no more than the features.
    chunks = []
    for batch in map(scored, export.batches):
        if "feature_type" in batch.column_names and _holds_peaks(export.source.table):
            batch = batch.filter(pc.equal(batch["feature_type"], PEAKS))
        ids, names = (
            batch[name].cast(pa.string()).combine_chunks() for name in ("feature", "feature_name")
        )
        new = ids.filter(pc.invert(pc.is_in(ids, value_set=seen))).unique()
        if len(new):
            named = names.take(pc.index_in(new, value_set=ids))
            chunks.append(_lines(new, named, export.peaks))
            seen = pa.concat_arrays([seen, new])
    yield from chunks


def _holds_peaks(features: pa.Table) -> bool:
    """A multiome dataset lists its genes beside them."""
    return PEAKS in features["feature_type"].unique().to_pylist()


def _lines(ids: pa.Array, names: pa.Array, options: PeakOptions) -> bytes:
    # Names go first: the id of a repeated peak ends in `-1`, which would pass for its end.
    parts = pc.coalesce(pc.extract_regex(names, _PEAK), pc.extract_regex(ids, _PEAK))
    start, end = (pc.struct_field(parts, name).cast(pa.int64()) for name in ("start", "end"))
    start = pc.subtract(start, options.base)
    if len(from_zero := ids.filter(pc.less(start, 0))):
        raise OptionError(
            "invalid_option",
            f"{from_zero[0].as_py()[:100]!r} starts at 0, so the names are not 1-based. Leave "
            "`peak_base` out.",
        )
    faulty = ids.filter(pc.greater_equal(start, end).fill_null(True))
    if len(faulty):
        raise OptionError(
            "not_peaks",
            "BED needs features named as intervals, such as chr1:100-200, chr1_100_200 or "
            f"chr1-100-200, and {faulty[0].as_py()[:100]!r} is not one. For genes, use `gmt`.",
        )
    contig = pc.struct_field(parts, "contig")
    interval = (contig, start.cast(pa.string()), end.cast(pa.string()))
    name = pc.replace_substring(as_field(ids), " ", "_")
    lines = pc.binary_join_element_wise(*interval, name, "0", ".", "\t")
    if options.chromosomes_only:
        lines = lines.filter(pc.match_substring_regex(contig, _CHROMOSOME, ignore_case=True))
    return as_lines(lines) if len(lines) else b""
