"""SEMITONES and its peers, warm, on the same data with the same threads."""

import os

import anndata
import numpy as np
from scipy import sparse

from benchmarks import peers
from benchmarks.speed import data
from benchmarks.speed.harness import (
    THREADS,
    markers,
    peak_memory,
    scratch,
    service,
    upload,
    warm_median,
)
from semitones_engine import find_markers
from semitones_engine.runtime.parallel import run_blocks, runtime
from semitones_engine.stages.matrix.columns import columns_of
from semitones_engine.stages.scoring import score
from semitones_engine.stages.significance.calibrated import calibrated_test
from semitones_engine.stages.significance.correction import p_values, q_values
from semitones_engine.stages.significance.design import design_for

_PEER_REPEATS = 3


def against_peers():
    """10,000 cells x 15,000 genes with 16M non-zeros."""
    with scratch() as folder:
        h5ad = data.write_h5ad(folder / "cells.h5ad", 10_000, 15_000, 1650)
        archive = data.write_mtx(h5ad, folder / "mtx")
        _add_components(h5ad)

        ours = _measure(_testing_20_neighbourhoods(h5ad), os.getpid())
        for peer in ("illico", "cosg", "wilcoxon"):
            yield _row("Engine: score and test 20 neighbourhoods", ours, peer, _peer(peer, h5ad))

        with service() as stack:
            api, pid = stack.api, stack.server.pid
            dataset = upload(api, h5ad)
            fifty = {"selection": {"n_references": 50}}
            named = _measure(
                lambda: markers(api, dataset, embedding={"source": "X_pca"}, **fifty), pid
            )
            default = _measure(lambda: markers(api, dataset, **fifty), pid)
            from_mtx = _measure(lambda: markers(api, upload(api, archive)), pid)
        for peer in ("hotspot", "haystack", "morans_i"):
            theirs = _peer(peer, h5ad)
            yield _row("HTTP: POST to markers, named embedding", named, peer, theirs)
            yield _row("HTTP: POST to markers, defaults", default, peer, theirs)
        theirs = _peer("scanpy_from_mtx", folder / "mtx")
        yield _row("HTTP: gzipped mtx to markers", from_mtx, "scanpy", theirs)


def against_scipy():
    """Scores of 35,000 cells x 20,000 genes at 75 references, moments included on both sides."""
    with scratch() as folder:
        pipeline = _pipeline(data.write_h5ad(folder / "cells.h5ad", 35_000, 20_000, 1550), 75)
        entries, similarities = pipeline.columns.entries, pipeline.similarities
        arrays = (entries.values, entries.indices, entries.indptr.astype(np.int32))
        by_feature = sparse.csc_array(arrays, (entries.n_cells, entries.n_features), copy=True)

        def ours():
            with runtime():
                columns = columns_of(entries)
                return score(columns[columns.varies], similarities)

        def theirs(matrix):
            mean = matrix.mean(axis=0)
            sd = np.sqrt(matrix.power(2).mean(axis=0) - mean**2)
            sums = matrix.T @ (similarities - similarities.mean(axis=0))
            return (sums[sd > 0] / (entries.n_cells * sd[sd > 0, None])).T

        np.testing.assert_allclose(ours(), theirs(by_feature), atol=1e-3 * np.abs(ours()).max())
        layouts = (by_feature, by_feature.tocsr())
        scipy = min(warm_median(lambda matrix=matrix: theirs(matrix)) for matrix in layouts)
        engine = warm_median(ours)
        yield {
            "non-zeros": by_feature.nnz,
            "ours, s": engine,
            "SciPy, s": scipy,
            "ratio": scipy / engine,
        }


def _pipeline(h5ad, n_references):
    return find_markers(h5ad, until="selection", selection={"n_references": n_references}).pipeline


def _add_components(h5ad):
    cells = anndata.read_h5ad(h5ad)
    table = find_markers(cells, until="embedding").tables["cells"].to_pandas()
    cells.obsm["X_pca"] = table.filter(like="dimension").to_numpy()
    cells.write_h5ad(h5ad)


def _testing_20_neighbourhoods(h5ad):
    """Like the peers, it starts from logged values and given neighbourhoods."""
    pipeline = _pipeline(h5ad, 20)
    entries, similarities = pipeline.columns.entries, pipeline.similarities

    def work():
        with runtime():
            columns = columns_of(entries)
            columns = columns[columns.varies]
            design = design_for(entries.n_cells, depth=pipeline.prepared.depth)
            p = p_values(calibrated_test(columns, similarities, design).neg_log10_p)
            q = run_blocks(lambda reference, _: q_values(p[reference], "bh"), len(p), block=1)
            return score(columns, similarities), q

    return work


def _measure(work, pid):
    with peak_memory(pid, private=False) as peak:
        work()
    return {"seconds": [warm_median(work)], "peak_bytes": peak[0]}


def _peer(name, path):
    return peers.call("time", name, path, _PEER_REPEATS, threads=THREADS)


def _row(task, ours, peer, theirs):
    our_time, their_time = (float(np.median(side["seconds"])) for side in (ours, theirs))
    return {
        "task": task,
        "peer": peer,
        "ours, s": our_time,
        "peer, s": their_time,
        "ratio": their_time / our_time,
        "ours, GB": ours["peak_bytes"] / 1e9,
        "peer, GB": theirs["peak_bytes"] / 1e9,
    }
