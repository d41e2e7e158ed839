"""Which matrix is analysed, how it is transformed, and on which cells."""

from semitones_engine.spec.matrices import default_matrix
from semitones_engine.spec.options import MatrixOptions, SubsetOptions, Transform
from semitones_engine.spec.planning.checks import find, unfit, unknown
from semitones_engine.spec.resolved import ResolvedMatrix, ResolvedSubset
from semitones_engine.spec.summary import GENES, IN_TISSUE, KEPT_BY_DEFAULT, PEAKS, DatasetSummary


def plan_matrix(options: MatrixOptions, summary: DatasetSummary) -> ResolvedMatrix:
    feature_type = options.feature_type
    if options.source == "auto":
        holding = [m for m in summary.matrices if feature_type in m.feature_types]
        matrix = default_matrix(holding or summary.matrices)
    else:
        matrix = find(options.source, summary.matrices, "matrix")
    types = matrix.feature_types
    if feature_type == "auto":
        feature_type = GENES if GENES in types else max(types, key=types.__getitem__)
    elif feature_type not in types:
        raise unknown("feature type", feature_type, types)

    values = matrix.values_of(feature_type)
    finished = values in ("logged", "scaled")
    transform: Transform
    if options.transform != "auto":
        transform = options.transform
    elif feature_type == PEAKS and values != "scaled":
        transform = "binarize"
    else:
        transform = "none" if finished or values == "binary" else "lognorm"
    if (finished and transform == "lognorm") or (values == "scaled" and transform != "none"):
        raise unfit(
            f"Matrix {matrix.name!r} holds {values} values, to which `{transform}` does not "
            "apply. Use the transform `none`, or a `matrix.source` with counts."
        )
    return ResolvedMatrix(
        source=matrix.name,
        feature_type=feature_type,
        transform=transform,
        min_cells=options.min_cells,
    )


def plan_subset(options: SubsetOptions, summary: DatasetSummary) -> ResolvedSubset:
    flags = [c.name for c in summary.cell_columns if c.type == "boolean"]
    where: dict[str, list[bool | int | float | str]]
    where = {name: [True] for name in KEPT_BY_DEFAULT if name in flags}
    if options.where != "auto":
        # Choosing some cells must not bring droplets and copies back; `{}` asks for every row.
        where.pop(IN_TISSUE, None)
        where = where | options.where if options.where else {}
    for column in where:
        find(column, summary.cell_columns, "cell column")
    return ResolvedSubset(where=where, min_depth=options.min_depth)
