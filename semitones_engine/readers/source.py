"""What every reader hands on: names and annotations in memory, and matrices as streams."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
from numpy.typing import NDArray

from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_engine.spec.summary import Notice


class Entries(NamedTuple):
    """Part of a matrix. Positions are in range; they may be in any order, and may repeat."""

    cells: Int32s
    features: Int32s
    values: Float32s
    done: float
    """The share of the matrix that has been read."""

    def transposed(self) -> "Entries":
        return self._replace(cells=self.features, features=self.cells)


@dataclass(frozen=True)
class Features:
    ids: pa.Array
    columns: dict[str, pa.Array] = field(default_factory=dict)
    """Text columns under their names in the file; symbols, types and genomes are found there."""
    types: pa.Array | None = None
    """Each feature's type, if it is settled already."""


@dataclass(frozen=True)
class SourceMatrix:
    features: Features
    entries: Iterator[Entries]


class Notices(list[Notice]):
    def add(self, code: str, detail: str) -> None:
        notice = Notice(code=code, detail=detail)
        if notice not in self:
            self.append(notice)


@dataclass
class Source:
    cells: pa.Array
    matrices: dict[str, SourceMatrix]
    """The main matrix comes first."""
    columns: dict[str, pa.Array] = field(default_factory=dict)
    embeddings: dict[str, NDArray[Any]] = field(default_factory=dict)


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names from a file as a message shows them: quoted, and neither too many nor too long."""
    names = list(names)
    shown = ", ".join(repr(name[:200]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
