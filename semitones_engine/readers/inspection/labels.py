"""What a list of names looks like: cells, features, peaks, controls, or a spreadsheet's dates."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.names import matches
from semitones_engine.spec.summary import CONTROLS, SPIKE_INS, SUMMARY_ROWS

BARCODE = r"[ACGT]{8}"
CELL_NAME = rf"{BARCODE}|^(?i:cell|spot|sample|bin|GSM|[SED]RR)[ _.-]?\d|^[a-p]{{8}}-\d+$"
STABLE_ID = r"ENS[A-Z]*[GT]\d{6}|^(FBgn|WBGene|AT[1-5CM]G)\d"
GENE_ID = rf"{STABLE_ID}|^(LOC|(?i:gene|feature)[ _.-]?)\d"
COMMON_SYMBOL = (
    r"(?i)^(M?RP[LS]\d+[AXYL]?|MT-\w+|ACTB|GAPDH|MALAT1|CD\d+[A-Z]?|SLC\d+A\d+|Z(NF|FP)\d+|"
    r"COL\d+A\d|(KRT|SOX|CCL|CXC[LR]|TMEM|GATA|PAX|WNT|CDH|FGF|IL)\d+[A-Z]?|FOX[A-Z]\d|HLA-\w+|"
    r"NDUF\w+|EIF\d\w*|ATP\d\w+|[A-Z]{3,4}-\d{1,2})$"
)
"""Families that nearly every list of genes has some of; the last is the worm's way to name."""
PEAK = r"^((?i:chr)[\w.]+[:_-]|[\w.]+:|(\d{1,2}|[XYZW])[_-])\d+[_-]\d+$"
INTERVAL = r"^.+[:_.-](?P<start>\d{1,12})[_.-](?P<end>\d{1,12})$"
PEAK_WIDTHS = (20, 5_000_000)

TOTALS = r"(grand[ _])?totals?([ _.-]?(counts?|umis?|reads))?|sum|n_?(counts?|umis?|genes)"
NOT_GENES = {
    # HTSeq's (also as R and Seurat respell them), STAR's, featureCounts', and people's own.
    SUMMARY_ROWS: r"(?i)^((X?[_.-]{2}|N[_-])?(no[_.-]?feature|ambiguous|too[_.-]low[_.-]aQual|"
    r"not[_.-]aligned|alignment[_.-]not[_.-]unique|unmapped|multimapping)|__[a-z_]+|"
    rf"Unassigned[_-][a-z_-]+|n(Count|Feature)[_-]\w+|{TOTALS})$",
    # CosMx's, GeoMx's, MERSCOPE's and Xenium's.
    CONTROLS: r"(?i)^((NegPrb|Negative|SystemControl|FalseCode|Blank)[ _.-]?\d+|"
    r"(NegProbe|NegControl|(Unassigned|Deprecated)Codeword|Intergenic[_-]Region).*)$",
    SPIKE_INS: r"^g?(ERCC[_.-]\d{5}|SIRV\d+)",
}
_MONTH = "(?i:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Mrz|Mär|Okt|Dez)"
DATE = (
    rf"^(X?\d{{1,2}}[-./ ] ?{_MONTH}([-./ ]\d{{2,4}})?|{_MONTH}[- ]\d\d|"
    r"\d{4}-\d\d-\d\d( 00:00:00)?|\d{1,2}[/.]\d{1,2}[/.]\d{2,4})$"
)
DATE_AS_NUMBER = r"^[34]\d{4}$"


def share(names: pa.Array, pattern: str) -> float:
    return float(matches(names, pattern).true_count / max(1, len(names)))


def look_like_cells(names: pa.Array) -> bool:
    return share(names, CELL_NAME) > 0.5


def look_like_features(names: pa.Array) -> bool:
    if share(names, GENE_ID) > 0.5 or are_peaks(names).true_count > len(names) / 2:
        return True
    known = matches(names, f"{COMMON_SYMBOL}|{NOT_GENES[CONTROLS]}").true_count
    # Cells may all be named like one family, as `PBMC-1` is.
    stems = pc.utf8_slice_codeunits(names, 0, 2).unique()
    return bool(known >= max(1, len(names) / 200) and len(stems) >= min(len(names) / 2, 10))


def are_peaks(names: pa.Array) -> pa.Array:
    """A contig may be called anything, so other names count only if they are intervals together."""
    usual = matches(names, PEAK)
    others = pc.and_not(matches(names, INTERVAL), usual)
    if others.true_count < min(20, len(names) / 2):
        return usual
    bounds = pc.extract_regex(names, INTERVAL)
    start, end = (pc.struct_field(bounds, side).cast(pa.int64()) for side in ("start", "end"))
    widths = pc.subtract(end, start).fill_null(0).to_numpy()
    fitting = (PEAK_WIDTHS[0] <= widths) & (widths <= PEAK_WIDTHS[1]) & np.asarray(others)
    return pc.or_(usual, fitting) if fitting.sum() >= 0.9 * others.true_count else usual


def dates_among(names: pa.Array) -> list[str]:
    """Symbols such as MARCH1 and SEPT2, after a spreadsheet has had them."""
    pattern = DATE if share(names, r"^\d+$") > 0.05 else f"{DATE}|{DATE_AS_NUMBER}"
    return list(names.filter(matches(names, pattern)).to_pylist())
