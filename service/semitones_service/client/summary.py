"""A finished job, told on a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from semitones_service.client.finished import Document, Finished
from semitones_service.views.reference_tree import Node, reference_tree

_MARKERS = 5
_CHANGES = 4
_WIDTH = 70
_LISTED = {"labels": ("label", "n_cells"), "modules": ("module", "n_features", "name")}
"""Tables that are printed as they are, and their columns."""


def summary(finished: Finished) -> str:
    dataset, tables = finished.dataset, finished.table_names
    blocks = [[f"{dataset['n_cells']:,} cells x {dataset['n_features']:,} features."]]
    if "references" in tables:
        references = finished.rows("references")
        nodes = reference_tree(references)
        populations = [node for node in nodes if node.population]
        if "same_as" in references[0]:
            blocks[0][0] += (
                f" {len(nodes)} of {len(references)} references are distinct, and "
                f"{len(populations)} of those are populations."
            )
        blocks.append(_tree(finished, nodes))
        if "changes" in tables:
            blocks += _changes(finished, populations or nodes)
    for name, columns in _LISTED.items():
        if name in tables:
            rows = [[row[column] for column in columns] for row in finished.rows(name)]
            blocks.append(_aligned([columns, *rows]))
    notices = dataset["warnings"] + finished.job["warnings"]
    blocks.append([f"Note: {notice['detail']}" for notice in notices])
    # A name from a file must not steer the terminal.
    return "".join(
        "".join(letter if letter.isprintable() else "?" for letter in line) + "\n"
        for block in filter(None, blocks)
        for line in (*block, "")
    )


def _tree(finished: Finished, nodes: list[Node]) -> list[str]:
    table = next((name for name in ("markers", "scores") if name in finished.table_names), None)
    best = _best(finished.rows(table, top=_MARKERS, direction="positive") if table else [])
    title = {"markers": "Top markers", "scores": "Top scores, untested", None: ""}[table]
    rows: list[Sequence[Any]] = [("", "Reference", "Cells", "As population", title)]
    for node in nodes:
        names = best.get(node.reference, "(none)" if table else "")
        sizes = (round(node.size) or "", node.population or "")
        rows.append((node.number, node.branches + node.name, *sizes, names))
    return _aligned(rows)


def _changes(finished: Finished, nodes: list[Node]) -> Iterator[list[str]]:
    abundance = {(row["level"], row["reference"]): row for row in finished.rows("abundance")}
    for level in dict.fromkeys(level for level, _ in abundance):
        query = {"level": [level], "top": _CHANGES}
        up, down = (
            finished.rows("changes", direction=d, **query) for d in ("positive", "negative")
        )
        rises, falls = (_best([r for r in rows if r["significant"]]) for rows in (up, down[::-1]))
        rows: list[Sequence[Any]] = [("", "Population", "Abundance", "Up", "Down")]
        for node in nodes:
            row = abundance[level, node.reference]
            change = f"x{2 ** row['log2_fold_change']:.2g}" if row["significant"] else "-"
            none = "-" if node.row["tested"] else "(not tested)"
            found = (each.get(node.reference, none) for each in (rises, falls))
            rows.append((node.number, node.name, change, *found))
        baseline = finished.job["resolved"]["baseline"]
        yield [f"Significant changes in {level} against {baseline}:", *_aligned(rows)]


def _best(rows: list[Document]) -> dict[str, str]:
    names = defaultdict(list)
    for row in rows:
        names[row["reference"]].append(row["feature_name"])
    return {reference: _line_of(own) for reference, own in names.items()}


def _line_of(names: list[str]) -> str:
    """Peaks have long names, so fewer of them fit."""
    return " ".join(names[: max(_WIDTH // max(*map(len, names), 1), 1)])


def _aligned(rows: Sequence[Sequence[Any]]) -> list[str]:
    """Columns with numbers are set to the right."""
    columns = []
    for column in zip(*rows, strict=True):
        texts = [f"{value:,}" if isinstance(value, int) else value for value in column]
        pad = str.rjust if any(isinstance(value, int) for value in column) else str.ljust
        width = max(map(len, texts))
        columns.append([pad(text, width) for text in texts])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
