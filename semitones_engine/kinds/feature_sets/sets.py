"""Named sets of features as a request gives them, and where the dataset has them. Light."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.options import MatrixOptions
from semitones_engine.storage.dataset import Dataset

# HDF5, in which results are exported, ends its text at a NUL.
_Name = Annotated[str, StringConstraints(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
_Members = Annotated[
    list[_Name], Field(min_length=1), AfterValidator(lambda names: list(dict.fromkeys(names)))
]
Sets = dict[_Name, _Members]


def _from_gmt(value: object) -> object:
    """A line of GMT is a name, a description and the members, separated by tabs."""
    if not isinstance(value, str):
        return value
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(value.encode().decode("utf-8-sig").splitlines(), start=1):
        if not line.strip():
            continue
        name, *others = (field.strip() for field in line.split("\t"))
        if name in sets:
            raise ValueError(f"line {number} of the GMT text repeats the name {name[:60]!r}")
        sets[name] = list(filter(None, others[1:]))
        if not sets[name]:
            raise ValueError(
                f"line {number} of the GMT text needs a name, a description and at least one "
                "feature, separated by tabs"
            )
    return sets


OR_GMT = BeforeValidator(_from_gmt, json_schema_input_type=Sets | str)


def find_members(
    sets: Mapping[str, Sequence[str]], field: str, dataset: Dataset, matrix: MatrixOptions
) -> dict[str, list[int]]:
    """For each name in `sets` that the data has, its rows among the features. Ids go first."""
    if not sets:
        raise OptionError(
            "invalid_option",
            f'Give `{field}`, such as {{"B cell": ["MS4A1", "CD79A"]}}, or the text of a GMT file.',
        )
    features = dataset.matrices[matrix.source].features
    of_type = pc.equal(features["feature_type"], matrix.feature_type)
    wanted = pa.array(list({name for names in sets.values() for name in names}), pa.string())
    found: dict[str, list[int]] = {}
    for column in (features["feature_name"], features["feature"]):
        rows = pc.indices_nonzero(pc.and_(of_type, pc.is_in(column, value_set=wanted)))
        by_name = defaultdict(list)
        for name, row in zip(column.take(rows).to_pylist(), rows.to_pylist(), strict=True):
            by_name[name].append(row)
        found |= by_name
    if not found:
        example = features["feature_name"].filter(of_type)[0].as_py()
        raise OptionError(
            "unknown_feature",
            f"The dataset has none of the features in `{field}`, such as "
            f"{next(iter(sets.values()))[0]!r}. Its names are like {example!r}; case matters.",
        )
    return found
