"""What a result folder holds, and under which names."""

from pydantic import BaseModel

FORMAT_VERSION = 1
CONTENTS_FILE = "results.json"


class TableSummary(BaseModel):
    name: str
    n_rows: int
    columns: list[str]


class Contents(BaseModel):
    format_version: int = FORMAT_VERSION
    tables: list[TableSummary]
    arrays: list[str] = []
    sizes: dict[str, int] = {}
    """The bytes of each file, by which a copy that is cut short is told."""


def table_file(name: str) -> str:
    return f"{name}.arrow"


def index_file(name: str) -> str:
    return f"{name}.index"


def array_file(position: int) -> str:
    return f"array-{position}.npy"
