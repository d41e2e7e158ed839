"""Numbers that are not what they seem give the clean file's markers, or a refusal that says why."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree

from semitones_engine import find_markers
from semitones_engine.readers import from_anndata
from semitones_engine.readers.inspection.survey import survey
from semitones_engine.spec.errors import DataError
from semitones_engine.spec.matrices import default_matrix
from semitones_engine.spec.read_options import ReadOptions
from tests.engine.readers import writers
from tests.engine.readers.tissue import CLEAN, LOGGED, dataset, markers, twin, with_cells
from tests.engine.readers.writers import annotated, dense, load, notices

RNG = np.random.default_rng(1)
SCALED = (LOGGED - LOGGED.mean(axis=0)) / (LOGGED.std(axis=0) + 1e-9)
SMOOTHED = LOGGED[KDTree(LOGGED[:, :60]).query(LOGGED[:, :60], 15)[1]].mean(axis=1)
PART = RNG.binomial(CLEAN.counts, 0.2)
ESTIMATED = CLEAN.counts * RNG.gamma(25, 1 / 25, CLEAN.counts.shape)
BY_LENGTH = ESTIMATED / RNG.uniform(0.3, 8, CLEAN.counts.shape[1])
LOGGED_TPM = np.log1p(BY_LENGTH * 1e6 / BY_LENGTH.sum(axis=1, keepdims=True))


def test_the_survey_agrees_with_the_obvious_formulas():
    values = RNG.choice([0, 0, 0, -1, 0.5, 1, 2, 3, 7, np.nan], (40, 12))
    matrix = dataset(values, writers.made_up(40, 12)).matrices["X"].entries
    found = survey(matrix, np.arange(2, 12)).cells
    for record, row in zip(found, values[:, 2:], strict=True):
        finite = row[np.isfinite(row)]
        smallest = [*np.unique(finite[finite > 0]), np.inf, np.inf, np.inf][:3]
        counts = [(finite > 0).sum(), (finite < 0).sum(), (finite % 1 > 0).sum(), 10 - len(finite)]
        assert record["total"] == finite.sum()
        assert list(record)[2:] == [*smallest, finite.max(initial=0), *counts]


@pytest.mark.parametrize("base", [2, 10, 1.5, 4])
def test_any_base_of_logarithm_gives_the_natural_ones_fold_changes(base):
    read = dataset(LOGGED / np.log(base))
    assert f"base {base}" in notices(read)["logarithm_converted"]
    assert markers(read) == twin("logged")


@pytest.mark.parametrize(
    ("stored", "natural"),
    [
        (np.round(LOGGED / np.log(2), 3), LOGGED),
        (np.log2(1 + CLEAN.counts), np.log1p(CLEAN.counts)),
        (LOGGED_TPM / np.log(2), LOGGED_TPM),
        (np.log2(1 + LOGGED), LOGGED),
        (np.round(LOGGED, 2), np.round(LOGGED, 2)),
        (LOGGED_TPM, LOGGED_TPM),
    ],
    ids=["rounded", "of counts", "of TPM", "twice", "natural and rounded", "natural of TPM"],
)
def test_logarithms_are_stored_as_natural_ones(stored, natural):
    np.testing.assert_allclose(dense(dataset(stored)), natural, atol=1e-3)


def test_a_base_that_the_numbers_do_not_show_can_be_given():
    adata = annotated(CLEAN, np.log2(1 + ESTIMATED))
    assert "`log_base`" in notices(from_anndata(adata))["values_assumed"]
    told = from_anndata(adata, options=ReadOptions(log_base=2))
    np.testing.assert_allclose(dense(told), np.log1p(ESTIMATED), rtol=1e-5)


def test_a_second_logarithm_is_undone_or_named():
    assert markers(dataset(np.log1p(LOGGED))) == twin("logged")
    again = np.log1p(LOGGED * 1e4 / LOGGED.sum(axis=1, keepdims=True))
    assert "logged again" in notices(dataset(again))["logged_twice"]


def test_small_fractional_counts_are_counts():
    few = CLEAN.counts.mean(axis=0) < 6
    values = np.round(ESTIMATED * few, 2).clip(max=29)
    assert dataset(values).summary.matrices[0].values == "counts"
    assert dataset(np.log1p(values)).summary.matrices[0].values == "logged"


def test_a_stray_negative_count_is_named_and_both_remedies_work():
    values = CLEAN.counts.copy()
    values[5, 7] = -1
    with pytest.raises(DataError, match=f"-1 .*{CLEAN.cells[5]}.*SYM7"):
        dataset(values)
    assert dataset(values.clip(min=0)).summary.matrices[0].values == "counts"
    told = from_anndata(annotated(CLEAN, values), options=ReadOptions(values="scaled"))
    assert default_matrix(told.summary.matrices).values == "scaled"


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        (CLEAN.counts, LOGGED),
        (np.expm1(LOGGED), LOGGED),
        (LOGGED / np.log(2), LOGGED),
        (CLEAN.counts, LOGGED_TPM),
    ],
    ids=["counts", "normalised", "another base", "counts and TPM"],
)
def test_cells_on_two_scales_are_refused_with_some_of_each(first, rest):
    with pytest.raises(DataError) as caught:
        dataset(np.vstack([first[:20], rest[20:]]))
    assert caught.value.code == "mixed_scales"
    assert CLEAN.cells[0] in caught.value.detail
    assert CLEAN.cells[20] in caught.value.detail


def test_smoothed_values_are_scored_only_if_the_job_names_them():
    read = dataset(SMOOTHED)
    with pytest.raises(DataError, match="no p-value holds"):
        markers(read)
    assert markers(read, matrix={"source": "X"})


@pytest.mark.parametrize(
    ("main", "layers", "chosen"),
    [
        (LOGGED, {"ambient_counts": PART, "counts": CLEAN.counts}, "layers/counts"),
        (LOGGED, {"a_counts": PART, "z_counts": CLEAN.counts}, "layers/z_counts"),
        (LOGGED, {"unspliced_counts": PART}, "X"),
        (LOGGED, {"other_counts": PART}, "X"),
        (SCALED, {"unspliced_counts": PART}, "X"),
        (SCALED, {"MAGIC_imputed_data": SMOOTHED, "lognorm": LOGGED}, "layers/lognorm"),
        (SCALED, {"a": SMOOTHED, "b": LOGGED}, "layers/b"),
        (SMOOTHED, {"data": LOGGED}, "layers/data"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_the_whole_and_measured_matrix_is_the_default(main, layers, chosen):
    read = dataset(main, layers={name: sparse.csr_matrix(v) for name, v in layers.items()})
    assert default_matrix(read.summary.matrices).name == chosen


@pytest.mark.parametrize("backgrounds", [[3], [1.5, 25]], ids=["one", "two"])
def test_empty_droplets_are_left_out_and_counted(backgrounds):
    soup = CLEAN.counts.sum(axis=0) / CLEAN.counts.sum()
    droplets = np.vstack([RNG.poisson(soup * depth, (1500, len(soup))) for depth in backgrounds])
    deeper = writers.Sample(CLEAN.counts * 4, CLEAN.cells, CLEAN.ids, CLEAN.symbols)
    read = load(writers.tenx_h5(with_cells(droplets, deeper)))
    assert f"{len(droplets):,} barcodes" in notices(read)["empty_droplets"]
    assert markers(read) == twin()


def test_exact_copies_count_once_but_poor_cells_may_be_equal():
    poor = np.zeros((2, len(CLEAN.ids)), int)
    poor[:, :3] = 1
    assert "first_copy" not in dataset(sample=with_cells(poor)).cells.column_names
    twice = dataset(sample=with_cells(CLEAN.counts), obs={"kept": [True] * 300})
    assert "150 cells" in notices(twice)["copied_cells"]
    assert markers(twice) == twin()
    assert markers(twice, subset={"where": {"kept": [True]}}) == twin()
    both = find_markers(twice, until="embedding", subset={"where": {"first_copy": [True, False]}})
    assert len(both.tables["cells"]) == 300


def test_the_primary_copy_is_the_one_that_counts():
    primary = [False] * 150 + [True] * 150
    twice = dataset(sample=with_cells(CLEAN.counts), obs={"is_primary_data": primary})
    assert twice.cells["first_copy"].to_pylist() == primary


def test_the_readers_notes_reach_the_notebook():
    values = CLEAN.counts.astype(float)
    values[:75, -1] = np.nan
    analysis = find_markers(annotated(CLEAN, values), until="embedding")
    assert "not_finite" in [notice.code for notice in analysis.warnings]
