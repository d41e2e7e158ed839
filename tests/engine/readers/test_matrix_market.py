import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semitones_engine.readers.files.input_file import Stream
from tests.engine.readers import writers
from tests.engine.readers.writers import dense, feature_column, load, notices, refusal

REAL = "%%MatrixMarket matrix coordinate real general\n"


def read(text, **options):
    return dense(load(text.encode(), orientation="cells_as_rows", **options)).tolist()


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    numbers=st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=30),
    form=st.sampled_from(["{!r}", "{:.3f}", "{:+.17E}", "{:g}", "{:.0f}"]),
    gap=st.sampled_from([" ", "\t", "   "]),
    end=st.sampled_from(["\n", "\r\n", "\r", " \n\n", "\n% note\n"]),
)
def test_numbers_are_read_as_python_reads_them(numbers, form, gap, end):
    written = [form.format(number) for number in [1.0, *numbers]]
    body = "".join(f"1{gap}{place}{gap}{text}{end}" for place, text in enumerate(written, 1))
    (found,) = read(f"{REAL}1 {len(written)} {len(written)}{end}{body}")
    np.testing.assert_allclose(found, np.float32([float(text) for text in written]), rtol=2e-7)


@pytest.mark.parametrize("block", [17, 64, 1000])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_lines_may_straddle_blocks(monkeypatch, block, end):
    counts = writers.made_up(30, 20).counts
    blocks = Stream.blocks
    monkeypatch.setattr(
        Stream,
        "blocks",
        lambda *arguments: (
            data[start : start + block]
            for data in blocks(*arguments)
            for start in range(0, len(data), block)
        ),
    )
    np.testing.assert_array_equal(dense(load(writers.mtx(counts.T).replace(b"\n", end))), counts)


def test_special_values_and_indices_as_r_writes_them():
    found = read(REAL + "1 10 5\n1 1e+01 .5\n1 1 NA\n1 2 nan\n1 3 -Inf\n1 4 1e400\n")
    np.testing.assert_array_equal(found, [[np.nan, np.nan, -np.inf, np.inf, 0, 0, 0, 0, 0, 0.5]])


def test_pattern_and_symmetric_matrices():
    assert read(REAL.replace("real", "pattern") + "2 2 3\n1 2\n2 1\n2 1\n") == [[0, 1], [2, 0]]
    assert read(REAL.replace("general", "symmetric") + "2 2 2\n1 1 5\n2 1 3\n") == [[5, 3], [3, 0]]


def test_a_bare_matrix_has_features_as_rows_and_says_so():
    dataset = load(f"{REAL}3 2 1\n3 1 4\n".encode())
    assert dataset.cells["cell"].to_pylist() == ["cell_1", "cell_2"]
    assert feature_column(dataset, "feature") == ["feature_1", "feature_2", "feature_3"]
    assert "`orientation`" in notices(dataset)["orientation_assumed"]
    assert {"no_cell_names", "no_feature_names"} <= set(notices(dataset))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("2 2 3\n1 1 1\n2 2 1\n", "declares 3 entries and has 2"),
        ("2 2 1\n1 1 1\n2 2 1\n", "declares 1 entries and has more"),
        ("2 2 2\n1 1 1\n3 1 1\n", "line 4 is '3 1 1', outside the declared 2 x 2"),
        ("2 2 1\n0 1 1\n", "indices start at 1"),
        ("2 2 1\n18446744073709551617 1 1\n", "outside the declared"),
        ("2 2 2\n1 1 1\r\n2 2", "line 4 is '2 2', and should be `row column value`"),
        ("2 2 1\n1 1 1,5\n", "line 3 is '1 1 1,5'"),
        ("2 2 1\n1.5 1 1\n", "line 3"),
        ("2 2 1\n1 1 1e\n", "line 3"),
        ("2 2 1\n1 1 1 1\n", "line 3"),
        ("2 2 1\n1 1 1\0\n", "line 3"),
        ("2 2\n1 1 1\n", "size"),
        ("", "size"),
        ("2 2 1\n1 1 0\n", "no entries"),
    ],
)
def test_faults_are_told_with_their_place(body, message):
    assert message in refusal((REAL + body).encode()).detail
