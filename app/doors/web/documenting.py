"""Pieces of the OpenAPI document, for routes that read their own bodies."""

from typing import Any

from pydantic import TypeAdapter

JsonObject = dict[str, Any]


def inlined(adapter: TypeAdapter[Any]) -> JsonObject:
    schema = adapter.json_schema()
    definitions = schema.pop("$defs", {})

    def expand(node: Any) -> Any:
        if isinstance(node, list):
            return [expand(item) for item in node]
        if not isinstance(node, dict):
            return node
        if isinstance(reference := node.get("$ref"), str):
            return expand(definitions[reference.rpartition("/")[2]])
        return {key: expand(value) for key, value in node.items()}

    return dict(expand(schema))


def request_body(schema: JsonObject, example: Any) -> JsonObject:
    return {"required": True, "content": {"application/json": {"schema": schema, "example": example}}}
