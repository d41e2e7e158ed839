"""Finishes the OpenAPI document, so that a client generated from it works on every route."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from fastapi import FastAPI

Node = dict[str, Any]

_JSON = "application/json"
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def finish_document(app: FastAPI) -> None:
    draft = app.openapi
    app.openapi = cache(lambda: finished(draft()))  # type: ignore[method-assign]


def finished(draft: Node) -> Node:
    document: Node = json.loads(json.dumps(draft))
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    for operation in operations:
        _declare_files(operation)
    inputs = [p["schema"] for operation in operations for p in operation.get("parameters", [])]
    for operation in operations:
        bodies = operation.get("requestBody", {}).get("content", {})
        inputs += [body["schema"] for body in bodies.values()]
    # A generated client sends every declared default, which would override `from` and `preset`.
    for schema in _reachable(inputs, document["components"]["schemas"]):
        _move_default_to_description(schema)
    for operation in operations:
        for parameter in operation.get("parameters", []):
            if "description" in parameter["schema"]:
                parameter["description"] = parameter["schema"]["description"]
    return document


def _declare_files(operation: Node) -> None:
    """A generator decodes an answer by the first media type that it knows, whatever was sent."""
    answer = operation["responses"].get("200", {})
    content = answer.get("content", {})
    if not any(media.get("schema", {}).get("format") == "binary" for media in content.values()):
        return
    parameters = {parameter["name"]: parameter for parameter in operation.get("parameters", [])}
    if _JSON not in content:
        answer["content"] = _BYTES | content
        if "extension" in parameters:
            operation["parameters"].remove(parameters["format"])
    elif "format" in parameters:
        # It would parse a file as JSON, so files are left to the route that ends in an extension.
        parameters["format"]["schema"]["enum"] = ["json"]


def _reachable(schemas: list[Node], components: dict[str, Node]) -> Iterator[Node]:
    """These schemas, and all that they hold or refer to."""
    waiting, unseen = list(schemas), dict(components)
    while waiting:
        yield (schema := waiting.pop())
        if referred := unseen.pop(schema.get("$ref", "").rpartition("/")[2], None):
            waiting.append(referred)
        waiting += schema.get("properties", {}).values()
        for keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
            waiting += schema.get(keyword, [])
        for keyword in ("items", "additionalProperties"):
            if isinstance(schema.get(keyword), dict):
                waiting.append(schema[keyword])


def _move_default_to_description(schema: Node) -> None:
    default = schema.pop("default", None)
    # An object's fields each say their own.
    if default not in (None, "", []) and not isinstance(default, dict):
        text = default if isinstance(default, str) else json.dumps(default)
        schema["description"] = f"{schema.get('description', '')} Default: `{text}`.".lstrip()
