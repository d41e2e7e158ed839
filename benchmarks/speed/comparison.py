"""A comparison's tests against PyDESeq2's, on the same sums."""

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.quality.comparison import INTERFERON
from benchmarks.speed.harness import scratch, warm_median
from semitones_engine import compare
from semitones_engine.kinds.comparison.changes import changes_in
from semitones_engine.kinds.comparison.design import design_of
from semitones_engine.kinds.comparison.pseudobulk import Pseudobulk
from semitones_engine.kinds.comparison.study import study_of
from semitones_engine.runtime.parallel import runtime


def against_pydeseq2(quantiles=(1, 0.75, 0.5, 0.25)):
    """Kang's donors, paired, at references of several sizes. Each has one core."""
    analysis = compare(INTERFERON, "condition", adjust_for=["donor"])
    pipeline, prepared = analysis.pipeline, analysis.pipeline.prepared
    study = study_of(
        analysis.own, pipeline.dataset, analysis.tables["cells"]["analysed"].to_numpy()
    )
    bulk = Pseudobulk.of(
        pipeline.similarities, prepared.cell_index, prepared.depth, study.sample, len(study.names)
    )
    references = analysis.tables["references"].to_pandas()
    by_size = references[references["tested"]].sort_values("effective_cells").index
    chosen = np.array([by_size[round(share * (len(by_size) - 1))] for share in quantiles])
    entries = pipeline.dataset.matrices[analysis.resolved.matrix.source].entries
    (all_sums,) = bulk.sums(entries, pipeline.columns.index, chosen)
    changes = analysis.tables["changes"].to_pandas()

    for position, sums in all_sums.items():
        usable = bulk.cells[position] >= analysis.own.min_sample_cells
        design = design_of(study.level, study.model.terms, usable)
        with runtime(threads=1):
            seconds = warm_median(lambda sums=sums, design=design: changes_in(sums, design))
        tested = changes_in(sums, design).features
        names = prepared.features["feature"].take(pipeline.columns.index[tested]).to_pylist()
        with scratch() as folder:
            np.savez(
                folder / "sums.npz",
                counts=np.rint(sums.take(design.samples, tested).counts).astype(np.int64),
                level=study.level[design.samples],
                donor=design.block,
            )
            answer = peers.call(folder / "sums.npz", threads=1, script="deseq.py")
        theirs = pd.DataFrame(answer["genes"], names)
        ours = changes[changes["reference"] == references["reference"][position]]
        ours = ours.set_index("feature").loc[names]
        yield {
            "cells": round(bulk.cells[position].sum()),
            "samples": len(design.samples),
            "genes": len(names),
            "correlation of changes": ours["log2_fold_change"].corr(theirs["change"]),
            "significant in PyDESeq2": int(theirs["significant"].sum()),
            "of those, found": ours["significant"][theirs["significant"]].mean(),
            "significant here": int(ours["significant"].sum()),
            "PyDESeq2, s": answer["seconds"],
            "ours, s": seconds,
            "times as fast": answer["seconds"] / seconds,
        }
