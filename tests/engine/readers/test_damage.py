"""A damaged file gives a sound dataset or a coded error, and nothing else."""

import gzip
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semitones_engine.spec.errors import SemitonesError
from tests.engine.readers import writers
from tests.engine.readers.writers import annotated, cell_ranger, dense, h5ad, load

SAMPLE = writers.made_up()
POSITIONS = pd.DataFrame(
    {"barcode": SAMPLE.cells, "in_tissue": 1, "array_row": 2, "array_col": 3}
    | {"pxl_row_in_fullres": np.arange(12.0), "pxl_col_in_fullres": 7}
)


def valid_uploads():
    loose = cell_ranger(SAMPLE)
    parquet = io.BytesIO()
    POSITIONS.to_parquet(parquet)
    rich = {"obs": {"type": pd.Categorical(list("ab") * 6)}, "obsm": {"X_umap": np.ones((12, 2))}}
    return {
        "loose": loose | {"tissue_positions.csv": POSITIONS.to_csv(index=False).encode()},
        "parquet": loose | {"tissue_positions.parquet": parquet.getvalue()},
        "gzipped": writers.gzipped(loose),
        "tar": {"upload": writers.tar(loose)},
        "tar.gz": {"upload": gzip.compress(writers.tar(loose), mtime=0)},
        "zip": {"upload": writers.zipped(loose)},
        "10x h5": {"upload": writers.tenx_h5(SAMPLE)},
        "h5ad": {"upload": h5ad(annotated(SAMPLE, **rich))},
        "dense h5ad": {"upload": h5ad(annotated(SAMPLE, SAMPLE.counts), compression="gzip")},
    }


UPLOADS = valid_uploads()


def cut(data, rng):
    return data[: rng.integers(len(data))]


def flipped(data, rng):
    """Padding is most of a small tar or HDF5 file, so bytes that are in use are aimed at."""
    array = np.frombuffer(data, np.uint8).copy()
    places = rng.choice(np.flatnonzero(array), rng.integers(1, 4)) + rng.integers(2)
    array[places % len(array)] ^= np.uint8(1 << rng.integers(8))
    return array.tobytes()


def miscounted(data, rng):
    numbers = list(re.finditer(rb"\d+", data)) or [re.match(rb"", data)]
    number = numbers[min(rng.geometric(0.2), len(numbers)) - 1]
    wrong = rng.choice(["0", "1", "-1", "13", "99999", "4294967296", "1e99", "9" * 40])
    return data[: number.start()] + wrong.encode() + data[number.end() :]


def damaged(form, damage, seed):
    rng = np.random.default_rng(seed)
    files = UPLOADS[form]
    name = list(files)[rng.integers(len(files))]
    return files | {name: damage(files[name], rng)}


@pytest.mark.parametrize("form", UPLOADS)
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(damage=st.sampled_from([cut, flipped, miscounted]), seed=st.integers(0, 2**32))
def test_damage_gives_a_sound_dataset_or_a_coded_error(form, damage, seed):
    try:
        dataset = load(damaged(form, damage, seed))
    except SemitonesError as error:
        assert re.fullmatch(r"[a-z0-9_]+", error.code)  # noqa: PT017
    else:
        for name in dataset.matrices:
            dense(dataset, name)
        dataset.cells.validate(full=True)


@pytest.mark.parametrize("form", ["gzipped", "tar.gz", "zip"])
@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(damage=st.sampled_from([cut, flipped]), seed=st.integers(0, 2**32))
def test_damage_under_a_checksum_never_changes_the_values(form, damage, seed):
    try:
        dataset = load(damaged(form, damage, seed))
    except SemitonesError:
        return
    np.testing.assert_array_equal(dense(dataset), SAMPLE.counts)
