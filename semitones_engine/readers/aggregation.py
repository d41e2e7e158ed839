"""The samples in the output of Cell Ranger's and Space Ranger's `aggr`."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.readers.names import find_column
from semitones_engine.readers.source import Notices, Source, listing
from semitones_engine.readers.text.grid import read_grid
from semitones_engine.readers.upload import Upload

SAMPLE = "sample"
SUFFIXED = r"^(?:[ACGT]{12,}|s_\d{3}um_\d+_\d+)-(?P<well>[1-9]\d{0,3})$"


def listed_samples(upload: Upload) -> list[str]:
    """The names in the list that `aggr` was given, if it was sent along."""
    lists = [file for file in upload.files if re.search(r"aggr(egation)?\.csv$", file.name)]
    if len(lists) != 1:
        return []
    grid = read_grid(lists[0], upload.budget)
    columns = dict(zip(grid.row(0), grid.from_row(1).columns, strict=True))
    key = find_column(columns, ("sampleid", "libraryid"))
    return [] if key is None else list(columns[key].to_pylist())


def add_samples(source: Source, names: Sequence[str], notices: Notices) -> None:
    """`aggr` ends each barcode in its sample's place, from 1, in the list of `names`."""
    found = pc.extract_regex(source.cells, SUFFIXED)
    if SAMPLE in source.columns or found.null_count:
        return
    wells = pc.struct_field(found, "well").cast(pa.int32())
    if len(wells.unique()) < 2:
        return
    last = pc.max(wells).as_py()
    if len(set(names)) < max(last, len(names)):
        names = [str(well) for well in range(1, last + 1)]
    samples = pa.DictionaryArray.from_arrays(pc.subtract(wells, 1), list(names))
    source.columns[SAMPLE] = samples
    notices.add(
        "samples_from_barcodes",
        f"The barcodes' suffixes tell samples apart, and make the column {SAMPLE!r}: "
        f"{listing(samples.unique().to_pylist())}.",
    )
