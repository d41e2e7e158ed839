"""python -m benchmarks.quality.samples [PART ...]"""

import sys

import anndata
import numpy as np

from benchmarks.printing import print_parts
from benchmarks.public_data import FOLDER, LABELLED, load
from benchmarks.quality.measures import f1_by_label, marker_recovery, overlaps
from semitones_engine import annotate, find_markers, from_anndata

SEEDS = range(3)
SETTINGS = {"null": {"embedding": {"batch": None}}, "auto": {}}
LINEAGES = {
    "B": ["MS4A1", "CD79A"],
    "NK": ["GNLY", "GZMB"],
    "T": ["CD3D", "CD3E", "IL7R"],
    "Mono": ["CD14", "LYZ", "FCGR3A", "MS4A7"],
}


def study(name):
    return anndata.read_h5ad(FOLDER / f"studies/kang_{name}.h5ad")


def runs(data, options):
    dataset = from_anndata(data)
    return [find_markers(dataset, until="scoring", seed=seed, **options) for seed in SEEDS]


def one_sided(analysis, conditions):
    """How many references have 90% of their membership in one condition."""
    inside, _, totals = overlaps(analysis, conditions)
    return int((inside.max() >= 0.9 * totals).sum())


def per_seed(values, form="{:.2f}"):
    return " / ".join(map(form.format, values))


def mixing():
    """One figure per seed."""
    for name, condition, types in (
        ("ifnb_8donors", "condition", None),
        ("muscat_2donors_labelled", "group_id", "cluster_id"),
    ):
        data = study(name)
        for batch, options in SETTINGS.items():
            analyses = runs(data, options)
            n_one_sided = [one_sided(analysis, data.obs[condition]) for analysis in analyses]
            f1 = [f1_by_label(analysis, data.obs[types]).mean() for analysis in analyses if types]
            yield {
                "data": name,
                "batch": batch,
                "references of one condition": per_seed(n_one_sided, "{}"),
                "F1 of types": per_seed(f1),
            }


def annotation():
    """The percentage of cells left without a label."""
    for name, condition in (("ifnb_8donors", "condition"), ("muscat_2donors_labelled", "group_id")):
        data = study(name)
        for batch, options in SETTINGS.items():
            labels = annotate(data, LINEAGES, **options).tables["cells"]["label"].to_pandas()
            shares = labels.isna().groupby(data.obs[condition].to_numpy()).mean()
            yield {"data": name, "batch": batch, "control / stimulated": per_seed(100 * shares)}


def populations():
    """Marker recovery with one column as `sample`, as the mean over seeds."""
    cases = [(name, LABELLED[name][1]) for name in LABELLED if name != "granja"]
    for name, column in (*cases, ("worm", "batch"), ("worm", "embryo.time.bin")):
        data = load(name)
        labels = data.obs[LABELLED[name][1]]
        data.obs = data.obs[[column]].set_axis(["sample"], axis=1)
        row = {"data": name, "as `sample`": column}
        for batch, options in SETTINGS.items():
            analyses = runs(data, options)
            row[batch] = f"{np.mean([marker_recovery(a, labels) for a in analyses]):.2f}"
        yield row | {"seeds integrated": sum(bool(a.resolved.embedding.batch) for a in analyses)}


def one_condition_alone():
    """F1 of a type that was removed from some samples, as the mean over seeds."""
    muscat, controls = study("muscat_2donors_labelled"), study("ctrl_only_5donors")
    donors = controls.obs["donor"]
    for name, data, types, lacking in (
        ("muscat", muscat, muscat.obs["cluster_id"], muscat.obs["group_id"] == "ctrl"),
        ("ctrl_only", controls, controls.obs["cell_type"], donors.isin(donors.unique()[:3])),
    ):
        for type_ in sorted(types.unique()):
            kept = ~(lacking & (types == type_)).to_numpy()
            row = {"data": name, "type": type_}
            for batch, options in SETTINGS.items():
                f1 = [f1_by_label(a, types[kept])[type_] for a in runs(data[kept].copy(), options)]
                row[batch] = f"{np.mean(f1):.2f}"
            yield row


if __name__ == "__main__":
    print_parts([mixing, annotation, populations, one_condition_alone], sys.argv[1:])
