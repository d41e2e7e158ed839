"""What samples are called, from their files' names, and how other names for them are matched."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

EXTENSIONS = re.compile(
    r"(\.(gz|bz2|xz|zst|tgz|tar|zip|mtx|h5|hdf5|h5ad|h5mu|loom|zarr|csv|tsv|txt|parquet))+$", re.I
)
STOCK_WORDS = (
    r"(sample_)?(filtered|raw)_(feature|gene|peak)s?_bc_matri(x|ces)|per_sample_outs|"
    r"cell_feature_matrix|cell_by_gene|exprMat_file|quants_mat|cells_x_genes|Solo\.out|"
    r"(un)?filtered|raw|matrix|mtx|outs|counts?|(?-i:h5)|rsec_molspercell|dge|umis?|expression"
)
"""What pipelines write after a sample's name."""
FORM_WORDS = (
    r"(un)?spliced|ambiguous|cells_x_genes\.(nascent|mature|total|cell|nucleus)|velocyto|sj|"
    r"gene(full(_ex[a-z0-9]+)?)?|uniqueandmult-[a-z]+|log_?norm|(log_?)?normali[sz]ed|"
    r"logcounts|scaled|imputed|[tc]pm|[fr]pkm"
)
"""What tells apart the matrices that are made of one sample's cells."""
STOCK_ENDING = re.compile(rf"((^|[\W_]+)({STOCK_WORDS}|{FORM_WORDS}))+$", re.I)


def words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.lower()))


def runs(sequence: tuple[str, ...]) -> set[tuple[str, ...]]:
    """Every stretch of consecutive words."""
    return {sequence[a:b] for b in range(len(sequence) + 1) for a in range(b)}


def telling_parts(path: str) -> tuple[str, ...]:
    """A path's folders and file name, without what every sample's would have."""
    kept: list[str] = []
    for part in PurePosixPath(path).parts:
        part = STOCK_ENDING.sub("", EXTENSIONS.sub("", part))
        # An archive often holds a folder of its own name.
        if words(part) and not (kept and _repeats(part, kept[-1])):
            kept.append(part)
    return tuple(kept)


def _repeats(part: str, earlier: str) -> bool:
    return not part.isdigit() and words(earlier)[-len(words(part)) :] == words(part)


def sample_names(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """A name for each sample's `telling_parts`: those that not all samples have."""
    common = set.intersection(*map(set, paths))
    short = ["_".join(part for part in path if part not in common) for path in paths]
    if all(short) and len(set(short)) == len(short):
        return short
    return ["_".join(path) or "sample" for path in paths]


class SampleNames:
    """Finds the sample that a sheet or a barcode's prefix means."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)
        self._by_words: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._by_run: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in self._exact:
            self._by_words[words(name)].append(name)
            for run in runs(words(name)[:12]):
                self._by_run[run].append(name)

    def find(self, written: str) -> str | None:
        """The sample of this name or file, or the only one with these words: `GSM1` of `GSM1_a`."""
        if written in self._exact:
            return written
        of_file = words("_".join(telling_parts(written[:300])[-1:]))
        found = self._by_words.get(words(written)) or self._by_words.get(of_file)
        # A bare number may count the samples in any order.
        if not found and not "".join(of_file).isdigit():
            found = self._by_run.get(of_file)
        return found[0] if found and len(found) == 1 else None
