"""The table that describes a matrix's features: their ids, symbols and types."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.inspection import labels
from semitones_engine.readers.names import (
    GENOME_COLUMNS,
    ID_COLUMNS,
    SYMBOL_COLUMNS,
    TYPE_COLUMNS,
    find_column,
    matches,
    unique_ids,
)
from semitones_engine.readers.source import Features, Notices, listing
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.summary import ANTIBODIES, GENES, PEAKS, SUMMARY_ROWS

TYPE_SPELLINGS = {
    GENES: r"gene\W*_?expression|GEX|RNA",
    PEAKS: r"peaks|ATAC",
    ANTIBODIES: r"antibody\W*_?capture|ADT",
}
ASSAYS = (GENES, PEAKS, "Custom", ".* Capture", ".* Expression", *labels.NOT_GENES)
GENOME_PREFIX = r"^(?P<genome>[A-Za-z][A-Za-z0-9.-]*)_+ENS[A-Z]*G\d"
MAX_GENOMES = 10
DIGITS = r"^\d+$"


def feature_table(features: Features, *, genome: str | None, notices: Notices) -> pa.Table:
    names = feature_names(features)
    types = _set_other_genomes_apart(feature_types(features), _genomes(features), genome, notices)
    ids = unique_ids(features.ids, "feature", notices)
    table = {"feature": ids, "feature_name": names, "feature_type": types}
    if (stable := _column(features, ID_COLUMNS)) and not stable.equals(features.ids):
        table["stable_id"] = stable.fill_null("")
    return pa.table(table)


def feature_names(features: Features) -> pa.Array:
    names, symbols = features.ids.fill_null(""), _column(features, SYMBOL_COLUMNS)
    if are_numbers(names) and (symbols is None or are_numbers(symbols)):
        named = (c for c in features.columns.values() if labels.look_like_features(c))
        symbols = min(named, key=lambda column: labels.share(column, labels.GENE_ID), default=None)
    if symbols is None:
        return names
    return pc.if_else(pc.not_equal(symbols, "").fill_null(False), symbols, names)


def feature_types(features: Features) -> pa.Array:
    if features.types is not None:
        return features.types
    types = pc.if_else(labels.are_peaks(features.ids), PEAKS, GENES)
    for name in TYPE_COLUMNS:
        if (stated := _column(features, [name])) and holds_types(stated):
            stated = _standard(stated)
            types = pc.if_else(matches(stated, "."), stated, types)
            break
    names = feature_names(features)
    for own_type, pattern in labels.NOT_GENES.items():
        named = pc.or_(matches(features.ids, pattern), matches(names, pattern))
        types = pc.if_else(pc.and_(named, pc.equal(types, GENES)), own_type, types)
    return types


def tell_of_features(matrix: str, features: pa.Table, notices: Notices) -> None:
    names, types = (features[name].combine_chunks() for name in ("feature_name", "feature_type"))
    for own_type in labels.NOT_GENES:
        if found := names.filter(pc.equal(types, own_type)).to_pylist():
            what = "a counting tool's sums" if own_type == SUMMARY_ROWS else "controls"
            notices.add(
                "not_genes",
                f"{listing(found, 5)} are {what}, not genes. They have the feature type "
                f"{own_type!r}, and are left out of the genes' scores and totals.",
            )
    if dates := labels.dates_among(names):
        notices.add(
            "dates_as_symbols",
            f"The features {listing(dates, 5)} look like symbols such as MARCH1 or SEPT2 that a "
            "spreadsheet turned into dates. They are scored under these names.",
        )
    if are_numbers(names):
        notices.add(
            "numbers_as_names",
            f"The features of {matrix!r} have only numbers for names, so its markers will too. If "
            "those are row numbers, save the data again with the symbols.",
        )
    elif labels.share(names, labels.BARCODE) > 0.5:
        notices.add(
            "barcodes_as_features",
            f"The features of {matrix!r} are named like cell barcodes: "
            f"{listing(names[:2].to_pylist())}. If they are cells, set `orientation` the other "
            "way (`features_as_rows` for an h5ad), or swap a Matrix Market file's label files.",
        )
    counted = names.filter(pc.equal(types, GENES)).value_counts()
    if shared := counted.field("values").filter(pc.greater(counted.field("counts"), 1)):
        notices.add(
            "repeated_symbols",
            f"More than one gene has the symbol {listing(shared.to_pylist(), 5)}. Each is scored; "
            "to look up a particular one, give its id in `feature`.",
        )


def are_numbers(names: pa.Array) -> bool:
    return labels.share(names, DIGITS) == 1


def holds_types(column: pa.Array) -> bool:
    """Whether these are assays; a column of the same name may hold biotypes (`protein_coding`)."""
    assays = matches(_standard(column), f"^({'|'.join(ASSAYS)})$").true_count
    return bool(assays > len(column) / 2 or (assays and len(column.unique()) <= len(column) / 2))


def _standard(types: pa.Array) -> pa.Array:
    for standard, spellings in TYPE_SPELLINGS.items():
        types = pc.if_else(matches(types, f"(?i)^({spellings})$"), standard, types)
    return types


def _column(features: Features, wanted: Iterable[str]) -> pa.Array | None:
    name = find_column(features.columns, wanted)
    return None if name is None else features.columns[name]


def _genomes(features: Features) -> pa.Array:
    """From a column, or from the prefix that Cell Ranger gives ids in a mixed reference."""
    if (stated := _column(features, GENOME_COLUMNS)) is not None:
        return stated.fill_null("")
    prefixes = pc.struct_field(pc.extract_regex(features.ids, GENOME_PREFIX), "genome")
    # In `TXNIP_ENSG00000117289` the prefix is a symbol, and each gene has its own.
    shared = pc.count_distinct(prefixes).as_py() <= min(MAX_GENOMES, len(prefixes) / 2)
    return prefixes.fill_null("") if shared else pa.repeat("", len(prefixes))


def _set_other_genomes_apart(
    types: pa.Array, genomes: pa.Array, chosen: str | None, notices: Notices
) -> pa.Array:
    """A job scores one type, so genes of the other genomes get types of their own."""
    placed = pc.and_(pc.equal(types, GENES), pc.not_equal(genomes, ""))
    present = genomes.filter(placed).unique().to_pylist()
    if chosen is None or not present:
        if len(present) > 1:
            notices.add(
                "several_genomes",
                f"The genes are from several genomes ({listing(present)}) and are analysed "
                "together. To analyse one, read the files with `genome`.",
            )
        return types
    if chosen not in present:
        raise unknown_genome(chosen, present)
    other = pc.and_(placed, pc.not_equal(genomes, chosen))
    return pc.if_else(other, pc.binary_join_element_wise(types, " (", genomes, ")", ""), types)


def unknown_genome(chosen: str, present: list[str]) -> OptionError:
    return OptionError(
        "unknown_genome", f"There is no genome {chosen!r}. Set `genome` to: {listing(present)}."
    )
