"""How a route is described in the OpenAPI document: with its key, its role and the error body."""

from typing import Any

import msgspec
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from rest_framework import serializers

TAGS = {
    "judges.api": "Judges",
    "evaluations.traces": "Sending traces",
    "evaluations.browse": "Spans",
    "evaluations.runs": "Runs",
    "evaluations.live": "Live scoring",
    "evaluations.review": "Review",
    "evaluations.datasets": "Datasets",
    "evaluations.experiments": "Example runs",
    "evaluations.experiments.api.legacy": "Legacy SDK",
    "judges.providers": "Model providers",
}
"""By the view's module, in the order of the page. Any other module gives its second name."""


class Error(serializers.Serializer):
    error = serializers.CharField(help_text="A code, such as invalid, forbidden, not_found or conflict.")
    message = serializers.CharField(help_text="What to change. It starts with the field's path if one is at fault.")
    detail = serializers.CharField(help_text="The message again, for clients that read this key.")


class RouteSchema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            body = {"application/json": {"schema": self.resolve_serializer(Error, "response").ref}}
            operation["responses"]["4XX"] = {"description": "A refusal, which changed nothing.", "content": body}
            operation["x-role"] = str(self.view.roles[self.method]) or "any"  # type: ignore[attr-defined]
        return operation

    def get_description(self) -> str:  # type: ignore[override]
        # A class's docstring is written for readers of the code, and a method's for users of the route.
        return " ".join((getattr(self.view, self.method.lower()).__doc__ or "").split())

    def get_tags(self) -> list[str]:
        module = type(self.view).__module__
        known = max((prefix for prefix in TAGS if module.startswith(prefix)), key=len, default=None)
        return [TAGS[known] if known else module.split(".")[1].capitalize()]


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = "judgeweb.api.BearerKey"
    name = "apiKey"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class BasicKeyScheme(OpenApiAuthenticationExtension):
    target_class = "judgeweb.api.BearerKey"
    match_subclasses = True
    priority = -1
    name = "apiKeyAsPassword"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "basic"}


def struct_schema(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """The schema of a msgspec type, with no references."""
    (root,), definitions = msgspec.json.schema_components([struct], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(definitions[node["$ref"]])
        return {key: inlined(value) for key, value in node.items() if key != "discriminator"}

    return inlined(root)
