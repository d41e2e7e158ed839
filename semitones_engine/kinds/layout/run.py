from semitones_engine.kinds.layout.forces import lay_out
from semitones_engine.kinds.layout.spec import LayoutOptions
from semitones_engine.kinds.result import Output
from semitones_engine.runtime.progress import stage
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.tables.cells import cells_table


def run(pipeline: Pipeline, _: LayoutOptions) -> Output:
    """The table `cells`, with `x` and `y`."""
    with stage("embedding"):
        space = pipeline.embedder.space
    with stage("layout"):
        x, y = lay_out(space, seed=pipeline.options.seed).T
    cells = cells_table(pipeline.dataset.cells, pipeline.prepared.cell_index, {"x": x, "y": y})
    return Output({"cells": cells}, pipeline.options)
