"""What every API route shares: the bearer key, roles, JSON and the error body."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import Http404
from rest_framework import exceptions, parsers, renderers, serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project
from judgeweb.errors import Forbidden, Invalid, NotFound, Refused, TooLarge


class BearerKey(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            raise exceptions.NotAuthenticated("Send an API key in the header “Authorization: Bearer <key>”.")
        actor = Actor.for_key(token.strip())
        if actor is None:
            raise exceptions.AuthenticationFailed("This API key is unknown or has been revoked.")
        return None, actor

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class JSONRenderer(renderers.BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, *args: Any, **kwargs: Any) -> bytes:
        return msgspec.json.encode(data, enc_hook=str)


class ProjectAPI(APIView):
    """A route for the holder of a key. `roles` names the least role for each method; the key names the project."""

    authentication_classes = [BearerKey]
    permission_classes = []
    parser_classes: Any = [parsers.JSONParser]
    renderer_classes: Any = [JSONRenderer]

    roles: Mapping[str, str]
    actor: Actor
    project: Project

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        self.project_in_path = kwargs.pop("project", None)
        return super().dispatch(request, *args, **kwargs)

    def check_permissions(self, request: Request) -> None:
        assert isinstance(request.auth, Actor)
        self.actor, self.project = request.auth, request.auth.project
        if self.project_in_path not in (None, self.project.slug):
            raise Forbidden(f"This key belongs to the project “{self.project.slug}”, and opens no other.")
        method = request.method or ""
        if method not in self.roles:
            raise exceptions.MethodNotAllowed(method)
        self.actor.require(self.roles[method])

    def parse(self, serializer: type[serializers.Serializer], data: Any = None) -> dict[str, Any]:
        """The valid content of the body, or of `data`."""
        form = serializer(data=self.request.data if data is None else data)
        form.is_valid(raise_exception=True)
        return form.validated_data

    def handle_exception(self, exc: Exception) -> Response:
        match exc:
            case exceptions.ValidationError():
                exc = Invalid("; ".join(_flatten(exc.detail)))
            case Http404():
                exc = NotFound("This project has nothing with that id.")
            case RequestDataTooBig():
                exc = TooLarge(str(exc))
        match exc:
            case Refused():
                return error_reply(exc.status, exc.code, f"{exc.field}: {exc.message}" if exc.field else exc.message)
            case exceptions.APIException():
                headers = {"WWW-Authenticate": "Bearer"} if exc.status_code == 401 else {}
                return error_reply(exc.status_code, exc.default_code, str(exc.detail), headers)
            case OperationalError() | InterfaceError():
                return error_reply(503, "unavailable", "The database is not available.", {"Retry-After": "1"})
        raise exc


def error_reply(status: int, code: str, message: str, headers: dict[str, str] | None = None) -> Response:
    # Clients differ in which of the two keys they show.
    return Response({"error": code, "message": message, "detail": message}, status=status, headers=headers)


def _flatten(detail: Any, path: str = "") -> Iterator[str]:
    if isinstance(detail, str):
        yield f"{path}: {detail}" if path else detail
        return
    for key, value in detail.items() if isinstance(detail, dict) else enumerate(detail):
        anonymous = key == "non_field_errors" or (isinstance(detail, list) and isinstance(value, str))
        yield from _flatten(value, path if anonymous else f"{path}.{key}".lstrip("."))
