"""UMAP, which the paper's pipeline uses. It is slow to import and to run, so no default does."""

import warnings

import numpy as np

from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.options import UmapOptions
from semitones_engine.stages.embedding.neighbours import nearest


def umap_of(points: Float32s, options: UmapOptions, *, seed: int) -> Float32s:
    """Cells x `options.dimensions`. UMAP is handed neighbours, as its own search is slow."""
    points = points - points.mean(axis=0)
    points /= np.abs(points).max() or 1
    k = min(options.neighbours, len(points) - 1)
    neighbours = nearest(points, points, k)
    distances = np.column_stack(
        [np.linalg.norm(points - points[column], axis=1) for column in neighbours.T]
    )
    with warnings.catch_warnings():
        # They tell of parts that are not used here: TensorFlow, threads and `transform`.
        warnings.simplefilter("ignore")
        from umap import UMAP

        model = UMAP(
            n_components=options.dimensions,
            n_neighbors=k,
            min_dist=options.min_dist,
            init="spectral" if len(points) > options.dimensions + 2 else "random",
            precomputed_knn=(neighbours, distances),
            force_approximation_algorithm=True,
            random_state=seed,
        )
        return np.asarray(model.fit_transform(points), np.float32)
