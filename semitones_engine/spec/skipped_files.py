"""Files that lie beside a matrix and are never read. The client and the page do not send them."""

import re

CLUTTER = r"(^|/)(__MACOSX/|\._|\.DS_Store$|Thumbs\.db$|\.ipynb_checkpoints/)"
BULK = (
    r"(\.(png|jpe?g|tiff?|btf|pdf|bam|bai|cram|cloupe|f(ast)?q|bus|tbi)|fragments\.tsv|"
    r"molecule_info\.h5|metrics_summary\.csv|(web|analysis)_summary\.html)(\.gz)?$"
)
IMAGING_BY_PRODUCTS = (
    r"((^|[/_])transcripts\.(csv|parquet)|_tx_file\.csv|[_-]polygons\.csv|"
    r"(cell|nucleus)_boundaries(\.csv|\.parquet|/.*)|fov_positions_file\.csv|\.vzg2?|\.xenium|"
    r"(^|/)(cells|transcripts|analysis|cell_feature_matrix)\.zarr\.zip)(\.gz)?$"
)
SKIPPED_FILES = "|".join((CLUTTER, BULK, IMAGING_BY_PRODUCTS))
"""Searched for in a file's path, whatever its case. JavaScript reads the pattern alike."""


def is_wanted(path: str) -> bool:
    return not re.search(SKIPPED_FILES, path, re.IGNORECASE)
