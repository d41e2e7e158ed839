"""Unique ids for cells and features, and the table that describes a matrix's features."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.source import Features, Notices, listing
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.summary import GENES, PEAKS

# Column names are compared in their plain form, and the first that a file has is taken.
ID_COLUMNS = ("id", "geneid", "geneids", "featureid", "ensembl", "ensemblid", "ensemblgeneid")
SYMBOL_COLUMNS = (
    *("featurename", "genesymbols", "genesymbol", "symbol", "symbols", "genename", "genenames"),
    *("geneshortname", "hgncsymbol", "mgisymbol", "externalgenename", "name"),
)
TYPE_COLUMNS = ("featuretypes", "featuretype", "type", "modality")
GENOME_COLUMNS = ("genome",)
FEATURE_COLUMNS = frozenset((*SYMBOL_COLUMNS, *TYPE_COLUMNS, *GENOME_COLUMNS, "index"))

TYPE_SYNONYMS = {"GEX": GENES, "RNA": GENES, "ATAC": PEAKS, "ADT": "Antibody Capture"}
ASSAY_TYPE = rf"^({GENES}|{PEAKS}|Custom|.* Capture|.* Expression|{'|'.join(TYPE_SYNONYMS)})$"
PEAK_NAME = r"^((?i:chr)[\w.]+[:_-]|[\w.]+:|(\d{1,2}|[XYZW])[_-])\d+[_-]\d+$"
GENOME_PREFIX = r"^(?P<genome>[A-Za-z][A-Za-z0-9.-]*)_+ENS[A-Z]*G\d"


def plain(name: str) -> str:
    """A column's name without case or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def find_column(columns: Iterable[str], wanted: Iterable[str]) -> str | None:
    by_plain = {plain(name): name for name in columns}
    return next((by_plain[name] for name in wanted if name in by_plain), None)


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern).fill_null(False)


def numbered(prefix: str, count: int) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(np.arange(1, count + 1)).cast("str"), "")


def unique(names: pa.Array) -> pa.Array:
    """Repeats get `-1`, `-2` and so on, passing over names that are taken."""
    if len(names.unique()) == len(names):
        return names
    result = names.to_pylist()
    taken = set(result)
    next_suffix: Counter[str] = Counter()
    for place, name in enumerate(result):
        if next_suffix[name] == 0:
            next_suffix[name] = 1
            continue
        while result[place] in taken:
            result[place] = f"{name}-{next_suffix[name]}"
            next_suffix[name] += 1
        taken.add(result[place])
    return pa.array(result, pa.string())


def unique_ids(names: pa.Array, what: str, notices: Notices) -> pa.Array:
    """Ids for the cells or features (`what`) that have these names."""
    blank = pc.equal(names, "").fill_null(True)
    if blank.true_count:
        names = pc.if_else(blank, "unnamed", names)
        notices.add(f"unnamed_{what}s", f"{blank.true_count:,} {what}s have no name.")
    ids = unique(names)
    if repeats := pc.not_equal(ids, names).true_count:
        notices.add(
            f"repeated_{what}s",
            f"{repeats:,} {what} ids repeat an earlier one. All are kept, with a suffix such as "
            f"`-1` in `{what}`; `{what}_name` has the names as written.",
        )
    return ids


def feature_table(features: Features, *, genome: str | None, notices: Notices) -> pa.Table:
    names = features.ids.fill_null("")
    if symbols := _column(features, SYMBOL_COLUMNS):
        names = pc.if_else(pc.not_equal(symbols, "").fill_null(False), symbols, names)
    types = _set_other_genomes_apart(_types(features), _genomes(features), genome, notices)
    ids = unique_ids(features.ids, "feature", notices)
    return pa.table({"feature": ids, "feature_name": names, "feature_type": types})


def holds_types(column: pa.Array) -> bool:
    """Whether these are assays; a column of the same name may hold biotypes (`protein_coding`)."""
    assays = matches(column, ASSAY_TYPE).true_count
    return bool(assays > len(column) / 2 or (assays and len(column.unique()) <= len(column) / 2))


def _column(features: Features, wanted: Iterable[str]) -> pa.Array | None:
    name = find_column(features.columns, wanted)
    return None if name is None else features.columns[name]


def _types(features: Features) -> pa.Array:
    if features.types is not None:
        return features.types
    inferred = pc.if_else(matches(features.ids, PEAK_NAME), PEAKS, GENES)
    for name in TYPE_COLUMNS:
        if (stated := _column(features, [name])) and holds_types(stated):
            for synonym, standard in TYPE_SYNONYMS.items():
                stated = pc.if_else(pc.equal(stated, synonym), standard, stated)
            return pc.if_else(matches(stated, "."), stated, inferred)
    return inferred


def _genomes(features: Features) -> pa.Array:
    """From a column, or from the prefix that Cell Ranger gives ids in a mixed reference."""
    stated = _column(features, GENOME_COLUMNS)
    if stated is None:
        stated = pc.struct_field(pc.extract_regex(features.ids, GENOME_PREFIX), "genome")
    return stated.fill_null("")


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
