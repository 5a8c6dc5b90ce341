"""The OpenAPI document, laid out for its page."""

import json
from dataclasses import dataclass, field
from typing import Any

from judgeweb.openapi.schema import TAGS

Schema = dict[str, Any]

PROJECT_PREFIX = "/v1/projects/{project}/"
_LIMITS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "maxLength": "up to {} characters",
    "maxItems": "up to {}",
}


@dataclass
class Field:
    name: str
    type: str
    required: bool = False
    description: str = ""
    fields: list["Field"] = field(default_factory=list)


@dataclass
class Route:
    id: str
    method: str
    path: str
    summary: str
    description: str
    role: str
    media_type: str
    parts: list[tuple[str, list[Field]]]

    @property
    def short_path(self) -> str:
        return self.path.replace(PROJECT_PREFIX, "…/")


class Outline:
    def __init__(self, document: Schema) -> None:
        self.document = document

    def sections(self) -> list[tuple[str, list[Route]]]:
        routes: dict[str, list[Route]] = {tag: [] for tag in TAGS.values()}
        for path, operations in self.document["paths"].items():
            for method, operation in operations.items():
                routes.setdefault(operation["tags"][0], []).append(self._route(path, method, operation))
        return [(tag, found) for tag, found in routes.items() if found]

    def error_fields(self) -> list[Field]:
        return self._field("", self.document["components"]["schemas"]["Error"]).fields

    def _route(self, path: str, method: str, operation: Schema) -> Route:
        query = [
            self._field(each["name"], each["schema"] | each, required=each.get("required", False))
            for each in operation.get("parameters", ())
            if each["in"] == "query"
        ]
        media_type, body = self._content(operation.get("requestBody", {}))
        reply = self._content(operation["responses"].get("200", {}))[1]
        return Route(
            id=operation["operationId"],
            method=method.upper(),
            path=path,
            summary=operation.get("summary", ""),
            description=operation.get("description", ""),
            role=operation["x-role"],
            media_type=media_type,
            parts=[part for part in (("Query", query), ("Body", body), ("Reply", reply)) if part[1]],
        )

    def _content(self, message: Schema) -> tuple[str, list[Field]]:
        for media_type, content in message.get("content", {}).items():
            whole = self._field(media_type, content["schema"])
            return media_type, whole.fields if whole.type == "object" and whole.fields else [whole]
        return "", []

    def _field(self, name: str, schema: Schema, *, required: bool = False) -> Field:
        schema = self._resolved(schema)
        if options := schema.get("oneOf") or schema.get("anyOf"):
            shapes = [self._field(self._resolved(each).get("title", ""), each) for each in options]
            nested = [shape for shape in shapes if shape.fields]
            kind, fields = " or ".join(dict.fromkeys(shape.type for shape in shapes)), nested
            if len(nested) == 1:
                fields = nested[0].fields
        elif "items" in schema:
            item = self._field("", schema["items"])
            kind, fields = _type(schema).replace("array", f"list of {item.type}"), item.fields
        else:
            needed = schema["required"] if isinstance(schema.get("required"), list) else []
            properties = schema.get("properties", {}).items()
            kind, fields = _type(schema), [self._field(key, each, required=key in needed) for key, each in properties]
        notes = [text.format(f"{schema[key]:,.15g}") for key, text in _LIMITS.items() if key in schema]
        if schema.get("default") not in (None, ""):
            notes.append(f"default {json.dumps(schema['default'])}")
        return Field(name, ", ".join([kind, *notes]), required, schema.get("description", ""), fields)

    def _resolved(self, schema: Schema) -> Schema:
        if "allOf" in schema:
            return self._resolved(schema["allOf"][0]) | {key: schema[key] for key in schema if key != "allOf"}
        if "$ref" not in schema:
            return schema
        name = schema["$ref"].rpartition("/")[2]
        return {"title": name} | self.document["components"]["schemas"][name]


def _type(schema: Schema) -> str:
    if "enum" in schema:
        return " or ".join(map(json.dumps, schema["enum"]))
    kinds = schema.get("type", "any JSON")
    kinds = [kinds] if isinstance(kinds, str) else kinds
    return " or ".join(schema.get("format", kind) if kind == "string" else kind for kind in kinds)
