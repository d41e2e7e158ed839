import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from semitones_engine.readers import (
    array_entries,
    from_anndata,
    ingest,
)
from semitones_engine.readers.files.input_file import Stream
from semitones_engine.readers.inspection import survey
from semitones_engine.readers.storing import transposition
from semitones_engine.spec.read_options import ReadLimits, ReadOptions
from tests.engine.readers import writers
from tests.engine.readers.writers import annotated, dense, h5ad

FORMS = {
    "dense": lambda s: h5ad(annotated(s, s.counts.astype(np.float32))),
    "CSR": lambda s: h5ad(annotated(s)),
    "CSC": lambda s: h5ad(annotated(s, sparse.csc_matrix(s.counts))),
    "10x h5": writers.tenx_h5,
    "mtx": lambda s: writers.mtx(s.counts.T),
}


def work_in_steps(patch, step, run, gather):
    patch.setattr(array_entries, "STEP", step)
    patch.setattr(transposition, "RUN", run)
    patch.setattr(transposition, "GATHER", gather)
    patch.setattr(transposition, "HELD_BYTES", 200)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 12)),
    sizes=st.tuples(*[st.integers(1, 30)] * 3),
    form=st.sampled_from(["dense", "CSR", "CSC", "mtx"]),
    seed=st.integers(0, 1000),
)
def test_any_order_and_any_step_give_the_summed_matrix(shape, sizes, form, seed):
    rng = np.random.default_rng(seed)
    places = [rng.integers(size, size=40) for size in shape]
    entries = sparse.coo_matrix((np.append(rng.integers(-2, 3, 39), 100), places), shape)
    with pytest.MonkeyPatch.context() as patch:
        work_in_steps(patch, *sizes)
        if form == "mtx":
            dataset = writers.load(writers.mtx(entries), orientation="cells_as_rows")
        else:
            array = entries.toarray() if form == "dense" else entries.asformat(form.lower())
            dataset = from_anndata(annotated(writers.made_up(*shape), array))
    np.testing.assert_array_equal(dense(dataset), entries.toarray())


@pytest.mark.parametrize("form", FORMS)
def test_memory_does_not_grow_with_the_entries(form, monkeypatch, tmp_path):
    work_in_steps(monkeypatch, 1 << 12, 1 << 13, 1 << 13)
    monkeypatch.setattr(survey, "STEP", 1 << 12)
    monkeypatch.setattr(Stream, "blocks", small_blocks)
    sample = writers.made_up(1000, 500)
    path = tmp_path / "upload"
    path.write_bytes(FORMS[form](sample))
    settings = {"options": ReadOptions(), "limits": ReadLimits()}
    ingest({"upload": path}, tmp_path / "warm", **settings)

    tracemalloc.start()
    try:
        summary = ingest({"upload": path}, tmp_path / "measured", **settings)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert summary.matrices[0].n_entries == np.count_nonzero(sample.counts)
    assert peak < 4 * summary.matrices[0].n_entries  # Its values alone would take that.


def small_blocks(stream, size=1 << 62):
    stop = stream.tell() + size
    while data := stream.read(min(1 << 13, stop - stream.tell())):
        yield data
