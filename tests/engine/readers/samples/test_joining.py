import gzip
from dataclasses import replace

import anndata
import numpy as np
import pytest

from semitones_engine import find_markers
from semitones_engine.readers import from_anndata, join, read
from semitones_engine.readers.samples.features import APART
from semitones_engine.spec.errors import SemitonesError
from tests.engine.readers.writers import (
    annotated,
    cell_ranger,
    dense,
    feature_column,
    gzipped,
    h5ad,
    lines,
    load,
    made_up,
    notices,
    refusal,
    tar,
    tenx_h5,
    zipped,
)

A, B = made_up(40, seed=1), made_up(30, seed=2)
BOTH = np.vstack([A.counts, B.counts])


def each(write):
    return write("ctrl", A) | write("stim", B)


def column(dataset, name):
    return dataset.cells[name].to_pylist()


def with_features(sample, order, **changes):
    ids, symbols = ([own[n] for n in order] for own in (sample.ids, sample.symbols))
    own = {"counts": sample.counts[:, order], "ids": ids, "symbols": symbols}
    return replace(sample, **own | changes)


def two(first, second):
    return cell_ranger(first, "a/") | cell_ranger(second, "b/")


def cell_ranger_outs(name, sample):
    folder = f"study/{name}/outs/"
    return {
        **gzipped(cell_ranger(sample, f"{folder}filtered_feature_bc_matrix/")),
        f"{folder}filtered_feature_bc_matrix.h5": tenx_h5(sample),
        f"{folder}raw_feature_bc_matrix.h5": tenx_h5(made_up(seed=9)),
    }


LAYOUTS = {
    "folders": each(lambda name, s: cell_ranger(s, f"{name}/")),
    "Cell Ranger": zipped(each(cell_ranger_outs)),
    "prefixes": tar(each(lambda name, s: gzipped(cell_ranger(s, f"{name}_")))),
    "an archive each": tar(
        each(lambda name, s: {f"{name}.tar.gz": gzip.compress(tar(cell_ranger(s, f"{name}/")))})
    ),
    "h5": each(lambda name, s: {f"{name}_filtered_feature_bc_matrix.h5": tenx_h5(s)}),
    "mixed, in another order": {"stim.h5ad": h5ad(annotated(B)), "ctrl.h5": tenx_h5(A)},
    "tables of counts": each(
        lambda name, s: {
            f"{name}_counts.tsv": lines(s.ids, *s.counts, header="\t".join(["gene", *s.cells]))
        }
    ),
    "STARsolo": each(lambda name, s: cell_ranger(s, f"{name}_Solo.out/Gene/filtered/")),
    "Cell Ranger multi": {
        **each(
            lambda name, s: {
                f"per_sample_outs/{name}/count/sample_filtered_feature_bc_matrix.h5": tenx_h5(s)
            }
        ),
        "multi/count/raw_feature_bc_matrix.h5": tenx_h5(made_up(seed=9)),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_study(layout):
    dataset = load(LAYOUTS[layout])
    np.testing.assert_array_equal(dense(dataset), BOTH)
    assert column(dataset, "sample") == ["ctrl"] * 40 + ["stim"] * 30
    assert column(dataset, "cell") == A.cells + B.cells
    assert feature_column(dataset, "feature") == A.ids
    assert "files_not_read" not in notices(dataset)


@pytest.mark.parametrize(
    "names",
    [("GSM1_ctrl", "GSM1_ctrl_2"), ("d1_r2", "d2_r1"), ("1_2", "2_1"), ("H5", "H6"), ("1", "11")],
)
def test_samples_with_like_names_keep_their_own_labels(names):
    dataset = load(cell_ranger(A, f"{names[0]}_") | cell_ranger(B, f"{names[1]}_"))
    assert column(dataset, "cell") == A.cells + B.cells
    assert dataset.summary.cell_columns[0].levels == list(names)


def test_matrix_picks_one_form_of_every_sample():
    files = each(lambda name, s: {f"{name}/spliced.h5": tenx_h5(s)})
    files |= each(lambda name, _: {f"{name}/unspliced.h5": tenx_h5(made_up(seed=9))})
    assert refusal(files).code == "several_matrices"
    np.testing.assert_array_equal(dense(load(files, matrix="spliced")), BOTH)


def test_features_are_matched_by_id_in_any_order_or_version():
    other = with_features(B, [7, 6, 5, 4, 3, 2, 1, 0], symbols=list("abcdefgh"))
    other = replace(other, ids=[f"{own}.3" for own in other.ids])
    dataset = load(two(A, other))
    np.testing.assert_array_equal(dense(dataset), BOTH)
    assert feature_column(dataset, "feature") == A.ids


def test_a_sample_indexed_by_symbol_joins_those_with_ids():
    by_symbol = annotated(replace(A, ids=A.symbols), var={})
    dataset = load({"a.h5ad": h5ad(by_symbol), "b.h5": tenx_h5(B)})
    np.testing.assert_array_equal(dense(dataset), BOTH)
    assert feature_column(dataset, "feature") == B.ids
    assert feature_column(dataset, "feature_name") == B.symbols


def test_ids_in_a_column_count_where_symbols_have_changed():
    def by_symbol(sample, symbols):
        return h5ad(annotated(replace(sample, ids=symbols), var={"gene_ids": sample.ids}))

    files = {"a.h5ad": by_symbol(A, A.symbols), "b.h5ad": by_symbol(B, ["NEW", *B.symbols[1:]])}
    dataset = load(files)
    np.testing.assert_array_equal(dense(dataset), BOTH)
    assert feature_column(dataset, "feature") == A.symbols
    assert feature_column(dataset, "stable_id") == A.ids
    assert refusal(files | {"b.h5ad": by_symbol(MOUSE, B.symbols)}).code == "different_features"


@pytest.mark.parametrize("first", ["a.h5ad", "z.h5ad"])
def test_ids_in_one_samples_column_are_not_lost(first):
    with_ids = annotated(replace(A, ids=A.symbols), var={"gene_ids": A.ids})
    without = annotated(replace(B, ids=B.symbols), var={})
    dataset = load({first: h5ad(with_ids), "m.h5ad": h5ad(without)})
    assert feature_column(dataset, "feature") == A.ids
    assert feature_column(dataset, "feature_name") == A.symbols


def test_unfiltered_samples_past_the_limit_lose_only_their_droplets():
    def unfiltered(seed):
        sample = made_up(400, 50, seed)
        sample.counts[::8] *= 40
        sample.counts[np.arange(400) % 8 > 0, 3:] = 0
        return sample

    samples = {"a.h5": unfiltered(1), "b.h5": unfiltered(2)}
    files = {name: tenx_h5(sample) for name, sample in samples.items()}
    assert load(files).summary.n_cells == 800
    dataset = load(files, limits={"max_cells": 500})
    expected = np.vstack([sample.counts[::8] for sample in samples.values()])
    np.testing.assert_array_equal(dense(dataset), expected)
    assert column(dataset, "cell") == [c for s in samples.values() for c in s.cells[::8]]
    assert "Only the 100" in notices(dataset)["droplets_dropped"]


def test_features_that_a_sample_lacks_are_kept_apart():
    files = two(with_features(A, range(7)), with_features(B, range(1, 8)))
    dataset = load(files)
    apart = [kind.endswith(APART) for kind in feature_column(dataset, "feature_type")]
    assert apart == [True, *[False] * 6, True]
    expected = BOTH.copy()
    expected[:40, 7] = expected[40:, 0] = 0
    np.testing.assert_array_equal(dense(dataset), expected)
    assert "2 of 8 features" in notices(dataset)["features_not_shared"]
    assert load(files, absent_features="zero").summary.feature_types == {"Gene Expression": 8}

    again = join({"ab": dataset, "c": load(cell_ranger(made_up(seed=3)))})
    assert again.summary.feature_types == dataset.summary.feature_types
    assert again.summary.cell_columns[0].levels == ["a", "b", "c"]


def test_a_feature_that_one_sample_never_measured_is_no_marker():
    rng = np.random.default_rng(0)
    first, second = made_up(150, 120, seed=1), made_up(150, 120, seed=2)
    first.counts[:, :20] += rng.poisson(4, (150, 20))
    first.counts[:, -1] = rng.poisson(20, 150)
    files = two(first, with_features(second, range(119)))
    options = {"selection": {"n_references": 4}, "threads": 1}

    def markers(**reading):
        tables = find_markers(load(files, **reading), **options).tables
        return tables["scores"]["feature_name"].unique().to_pylist()

    assert "SYM119" in markers(absent_features="zero")
    assert set(markers()) == set(first.symbols[:119])


def test_barcodes_may_repeat_between_samples():
    dataset = load(two(A, replace(B, cells=A.cells[:30])))
    assert column(dataset, "cell")[::40] == [f"a_{A.cells[0]}", f"b_{A.cells[0]}"]
    assert column(dataset, "cell_name") == A.cells + A.cells[:30]


def test_columns_are_joined_by_name():
    first = annotated(A, obs={"n": range(40), "kind": ["x"] * 40, "mixed": 1, "sample": "own"})
    second = annotated(B, obs={"n": np.full(30, 0.5), "mixed": "one"})
    dataset = join({"a": from_anndata(first), "b": from_anndata(second)})
    assert {name: column(dataset, name)[39:41] for name in dataset.cells.column_names[1:]} == {
        "sample": ["a", "b"],
        "n": [39, 0.5],
        "kind": ["x", None],
        "mixed": ["1", "one"],
        "original_sample": ["own", None],
    }


def test_slides_keep_their_positions_and_other_coordinates_are_left_out():
    def slide(name, sample):
        rows = range(len(sample.cells))
        on = [int(n > 0) for n in rows]
        positions = lines(
            sample.cells, on, rows, rows, rows, [len(rows)] * len(rows), delimiter=","
        )
        umap = lines(sample.cells, rows, rows, delimiter=",", header="cell,UMAP_1,UMAP_2")
        return {
            f"{name}_filtered_feature_bc_matrix.h5": tenx_h5(sample),
            f"{name}_spatial.zip": zipped({"spatial/tissue_positions_list.csv": positions}),
            f"{name}_umap.csv": umap,
        }

    files = slide("a", A) | slide("b", replace(B, cells=A.cells[:30]))
    dataset = load(files)
    assert list(dataset.embeddings) == ["spatial"]
    assert dataset.embeddings["spatial"][39:42].tolist() == [[40, 39], [30, 0], [30, 1]]
    assert column(dataset, "in_tissue")[39:42] == [True, False, True]
    assert "'umap'" in notices(dataset)["embeddings_not_shared"]

    del files["b_spatial.zip"]
    dataset = load(files)
    assert not dataset.embeddings
    assert all(column(dataset, "in_tissue")[40:])


def test_each_sample_gives_its_counts_wherever_they_are():
    logged = annotated(A, np.log1p(A.counts), layers={"counts": A.counts})
    dataset = load({"a.h5ad": h5ad(logged), "b.h5": tenx_h5(B)})
    np.testing.assert_array_equal(dense(dataset), BOTH)
    both = [annotated(s, layers={"spliced": s.counts * 2}) for s in (A, B)]
    dataset = join(dict(zip("ab", map(from_anndata, both), strict=True)))
    np.testing.assert_array_equal(dense(dataset, "layers/spliced"), 2 * BOTH)


def peaks(sample, shift):
    names = [f"chr1:{1000 * n + shift}-{1000 * n + 500}" for n in range(8)]
    return h5ad(annotated(replace(sample, ids=names), var={}))


MOUSE = replace(B, ids=[own.replace("ENSG", "ENSMUSG") for own in B.ids])
NO_STUDY = {
    "another species": (two(A, MOUSE), "different_features", "ENSMUSG.*species"),
    "genes and peaks": ({"a.h5": tenx_h5(A), "b.h5ad": peaks(B, 0)}, "different_features", "assay"),
    "peaks of their own": (
        {"a.h5ad": peaks(A, 0), "b.h5ad": peaks(B, 7)},
        "different_features",
        "one set of peaks",
    ),
    "counts and logarithms": (
        {"a.h5": tenx_h5(A), "b.h5ad": h5ad(annotated(B, np.log1p(B.counts)))},
        "different_values",
        "counts in 'a'; logged in 'b'",
    ),
    "a part of the counts is no match": (
        {
            "a.h5": tenx_h5(A),
            "b.h5ad": h5ad(annotated(B, np.log1p(B.counts), layers={"spliced": B.counts})),
        },
        "different_values",
        "logged in 'b'",
    ),
    "one sample twice": (two(A, A), "same_cells", "'a' and 'b'"),
    "a broken sample": (two(A, B) | {"b/barcodes.tsv": b"x\n"}, "label_mismatch", "Sample 'b'"),
}


@pytest.mark.parametrize("case", NO_STUDY)
def test_files_that_cannot_be_one_study_are_refused(case):
    files, code, message = NO_STUDY[case]
    with pytest.raises(SemitonesError, match=message) as caught:
        load(files)
    assert caught.value.code == code


def test_tables_for_the_whole_study_may_come_with_it():
    second = replace(B, cells=A.cells[:30])
    files = cell_ranger(A, "GSM1_ctrl_") | cell_ranger(second, "GSM2_stim_rep2_")
    files["samples.csv"] = b"accession,treatment,age\nGSM2,IFN,61\nGSM1,none,34\n"
    merged = [f"ctrl_{cell}" for cell in A.cells] + [f"stim_{cell}" for cell in second.cells]
    files["GSE9_metadata.tsv"] = lines(merged[::-1], range(70), header="cell\tnumber")
    dataset = load(files)
    assert column(dataset, "treatment") == ["none"] * 40 + ["IFN"] * 30
    assert column(dataset, "age") == [34] * 40 + [61] * 30
    assert column(dataset, "number") == list(range(70))[::-1]


def test_a_notebook_reads_several_paths(tmp_path):
    for name, data in each(lambda name, s: cell_ranger(s, f"{name}/outs/")).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    for paths in (tmp_path, [tmp_path / "stim/outs", str(tmp_path / "ctrl/outs")]):
        assert read(paths).summary.cell_columns[0].levels == ["ctrl", "stim"]


@pytest.mark.parametrize("seed", range(5))
def test_a_join_equals_anndatas(seed):
    rng = np.random.default_rng(seed)
    samples = {
        f"s{n}": annotated(
            with_features(made_up(rng.integers(5, 20), 30, 10 * seed + n), rng.permutation(30)[:25])
        )
        for n in range(rng.integers(2, 5))
    }
    dataset = join({name: from_anndata(sample) for name, sample in samples.items()})
    ids = np.array(feature_column(dataset, "feature"))
    expected = anndata.concat(samples, join="outer")[:, ids]
    np.testing.assert_array_equal(dense(dataset), expected.X.toarray())
    scored = np.array(feature_column(dataset, "feature_type")) == "Gene Expression"
    assert set(ids[scored]) == set(anndata.concat(samples).var_names)
