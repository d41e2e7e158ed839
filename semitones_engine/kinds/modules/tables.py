"""The tables `modules` and `features` of a modules job."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.kinds.modules.modules import NO_MODULE, Modules
from semitones_engine.kinds.modules.patterns import mean_products
from semitones_engine.spec.arrays import Float32s
from semitones_engine.stages.matrix.preparation import Prepared
from semitones_engine.stages.pipeline import Pipeline

_NAMED_AFTER = 3


def modules_table(
    pipeline: Pipeline, modules: Modules, activities: Float32s, references: pa.Array
) -> pa.Table:
    """The strongest first, each with the neighbourhood that its activity follows best."""
    similarities = pipeline.similarities
    names = pipeline.prepared.features["feature_name"].take(pipeline.columns.index)
    members = [modules.members(module) for module in range(len(modules))]
    leaders = [", ".join(names.take(own[:_NAMED_AFTER]).to_pylist()) for own in members]
    spreads = np.outer(activities.std(axis=0), similarities.std(axis=0))
    correlations = mean_products(activities, similarities) / np.maximum(spreads, 1e-30)
    return pa.table(
        {
            "module": _ids(modules),
            "name": pa.array(leaders, pa.string()),
            "n_features": pa.array(map(len, members), pa.int64()),
            "best_reference": references.take(correlations.argmax(axis=1)),
            "correlation": correlations.max(axis=1).astype(np.float32),
        }
    )


def features_with_modules(features: pa.Table, prepared: Prepared, modules: Modules) -> pa.Table:
    """An analysis's `features`, module by module with the heaviest first. The rest follow."""
    scored = prepared.features["feature"].take(prepared.columns.index)
    position = pc.index_in(features["feature"], value_set=scored)
    outside = modules.module == NO_MODULE
    module = pa.array(modules.module, mask=outside).take(position)
    weight = pa.array(modules.weight.astype(np.float32), mask=outside).take(position)
    order = pc.sort_indices(
        pa.table({"module": module, "weight": weight}),
        [("module", "ascending"), ("weight", "descending")],
    )
    features = features.add_column(2, "module", _ids(modules).take(module))
    return features.add_column(3, "weight", weight).take(order)


def _ids(modules: Modules) -> pa.Array:
    return pa.array([f"module_{number + 1}" for number in range(len(modules))], pa.string())
