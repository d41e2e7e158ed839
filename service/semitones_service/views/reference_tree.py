"""The distinct references as a tree. Results of release 0.1.0 give a plain list."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Node:
    number: int
    row: Row
    """Of the table `references`."""
    ends: tuple[bool, ...]
    """From the top level's children down to this one: whether each is the last of its siblings."""

    @property
    def reference(self) -> str:
        return str(self.row["reference"])

    @property
    def name(self) -> str:
        return str(self.row.get("name") or self.reference)

    @property
    def size(self) -> float:
        return float(self.row.get("effective_cells") or 0)

    @property
    def population(self) -> int:
        """How many cells have it as their population."""
        return int(self.row.get("population_cells") or 0)

    @property
    def branches(self) -> str:
        """The lines before its name, for a font of fixed width."""
        above = "".join("   " if end else "│  " for end in self.ends[:-1])
        return above + ("└─ " if self.ends[-1] else "├─ ") if self.ends else ""


def reference_tree(rows: Sequence[Row]) -> list[Node]:
    """Each parent followed by what lies inside it, and the larger of two siblings first."""
    children = defaultdict(list)
    for number, row in enumerate(rows, start=1):
        if row.get("same_as") is None:
            children[row.get("parent")].append((number, row))

    def below(parent: str | None, ends: tuple[bool, ...]) -> Iterator[Node]:
        siblings = sorted(children[parent], key=lambda child: _place(child[1]))
        for place, (number, row) in enumerate(siblings, start=1):
            own = () if parent is None else (*ends, place == len(siblings))
            yield Node(number, row, own)
            yield from below(row["reference"], own)

    return list(below(None, ()))


def _place(row: Row) -> tuple[bool, float]:
    """A tissue's round patches follow its niches."""
    return row.get("shape") == "round", -(row.get("effective_cells") or 0)
