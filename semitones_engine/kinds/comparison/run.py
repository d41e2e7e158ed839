"""A marker analysis, and then the comparison within each of its neighbourhoods."""

import numpy as np
import pyarrow as pa

from semitones_engine.kinds.analysis import run as analysis
from semitones_engine.kinds.analysis.spec import StageOptions
from semitones_engine.kinds.comparison import notices, tables
from semitones_engine.kinds.comparison.abundance import abundance_of, votes_of
from semitones_engine.kinds.comparison.changes import Changes, changes_in
from semitones_engine.kinds.comparison.design import Design, Untestable, design_of
from semitones_engine.kinds.comparison.options import ComparisonOptions
from semitones_engine.kinds.comparison.populations import Census, population_effects
from semitones_engine.kinds.comparison.pseudobulk import Pseudobulk, Sums
from semitones_engine.kinds.comparison.study import study_of
from semitones_engine.kinds.result import Output
from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.runtime.progress import stage
from semitones_engine.stages.pipeline import Pipeline


def run(pipeline: Pipeline, own: ComparisonOptions) -> Output:
    prepared, testing = pipeline.prepared, pipeline.options.testing
    is_analysed = np.zeros(pipeline.dataset.cells.num_rows, np.bool_)
    is_analysed[prepared.cell_index] = True
    study = study_of(own, pipeline.dataset, is_analysed)
    markers = analysis.testing(pipeline, StageOptions())

    with stage("comparison"):
        bulk = Pseudobulk.of(
            pipeline.similarities, prepared.cell_index, prepared.depth, study.sample,
            len(study.names),
        )  # fmt: skip
        designs = [
            design_of(study.level, study.model.terms, cells >= own.min_sample_cells)
            for cells in bulk.cells
        ]
        testable = {i: design for i, design in enumerate(designs) if isinstance(design, Design)}
        changes = _changes(pipeline, bulk, testable)
        totals, whole = np.bincount(study.sample[study.sample >= 0]), study.model.design
        abundance = abundance_of(
            bulk.cell_counts.T[whole.samples], whole, totals[whole.samples].astype(np.float64),
            votes_of(pipeline.scores),
        )  # fmt: skip
        census = Census.of(
            pipeline.populations, pipeline.similarities, study.sample[prepared.cell_index],
            len(study.names),
        )  # fmt: skip
        of_population = population_effects(abundance, census, whole, pipeline.scores)

        used = np.zeros(bulk.cells.shape, np.bool_)
        for position in changes:
            used[position, testable[position].samples] = True
        reasons = [None if i in changes else _reason(one) for i, one in enumerate(designs)]
        references = markers.tables["references"]
        names = references["reference"].combine_chunks()
        features = prepared.features.take(pipeline.columns.index)
        own_tables = {
            "references": references.append_column("tested", pa.array(used.any(axis=1)))
            .append_column("reason", pa.array(reasons, pa.string())),
            "changes": tables.changes_table(changes, study, names, features, testing),
            "abundance": tables.abundance_table(abundance, of_population, study, names, testing),
            "samples": tables.samples_table(bulk.cells, used, totals, study, names),
        }  # fmt: skip
    warnings = notices.choices(study, own.sample, pipeline.options) + notices.untested(reasons)
    return Output(
        markers.tables | own_tables,
        markers.resolved,
        markers.warnings + study.warnings + warnings,
        markers.similarities,
        own=own.model_copy(update={"baseline": study.levels[0]}),
    )


def _changes(
    pipeline: Pipeline, bulk: Pseudobulk, designs: dict[int, Design]
) -> dict[int, Changes]:
    entries = pipeline.dataset.matrices[pipeline.options.matrix.source].entries
    found: dict[int, Changes] = {}

    def test(sums: dict[int, Sums]) -> dict[int, Changes]:
        some = list(sums)
        each = run_blocks(
            lambda i, _: changes_in(sums[some[i]], designs[some[i]]), len(some), block=1
        )
        return {position: one for position, one in zip(some, each, strict=True) if one}

    # `map` lets go of one pass's sums before the next are made.
    for part in map(
        test, bulk.sums(entries, pipeline.columns.index, np.array(list(designs), np.int64))
    ):
        found |= part
    return found


def _reason(design: Design | Untestable) -> str:
    return design.reason if isinstance(design, Untestable) else "too_few_counts"
