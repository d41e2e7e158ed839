"""The error rates and the power of comparisons."""

from itertools import combinations

import numpy as np
import pandas as pd
from anndata import AnnData, read_h5ad

from benchmarks.public_data import FOLDER
from benchmarks.quality.simulated_study import depleted, simulated_study
from semitones_engine import Analysis, compare

CONTROLS = FOLDER / "studies/kang_ctrl_only_5donors.h5ad"
INTERFERON = FOLDER / "studies/kang_ifnb_8donors.h5ad"


def own_share(analysis: Analysis, cells: pd.Series) -> pd.Series:
    """By reference: the share of its membership that lies in the marked cells."""
    weights = analysis.similarities
    inside = np.asarray(cells)[analysis.pipeline.prepared.cell_index] @ weights
    references = analysis.tables["references"]["reference"].to_pylist()
    return pd.Series(inside / weights.sum(axis=0), references)


def discoveries(analysis: Analysis, study: AnnData) -> dict[str, float]:
    """Of a `simulated_study`. A change is true wherever 5% of the cells are of the changed type."""
    changes = analysis.tables["changes"].to_pandas()
    share = own_share(analysis, study.obs["type"] == "type_0")[changes["reference"]].to_numpy()
    planted = study.var["change"][changes["feature"]].to_numpy() != 0
    found = changes["significant"].to_numpy()
    return {
        "false discovery rate": np.sum(found & ~(planted & (share > 0.05))) / max(found.sum(), 1),
        "power": found[planted & (share > 0.5)].mean(),
    }


def mock_splits():
    """Five control donors, two against three in every way: there is nothing to find."""
    data = read_h5ad(CONTROLS)
    rows = []
    for two in combinations(data.obs["donor"].cat.categories, 2):
        data.obs["mock"] = data.obs["donor"].isin(two)
        tables = compare(data, "mock", sample="donor").tables
        changes = tables["changes"].to_pandas()
        rows.append(
            {
                "% of p below 0.01": 100 * np.mean(changes["p_value"] < 0.01),
                "significant features": changes["feature"][changes["significant"]].nunique(),
                "significant abundances": tables["abundance"]["significant"].to_numpy().sum(),
            }
        )
    for name in ("mean", "max"):
        yield {"of ten splits": name} | pd.DataFrame(rows).agg(name).to_dict()


def simulated_studies(seeds=range(100, 103)):
    """Means over seeds. The second condition is sequenced half as deeply."""
    for paired in (False, True):
        for replicates in (3, 5, 10):
            rows = []
            for seed in seeds:
                study = simulated_study(
                    replicates, paired=paired, cells=200, n_features=1000, last_depth=0.5, seed=seed
                )
                analysis = compare(study, "condition", adjust_for=["donor"] * paired)
                moved = analysis.tables["abundance"]["significant"].to_numpy().sum()
                rows.append(discoveries(analysis, study) | {"significant abundances": moved})
            means = pd.DataFrame(rows).mean().to_dict()
            yield {"paired": str(paired), "samples a side": replicates} | means


def interferon():
    """Kang's eight donors, paired. A monocyte has 10 or more counts of four myeloid genes."""
    data = read_h5ad(INTERFERON)
    analysis = compare(data, "condition", adjust_for=["donor"])
    myeloid = np.ravel(data[:, ["TYROBP", "FCER1G", "C15orf48", "TIMP1"]].X.sum(axis=1)) >= 10
    monocytes = own_share(analysis, myeloid) > 0.5
    changes = analysis.tables["changes"].to_pandas()
    for gene in ("ISG15", "CXCL10"):
        rows = changes[changes["feature_name"] == gene]
        for where, wanted in (("monocytes", True), ("others", False)):
            own = rows[monocytes[rows["reference"]].to_numpy() == wanted]
            yield {
                "gene": gene,
                "references": where,
                "tested": int(np.sum(monocytes[changes["reference"].unique()] == wanted)),
                "with the gene up": int(np.sum(own["significant"] & (own["z"] > 0))),
                "median log2 fold change": float(own["log2_fold_change"].median()),
                "median count a sample": float(own["mean_count"].median()),
            }


def depletion():
    """70% of one type is removed from one condition's samples."""
    controls = read_h5ad(CONTROLS)
    controls.obs["type"] = controls.obs["cell_type"]
    sides = {
        "each donor's cells in two halves": np.random.default_rng(1).random(len(controls)) < 0.5,
        "two donors against three": controls.obs["donor"].cat.codes.to_numpy() % 2 == 1,
    }
    for name, side in sides.items():
        controls.obs["treated"] = side
        yield {"study": name} | _losses([controls] * 4, "donor")
    for replicates in (3, 5, 10):
        studies = [
            simulated_study(replicates, changed=0, cells=400, n_features=300, seed=seed)
            for seed in range(100, 104)
        ]
        for study in studies:
            study.obs["treated"] = study.obs["condition"] == "stim"
        yield {"study": f"simulated, {replicates} a side, unpaired"} | _losses(studies, "sample")


def _losses(studies: list[AnnData], sample: str) -> dict[str, object]:
    """The first type is depleted in the first study, and so on."""
    parts = []
    for data, lost in zip(studies, studies[0].obs["type"].cat.categories, strict=True):
        left = depleted(data, (data.obs["type"] == lost) & data.obs["treated"])
        analysis = compare(left, "treated", sample=sample)
        own = own_share(analysis, left.obs["type"] == lost).to_numpy() > 0.5
        parts.append(analysis.tables["abundance"].to_pandas().assign(own=own, lost=lost))
    rows = pd.concat(parts)
    own, found = rows[rows["own"]], rows[rows["significant"]]
    losses = found[found["log2_fold_change"] < 0]
    return {
        "types found lost": f"{losses['lost'][losses['own']].nunique()} of {len(parts)}",
        "their references": f"{losses['own'].sum()} of {len(own)}",
        "median log2 fold change": float(own["log2_fold_change"].median()),
        "other losses": int((~losses["own"]).sum()),
        "gains": len(found) - len(losses),
    }
