"""Unique ids for cells and features, and the names under which files keep their columns."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.source import Notices

# Column names are compared in their plain form, and the first that a file has is taken.
ID_COLUMNS = (
    *("id", "geneid", "geneids", "featureid", "ensembl", "ensemblid", "ensemblgeneid"),
    *("accession", "stableid"),
)
SYMBOL_COLUMNS = (
    *("featurename", "genesymbols", "genesymbol", "symbol", "symbols", "genename", "genenames"),
    *("geneshortname", "hgncsymbol", "mgisymbol", "externalgenename", "name"),
)
TYPE_COLUMNS = ("featuretypes", "featuretype", "type", "modality")
GENOME_COLUMNS = ("genome",)
FEATURE_COLUMNS = frozenset((*ID_COLUMNS, *SYMBOL_COLUMNS, *TYPE_COLUMNS, *GENOME_COLUMNS, "index"))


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
