from dataclasses import replace

import anndata
import matplotlib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from semitones_engine import SemitonesError, annotate, find_markers, find_modules, to_anndata


@pytest.fixture
def written(data, analysis):
    adata = data.copy()
    analysis.write_to(adata)
    return adata


@pytest.mark.filterwarnings("ignore")  # scanpy's own
def test_scanpy_reads_and_plots_the_markers_after_saving_and_loading(written, analysis, tmp_path):
    matplotlib.use("agg")
    import scanpy as sc

    written.write_h5ad(tmp_path / "written.h5ad")
    loaded = anndata.read_h5ad(tmp_path / "written.h5ad")
    references = analysis.tables["references"].to_pandas().set_index("name")
    markers = analysis.tables["markers"].to_pandas().query("direction == 'positive'")
    for name in loaded.obs["population"].cat.categories:
        own = markers[markers["reference"] == references.loc[name, "reference"]]
        got = sc.get.rank_genes_groups_df(loaded, name, pval_cutoff=0.05, log2fc_min=0)
        assert got["names"].tolist() == own["feature"].tolist()
        np.testing.assert_array_equal(got["pvals_adj"], own["q_value"])
        np.testing.assert_array_equal(got["logfoldchanges"], own["log2_fold_change"])
    plot = sc.pl.rank_genes_groups_dotplot(loaded, n_genes=2, return_fig=True)
    plot.savefig(tmp_path / "dots.png")
    assert plot.dot_color_df.shape == (3, 6)


def test_cells_and_features_are_matched_by_name(data, analysis, written):
    order = np.random.default_rng(0).permutation(data.n_obs)[:200]
    part = data[order][:, np.arange(399, 0, -2)].copy()
    part.obs_names = ["stranger", *part.obs_names[1:]]
    part.var["gene_ids"] = part.var_names
    part.var_names = [name.upper() for name in part.var_names]
    analysis.write_to(part)
    expected = written[order[1:]][:, np.arange(399, 0, -2)]
    assert part.obs["population"][1:].tolist() == expected.obs["population"].tolist()
    for key in ("semitones_memberships", "X_semitones"):
        np.testing.assert_array_equal(part.obsm[key][1:], expected.obsm[key])
        assert np.isnan(np.asarray(part.obsm[key])[0]).all()
    assert pd.isna(part.obs["population"].iloc[0])
    np.testing.assert_array_equal(part.varm["semitones_scores"], expected.varm["semitones_scores"])
    assert set(part.uns["rank_genes_groups"]["names"][0]) <= set(part.var_names)


def test_arrays_are_the_analysis_own_under_the_references_names(written, analysis):
    names = analysis.tables["references"]["name"].to_pylist()
    memberships, scores = written.obsm["semitones_memberships"], written.varm["semitones_scores"]
    assert list(memberships) == list(scores) == names
    above_least = analysis.similarities - analysis.similarities.min(axis=0)
    np.testing.assert_allclose(memberships, above_least / above_least.max(axis=0), atol=1e-6)
    best = analysis.tables["scores"][:1].to_pylist()[0]
    assert scores.loc[best["feature"], names[0]] == best["score"]


def test_cells_outside_the_subset_get_nothing(data):
    adata = data.copy()
    subset = {"where": {"group": ["group_1", "group_2"]}}
    find_markers(adata, subset=subset, selection={"n_references": 8}).write_to(adata)
    left_out = adata.obs["group"] == "group_3"
    assert adata.obs["population"].isna().tolist() == left_out.tolist()
    assert np.isnan(adata.obsm["X_semitones"]).any(axis=1).tolist() == left_out.tolist()


def test_nothing_of_the_users_is_overwritten_unasked(data, analysis):
    adata = data.copy()
    adata.uns["rank_genes_groups"] = "mine"
    with pytest.raises(SemitonesError, match=r"uns\['rank_genes_groups'\].*overwrite=True"):
        analysis.write_to(adata)
    assert "population" not in adata.obs
    assert not adata.obsm
    analysis.write_to(adata, prefix="new_")
    assert adata.uns["rank_genes_groups"] == "mine"
    assert adata.uns["new_rank_genes_groups"]["params"]["groupby"] == "new_population"
    analysis.write_to(adata, overwrite=True)
    assert adata.uns["rank_genes_groups"]["params"]["groupby"] == "population"


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
@pytest.mark.parametrize(
    ("names", "code"), [(["x", "y"], "no_cells_in_common"), (["cell_1"] * 2, "repeated_cells")]
)
def test_cells_that_cannot_be_matched_are_refused(data, analysis, names, code):
    other = data[:2].copy()
    other.obs_names = names
    with pytest.raises(SemitonesError) as refusal:
        analysis.write_to(other)
    assert refusal.value.code == code


def test_names_with_slashes_or_repeats_can_be_saved(data, analysis, tmp_path):
    references = analysis.tables["references"].drop_columns("name")
    references = references.append_column("name", pa.array(["T/NK"] * len(references)))
    adata = data.copy()
    replace(analysis, tables=analysis.tables | {"references": references}).write_to(adata)
    adata.write_h5ad(tmp_path / "named.h5ad")
    assert (
        anndata.read_h5ad(tmp_path / "named.h5ad").varm["semitones_scores"].columns[1] == "2 T_NK"
    )


def test_an_annotation_writes_its_labels(data):
    adata = data.copy()
    strongest = data.var_names[(data.varm["factors"][:, 0] * data.X.mean(axis=0).A1).argsort()[-5:]]
    labelled = annotate(adata, {"first": list(strongest)})
    labelled.write_to(adata)
    labels = labelled.tables["cells"]["label"].to_pylist()
    assert adata.obs["label"].isna().tolist() == [label is None for label in labels]
    assert "first" in labels


def test_modules_write_their_activities_under_their_ids(data):
    adata = data.copy()
    found = find_modules(adata, selection={"n_references": 8}, threads=1)
    found.write_to(adata)
    activities = adata.obsm["semitones_activities"]
    assert list(activities) == found.tables["modules"]["module"].to_pylist() != []


def test_the_export_has_the_same_populations_and_markers(written, analysis):
    exported = to_anndata(analysis.tables)
    assert exported.obs["population"].tolist() == written.obs["population"].tolist()
    for key in ("scores", "pvals_adj"):
        ranked = (adata.uns["rank_genes_groups"][key] for adata in (exported, written))
        np.testing.assert_array_equal(*(each[:20] for each in ranked))
