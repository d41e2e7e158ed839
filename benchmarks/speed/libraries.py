"""Each routine that is written out here, beside the library's own. All run on one thread."""

import subprocess
import sys

import numpy as np
from scipy import sparse, stats
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from benchmarks.speed.harness import warm_median
from semitones_engine.kinds.feature_sets.combining import nth_smallest
from semitones_engine.runtime.parallel import kernel, runtime
from semitones_engine.stages.embedding.kmeans import kmeans_centres
from semitones_engine.stages.matrix.products import feature_sums
from semitones_engine.stages.significance.correction import q_values
from semitones_engine.stages.significance.pooled import kolmogorov_smirnov
from semitones_engine.storage.dataset import SparseMatrix

_TIMED_IMPORT = """
import time, semitones_engine.stages.pipeline
began = time.perf_counter()
import {}
print(time.perf_counter() - began)
"""


def libraries(n=20_000):
    """`n` is the number of features and of cells. An import is timed after the engine's own."""
    random = np.random.default_rng(0)
    for case in (_benjamini_hochberg, _kolmogorov_smirnov, _selection, _k_means, _product):
        task, library, module, ours, theirs = case(random, n)
        with runtime(threads=1), threadpool_limits(1):
            own_seconds, their_seconds = warm_median(ours, 3), warm_median(theirs, 1)
        yield {
            "task": task,
            "library": f"`{library}`",
            "ours, s": own_seconds,
            "library, s": their_seconds,
            "ratio": their_seconds / own_seconds,
            "its import, s": _import_seconds(module) if module else "",
        }


def _import_seconds(module):
    return float(subprocess.check_output([sys.executable, "-c", _TIMED_IMPORT.format(module)]))


def _benjamini_hochberg(random, n):
    p = random.random((50, n))
    return (
        f"Benjamini-Hochberg, 50 x {n:,} p-values",
        "scipy.stats.false_discovery_control",
        "scipy.stats",
        lambda: [q_values(row, "bh") for row in p],
        lambda: stats.false_discovery_control(p, axis=1),
    )


def _kolmogorov_smirnov(random, n):
    scores, shuffled = random.random((2, 50, n), np.float32)
    return (
        f"Kolmogorov-Smirnov, {n:,} pairs of 50 scores",
        "scipy.stats.ks_2samp",
        "scipy.stats",
        lambda: kolmogorov_smirnov(scores, shuffled),
        lambda: stats.ks_2samp(scores, shuffled, method="asymp"),
    )


def _selection(random, n):
    """Inside a compiled loop, as a set's median in each cell is."""
    rows = random.random((50 * n, 11), np.float32)
    return (
        f"Quickselect, {len(rows):,} medians of 11",
        "numpy.partition",
        None,
        lambda: _own_medians(rows.copy()),
        lambda: _numpy_medians(rows.copy()),
    )


@kernel
def _own_medians(rows):
    return np.array([nth_smallest(row, 0, 5) for row in rows])


@kernel
def _numpy_medians(rows):
    return np.array([np.partition(row, 5)[5] for row in rows])


def _k_means(random, n):
    points = random.standard_normal((n, 30), np.float32)
    return (
        f"k-means, 50 centres of {n:,} x 30, 8 rounds",
        "sklearn.cluster.KMeans",
        "sklearn.cluster",
        lambda: kmeans_centres(points, 50, seed=0),
        lambda: KMeans(50, n_init=1, max_iter=8, random_state=0).fit(points),
    )


def _product(random, n):
    by_feature = sparse.random_array((n, n), density=0.03, format="csr", dtype="f4", rng=random)
    entries = SparseMatrix(
        by_feature.indptr.astype(np.int64), by_feature.indices.astype(np.int32), by_feature.data, n
    )
    dense = random.random((n, 50), np.float32)
    return (
        f"Sparse product, {by_feature.nnz:,} non-zeros x 50 columns",
        "scipy.sparse",
        None,
        lambda: feature_sums(entries, dense),
        lambda: by_feature @ dense,
    )
