"""A job's request and outcome without their large fields, so that lists stay small."""

from pydantic_core import to_json

from semitones_store.records import Document

MAX_FIELD_BYTES = 10_000


def brief_of(request: Document, outcome: Document | None) -> Document:
    """The fields of a job in a list. `omitted` names those that were left out."""
    omitted: list[str] = []

    def small_fields(prefix: str, document: Document) -> Document:
        large = [name for name, value in document.items() if len(to_json(value)) > MAX_FIELD_BYTES]
        omitted.extend(prefix + name for name in large)
        return {name: value for name, value in document.items() if name not in large}

    fields = {"request": request, **(outcome or {})}
    options = {
        name: small_fields(f"{name}.", document)
        for name in ("request", "resolved")
        if (document := fields.pop(name, None)) is not None
    }
    return {**options, **small_fields("", fields), "omitted": omitted}
