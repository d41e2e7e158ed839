import pandas as pd
import pyarrow as pa

from semitones_engine import find_markers, score_sets, simulate
from semitones_engine.tables.numbers import with_numbers


def test_populations_are_the_simulated_groups_and_are_named_by_their_genes(data, analysis):
    population = analysis.tables["cells"]["population"].to_pylist()
    counts = pd.crosstab(pd.Series(population), data.obs["group"].cat.codes.to_numpy())
    assert counts.shape == (3, 3)
    assert counts.max().sum() > 0.97 * data.n_obs
    references = analysis.tables["references"].to_pandas().set_index("reference")
    for reference, group in counts.idxmax(axis=1).items():
        assert pd.isna(references.loc[reference, "same_as"])
        factors = data[:, references.loc[reference, "name"].split()].varm["factors"]
        assert (factors.argmax(axis=1) == group).all()


def test_names_differ_and_relations_lead_to_distinct_references(analysis):
    references = analysis.tables["references"].to_pandas().set_index("reference")
    assert references["name"].is_unique
    assert references["number"].tolist() == list(range(1, 21))
    distinct = set(references.index[references["same_as"].isna()])
    parents = references["parent"][references["same_as"].isna()]
    assert {*references["same_as"].dropna(), *parents.dropna()} <= distinct
    assert len(distinct) < 20


def test_cells_of_one_type_have_no_population():
    analysis = find_markers(simulate(300, 200, 1, log_depth=7), testing={"alpha": 0.001}, threads=1)
    assert analysis.tables["cells"]["population"].null_count == 300
    assert analysis.tables["references"]["name"][0].as_py() == "reference 1"


def test_a_reference_has_one_number_in_every_table_of_every_kind(data, analysis):
    references = analysis.tables["references"]
    numbers = dict(
        zip(*references.select(["reference", "number"]).to_pydict().values(), strict=True)
    )
    sets = score_sets(
        data, {"a": ["gene_1", "gene_2"]}, combine="mean", selection={"n_references": 20}
    )
    for table in (*analysis.tables.values(), *sets.tables.values()):
        if "reference" in table.column_names:
            expected = [numbers[name] for name in table["reference"].to_pylist()]
            assert table["reference_number"].to_pylist() == expected


def test_empty_and_chunked_tables_get_numbers():
    references = pa.table({"reference": ["x", "y"]})
    tables = {"none": references[:0], "parts": pa.concat_tables([references[1:], references])}
    numbered = with_numbers({"references": references, **tables})
    assert numbered["none"]["reference_number"].to_pylist() == []
    assert numbered["parts"]["reference_number"].to_pylist() == [2, 1, 2]
