"""python -m benchmarks.quality [PART ...]"""

import sys

import numpy as np

from benchmarks.printing import print_parts
from benchmarks.public_data import LABELLED, load
from benchmarks.quality import measures
from benchmarks.quality.comparison import depletion, interferon, mock_splits, simulated_studies
from benchmarks.quality.contrasts import false_contrasts, siblings
from benchmarks.quality.false_markers import false_markers
from benchmarks.quality.marker_free import shuffled
from benchmarks.quality.modules import false_modules, planted_modules
from benchmarks.quality.populations import populations
from benchmarks.quality.rare import rare_planted, rare_types
from benchmarks.quality.report import report_size
from benchmarks.quality.simulations import auroc_of_peers, auroc_of_simulations
from benchmarks.quality.tissue import lone_gene, tissue
from semitones_engine import find_markers, from_anndata

SEEDS = range(3)
UNADJUSTED = {"adjust_depth": False, "cross_fit": False}


def calibration():
    """Shuffled genes on the real UMAP: the share of p below alpha, as a multiple of alpha."""
    real = load("pbmc3k")
    for seed in SEEDS:
        data = from_anndata(shuffled(real, seed))
        for null in ("calibrated", "pooled"):
            options = {"null": null, "cross_fit": False}
            analysis = find_markers(data, testing=options, **measures.PAPER_NEIGHBOURHOODS)
            p = measures.p_values(analysis)
            row = {"seed": seed, "test": null, "hits": measures.bonferroni_hits(analysis)}
            yield row | {f"at {alpha}": (p < alpha).mean() / alpha for alpha in (1e-2, 1e-3, 1e-4)}


def power():
    """Significant pairs on pbmc3k, and how many of the plainer test's the default also has."""
    data = from_anndata(load("pbmc3k"))
    default, plain = (find_markers(data, testing=options) for options in ({}, UNADJUSTED))
    ours, theirs = (np.asarray(a.tables["scores"]["significant"]) for a in (default, plain))
    yield {
        "default": ours.sum(),
        "exact tail alone": theirs.sum(),
        "share in common": (ours & theirs).sum() / theirs.sum(),
        "rank of PPBP": measures.best_rank(default, "PPBP"),
        "rank of FCER1A": measures.best_rank(default, "FCER1A"),
    }


def recovery():
    """Marker recovery, as the mean over seeds."""
    settings = {
        "default": {},
        "no rare groups": {"selection": {"rare": 0}},
        "`kmeans`": {"selection": {"method": "kmeans"}},
        "`dissimilar`": {"selection": {"method": "dissimilar"}},
        "100 references": {"selection": {"n_references": 100}},
    }
    real = {name: load(name) for name in LABELLED}
    datasets = {name: from_anndata(data) for name, data in real.items()}

    def mean_recovery(name, options):
        labels = real[name].obs[LABELLED[name][1]]
        runs = (find_markers(datasets[name], until="scoring", seed=s, **options) for s in SEEDS)
        return np.mean([measures.marker_recovery(analysis, labels) for analysis in runs])

    for label, options in settings.items():
        row = {name: mean_recovery(name, options) for name in LABELLED}
        row["mean of first four"] = np.mean(list(row.values())[:4])
        yield {"settings": label} | {name: f"{value:.2f}" for name, value in row.items()}


print_parts(
    [
        calibration,
        false_markers,
        power,
        recovery,
        auroc_of_simulations,
        auroc_of_peers,
        tissue,
        lone_gene,
        rare_types,
        rare_planted,
        mock_splits,
        simulated_studies,
        interferon,
        depletion,
        populations,
        report_size,
        siblings,
        false_contrasts,
        planted_modules,
        false_modules,
    ],
    sys.argv[1:],
)
