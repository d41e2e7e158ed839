"""What an encoder is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from semitones_engine.spec.errors import OptionError
from semitones_service.tables.source import TableSource


@dataclass(frozen=True)
class PeakOptions:
    base: int = 0
    """What a chromosome's first position is called in the peaks' names."""
    chromosomes_only: bool = False


@dataclass(frozen=True)
class Export:
    source: TableSource
    schema: pa.Schema
    batches: Iterator[pa.Table]
    """The chosen rows and columns; none is empty. Text may be dictionary-encoded."""
    paging: Callable[[], tuple[int, str | None]]
    """Once `batches` has run out: the rows on all pages, and the URL of the next."""
    peaks: PeakOptions = PeakOptions()

    def require(self, format_: str, *columns: str) -> None:
        if lacking := [name for name in columns if name not in self.schema.names]:
            raise OptionError(
                "format_not_applicable",
                f"`{format_}` needs the column `{lacking[0]}`, which the table "
                f"`{self.source.name}` lacks or `columns` left out.",
            )


def scored(batch: pa.Table) -> pa.Table:
    """Without the rows that the table `features` has for features that were not scored."""
    if "status" not in batch.column_names:
        return batch
    return batch.filter(pc.equal(batch["status"], "scored"))


def plain_type(type_: pa.DataType) -> pa.DataType:
    return type_.value_type if pa.types.is_dictionary(type_) else type_
