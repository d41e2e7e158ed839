"""Benchmarks print Markdown, which the docs take as it is."""

from collections.abc import Callable, Iterable, Mapping


def print_table(rows: Iterable[Mapping[str, object]]) -> None:
    """Rows appear as they are measured."""
    for number, row in enumerate(rows):
        if not number:
            print("\n| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(map(_text, row.values())) + " |", flush=True)


def print_parts(parts: Iterable[Callable[[], Iterable[Mapping]]], asked: list[str]) -> None:
    """A table from each part named in `asked`, or from all."""
    by_name = {part.__name__: part for part in parts}
    for name in asked or by_name:
        print(f"\n### {name}")
        print_table(by_name[name]())


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
