import pytest

from semitones_engine.spec.samples import sample_column
from semitones_engine.spec.summary import ColumnSummary, DatasetSummary


def found(levels, *, spatial=False):
    columns = [
        ColumnSummary(name=name, type="categorical" if n else "numeric", n_levels=n)
        for name, n in levels.items()
    ]
    summary = DatasetSummary(
        n_cells=1000, n_features=1, matrices=[], feature_types={}, cell_columns=columns
    )
    return sample_column(summary, spatial=spatial)


@pytest.mark.parametrize(
    "name",
    [
        "sample",
        "Sample_ID",
        "sampleName",
        "orig.ident",
        "library_id",
        "donor_id",
        "Batch",
        "mouse.id",
    ],
)
def test_the_sample_is_found_under_its_usual_names(name):
    assert found({"cell_type": 9, name: 4}) == name


@pytest.mark.parametrize(
    "name", ["sample_type", "donor_age", "condition", "cell_type", "fov", "region", "id"]
)
def test_other_columns_are_not_taken_for_it(name):
    assert found({name: 4}) is None
    assert found({name: 4}, spatial=True) is None


def test_the_sample_is_preferred_to_its_donor():
    assert found({"donor": 8, "sample": 16}) == "sample"
    assert found({"donor": 8, "sample": None}) == "sample"


@pytest.mark.parametrize("n_levels", [1, 1000])
def test_a_column_with_one_value_or_one_for_each_cell_is_passed_over(n_levels):
    assert found({"sample": n_levels, "donor": 3}) == "donor"


def test_positions_take_the_column_that_parts_the_most_sections():
    assert found({"sample": 2, "section": 6}, spatial=True) == "section"
    assert found({"slide_ID": 2, "library_id": 8}, spatial=True) == "library_id"
    assert found({"region": 3, "instance_id": None}, spatial=True) == "region"
