"""Cell Ranger's HDF5 matrices: one group per genome before version 3, and one in all since."""

import numpy as np

from semitones_engine.readers.aggregation import add_samples, listed_samples
from semitones_engine.readers.array_file import ArrayFile, as_text, attribute
from semitones_engine.readers.features import unknown_genome
from semitones_engine.readers.hdf5.file import tenx_groups
from semitones_engine.readers.source import Features, Source, SourceMatrix, listing
from semitones_engine.readers.upload import Upload
from semitones_engine.spec.errors import DataError


def read_tenx_h5(file: ArrayFile, upload: Upload) -> Source:
    group = file.root[_choose_group(file, upload.options.genome)]
    if "features" in group:
        ids = group["features/id"]
        wanted = {name: f"features/{name}" for name in ("name", "feature_type", "genome")}
    else:
        ids, wanted = group["genes"], {"name": "gene_names"}
    arrays = {name: group[path] for name, path in wanted.items() if path in group}

    shape = (len(group["barcodes"]), len(ids))
    file.budget.check_shape(*shape)
    stated = tuple(file.numbers(group["shape"]).tolist())[::-1]
    if stated != shape or any(len(array) != len(ids) for array in arrays.values()):
        raise DataError(
            "label_mismatch",
            f"{file.name!r} has {shape[0]:,} barcodes and {shape[1]:,} feature ids, but its "
            f"matrix is {stated[:2]} or its feature columns differ in length. Write it again.",
        )
    columns = {name: file.column(array).cast("str") for name, array in arrays.items()}
    features = Features(file.column(ids).cast("str"), columns)
    matrix = SourceMatrix(features, file.compressed_entries(group, shape, by_cell=True))
    source = Source(file.column(group["barcodes"]).cast("str"), {"X": matrix})
    libraries = attribute(file.root, "library_ids")
    names = [] if libraries is None else [as_text(name) for name in np.ravel(libraries)]
    add_samples(source, listed_samples(upload) or names, upload.notices)
    return source


def _choose_group(file: ArrayFile, genome: str | None) -> str:
    groups = tenx_groups(file.root)
    if "matrix" in groups:
        return "matrix"
    if genome is None and len(groups) > 1:
        raise DataError(
            "several_genomes",
            f"{file.name!r} has a matrix for each genome. Set `genome` to one of "
            f"{listing(groups)}.",
        )
    if genome is not None and genome not in groups:
        raise unknown_genome(genome, groups)
    return genome or groups[0]
