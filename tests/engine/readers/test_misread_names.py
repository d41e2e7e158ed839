"""Features and positions that are not what they seem."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest

from semitones_engine import score_sets
from semitones_engine.readers import from_anndata
from tests.engine.readers import writers
from tests.engine.readers.tissue import CLEAN, POSITIONS, dataset, markers, twin, with_features
from tests.engine.readers.writers import (
    annotated,
    cell_ranger,
    dense,
    feature_column,
    h5ad,
    load,
    notices,
    refusal,
)

SMALL = writers.made_up(12, 30)
FIELDS = (POSITIONS[:, 0] // 100).astype(int)
LOCAL = POSITIONS % 100


def named(names):
    return dataset(sample=replace(SMALL, ids=[*names, *SMALL.ids[len(names) :]]), var={})


@pytest.mark.parametrize(
    ("feature_type", "names"),
    [
        ("Summary Row", ["__no_feature", "--too-low-aQual", "X__ambiguous", "N_unmapped", "Total"]),
        ("Negative Control", ["NegPrb1", "SystemControl2", "Blank-3", "NegControlProbe_00042"]),
        ("Spike-in", ["ERCC-00002", "ERCC.00003"]),
    ],
)
def test_rows_that_are_no_genes_are_left_out_of_scores_and_totals(feature_type, names):
    counts = np.random.default_rng(0).integers(0, 3000, (len(CLEAN.cells), len(names)))
    read = dataset(sample=with_features(names, counts))
    assert read.summary.feature_types == {"Gene Expression": 300, feature_type: len(names)}
    assert names[0] in notices(read)["not_genes"]
    assert markers(read) == twin()


def test_genes_that_resemble_controls_dates_or_peaks_stay_genes():
    read = named(["ERCC1", "NEGR1", "BLNK", "MARCH1", "SEPT2", "Sep15", "RP11-34-700", "SUMO1"])
    assert read.summary.feature_types == {"Gene Expression": 30}
    assert not notices(read)


@pytest.mark.parametrize("form", ["NC-041754.1-{}-{}", "scaffold_12_{}_{}", "2L.{}.{}", "I:{}-{}"])
def test_peaks_are_known_on_any_contig(form):
    read = named([form.format(start, start + 500) for start in range(1, 30_000, 1000)])
    assert read.summary.feature_types == {"Peaks": 30}


@pytest.mark.parametrize("date", ["1-Mar", "Sep-02", "2021-03-01", "3/1/2021", "44256", "X1.Mar"])
def test_symbols_turned_into_dates_are_named(date):
    assert date in notices(named([date]))["dates_as_symbols"]


def test_a_symbol_of_two_genes_is_named_on_reading_and_on_look_up():
    read = dataset(sample=replace(CLEAN, symbols=["TWIN", "TWIN", *CLEAN.symbols[2:]]))
    analysis = score_sets(read, {"one": ["TWIN"]}, selection={"n_references": 3}, threads=1)
    told = [notice.detail for notice in analysis.warnings if notice.code == "repeated_symbols"]
    assert ["TWIN" in detail for detail in told] == [True, True]


def test_a_symbol_before_each_id_is_no_genome():
    assert not notices(named([f"{s}_{i}" for s, i in zip(SMALL.symbols, SMALL.ids, strict=True)]))


def test_ids_beside_symbols_are_kept():
    read = dataset(sample=replace(SMALL, ids=SMALL.symbols), var={"gene_ids": SMALL.ids})
    assert feature_column(read, "stable_id") == SMALL.ids


def test_an_h5ad_of_genes_by_cells_is_turned_round():
    turned = annotated(CLEAN).T
    assert markers(load(h5ad(turned))) == twin()
    assert "transposed" in notices(from_anndata(turned))
    turned.obs_names = [f"q{number}" for number in range(len(turned))]
    assert "`features_as_rows`" in notices(from_anndata(turned))["barcodes_as_features"]
    np.testing.assert_array_equal(
        dense(load(h5ad(turned), orientation="features_as_rows")), CLEAN.counts
    )


@pytest.mark.parametrize("column", ["features", "anything", None])
def test_features_indexed_by_numbers_get_the_symbols_or_a_warning(column):
    symbols = [
        "ACTB",
        *(f"{letter}x{n}" for n, letter in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabc")),
    ]
    numbers = replace(SMALL, ids=[str(number) for number in range(30)])
    adata = annotated(SMALL, SMALL.counts - 1.5)
    adata.raw = annotated(numbers, var={column: symbols} if column else {})
    read = load(h5ad(adata))
    assert feature_column(read, "feature_name", "raw") == (symbols if column else numbers.ids)
    assert ("numbers_as_names" in notices(read)) == (column is None)


@pytest.mark.parametrize(
    "axes",
    [
        ("x", "y"),
        ("pxl_col_in_fullres", "pxl_row_in_fullres"),
        ("x_centroid", "y_centroid"),
        ("center_x", "center_y"),
        ("CenterX_global_px", "CenterY_global_px"),
    ],
    ids=lambda axes: axes[0],
)
def test_positions_in_cell_columns_are_spatial(axes):
    columns = {"CenterX_local_px": LOCAL[:, 0], "CenterY_local_px": LOCAL[:, 1]}
    read = dataset(obs=columns | dict(zip(axes, POSITIONS.T, strict=True)))
    assert markers(read) == twin("spatial")


def test_a_map_copied_into_cell_columns_is_no_tissue():
    read = dataset(obs={"x": POSITIONS[:, 0], "y": POSITIONS[:, 1]}, obsm={"X_umap": POSITIONS})
    assert not any(embedding.spatial for embedding in read.summary.embeddings)


@pytest.mark.parametrize(
    ("obs", "obsm"),
    [
        ({"fov": FIELDS}, {"spatial": LOCAL, "spatial_fov": POSITIONS}),
        ({}, {"spatial": LOCAL, "spatial_fov": POSITIONS}),
        ({"fov": FIELDS}, {"spatial": POSITIONS, "spatial_fov": LOCAL}),
        (
            {"fov": FIELDS, "x_global_px": POSITIONS[:, 0], "y_global_px": POSITIONS[:, 1]},
            {"spatial": LOCAL},
        ),
    ],
)
def test_global_positions_beat_those_within_a_field_of_view(obs, obsm):
    assert markers(dataset(obs=obs, obsm=obsm)) == twin("spatial")


@pytest.mark.parametrize("form", [np.array, lambda text: pd.DataFrame(text, CLEAN.cells, [*"xy"])])
def test_positions_stored_as_text_are_read(form):
    adata = annotated(CLEAN, obsm={"spatial": form(POSITIONS.astype(str).astype(object))})
    for read in (load(h5ad(adata)), from_anndata(adata)):
        np.testing.assert_array_equal(read.embeddings["spatial"], POSITIONS)


def test_slides_are_kept_apart_whether_concatenated_or_aggregated():
    slide = np.arange(150) // 75
    cells = [f"{cell[:-1]}{n + 1}" for cell, n in zip(CLEAN.cells, slide, strict=True)]
    sample = replace(CLEAN, cells=cells)
    positions = np.where(slide[:, None], 300 - POSITIONS, POSITIONS)
    whole = annotated(sample, obsm={"spatial": positions}, obs={"which": slide.astype(str)})
    named_slides = pytest.approx(markers(whole, embedding={"batch": "which"}))
    assert markers(whole, embedding={"batch": None}) != named_slides

    del whole.obs["which"]
    joined = anndata.concat({"A1": whole[:75], "B1": whole[75:]}, label="library_id")
    assert markers(load(h5ad(joined))) == named_slides
    header = "barcode,pxl_col_in_fullres,pxl_row_in_fullres"
    files = {
        "filtered_feature_bc_matrix.h5": writers.tenx_h5(sample),
        "aggr_tissue_positions.csv": writers.lines(
            cells, *positions.T, delimiter=",", header=header
        ),
        "aggregation.csv": b"library_id,molecule_h5\nleft,a.h5\nright,b.h5\n",
    }
    aggregated = load(files)
    assert aggregated.cells["sample"].to_pylist() == ["left"] * 75 + ["right"] * 75
    assert markers(aggregated) == named_slides


def test_cell_rangers_aggr_gives_a_sample_column_and_one_run_none():
    cells = [f"{cell[:-1]}{n % 2 + 1}" for n, cell in enumerate(SMALL.cells)]
    assert load(cell_ranger(replace(SMALL, cells=cells))).cells["sample"].to_pylist() == [*"12"] * 6
    assert load(cell_ranger(SMALL)).cells.column_names == ["cell"]


@pytest.mark.parametrize("other", ["filtered_tf_bc_matrix.h5", "raw_probe_bc_matrix.h5"])
def test_a_pipelines_second_matrix_is_no_sample(other):
    second = writers.made_up(12, 5, seed=1)
    files = {
        "filtered_feature_bc_matrix.h5": writers.tenx_h5(SMALL),
        other: writers.tenx_h5(second),
    }
    np.testing.assert_array_equal(dense(load(files)), SMALL.counts)
    np.testing.assert_array_equal(dense(load(files, matrix=other)), second.counts)


def test_a_xenium_folder_gives_no_noise_and_its_stores_count_for_nothing():
    cells = writers.lines(
        SMALL.cells, range(12), range(12), delimiter=",", header="cell_id,x_centroid,y_centroid"
    )
    files = {
        "cell_feature_matrix.h5": writers.tenx_h5(SMALL),
        "cells.csv": cells,
        "cell_boundaries.csv.gz": b"x",
        "transcripts.parquet": b"x",
        "experiment.xenium": b"{}",
        "metrics_summary.csv": b"a,b\n1,2\n",
        "cells.zarr.zip": writers.zipped({str(number): b"x" for number in range(50)}),
    }
    read = load(writers.zipped(files), limits={"max_members": 20})
    assert list(notices(read)) == ["table_joined"]
    assert read.summary.embeddings[0].spatial


def with_matrix(text):
    return cell_ranger(SMALL) | {"matrix.mtx": text}


def test_a_float_banner_and_a_header_with_the_sum_are_read_but_not_a_cut_file():
    np.testing.assert_array_equal(
        dense(load(with_matrix(writers.mtx(SMALL.counts.T, "float")))), SMALL.counts
    )
    banner, comment, _, *entries = writers.mtx(SMALL.counts.T).splitlines(keepends=True)

    def declaring(count, kept):
        return with_matrix(b"".join([banner, comment, b"30 12 %d\n" % count, *kept]))

    total = SMALL.counts.sum()
    np.testing.assert_array_equal(dense(load(declaring(total, entries))), SMALL.counts)
    assert refusal(declaring(total, entries[:-1])).code == "truncated_matrix"
    by_chance = sum(int(line.split()[2]) for line in entries[:20])
    assert refusal(declaring(by_chance, entries[:20])).code == "truncated_matrix"


def test_three_values_on_a_line_are_summed():
    read = load(with_matrix(writers.mtx(SMALL.counts.T, value="{0} 0 {0}")))
    np.testing.assert_array_equal(dense(read), 2 * SMALL.counts)
    assert "STARsolo" in notices(read)["splicing_summed"]


def test_a_missing_banner_is_named_and_the_advice_works():
    headless = writers.mtx(SMALL.counts.T).split(b"\n", 1)[1]
    for files in (with_matrix(headless), headless):
        banner = refusal(files).detail.split("`")[3]
        mended = load(with_matrix(banner.encode() + b"\n" + headless))
        np.testing.assert_array_equal(dense(mended), SMALL.counts)


def test_a_feature_list_may_have_symbols_first_and_types_respelled():
    types = ["GENE EXPRESSION", "Gene\N{NO-BREAK SPACE}Expression"] * 15
    read = load(
        cell_ranger(SMALL) | {"features.tsv": writers.lines(SMALL.symbols, SMALL.ids, types)}
    )
    assert read.matrices["X"].features.equals(load(cell_ranger(SMALL)).matrices["X"].features)
