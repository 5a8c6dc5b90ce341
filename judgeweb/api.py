"""What every API route shares: the bearer key, roles, JSON and the error body."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.db import DataError, InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import page_not_found
from rest_framework import exceptions, parsers, renderers, serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from judgeweb import storable
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project
from judgeweb.errors import Forbidden, Invalid, NotFound, Refused, TooLarge

MAX_BODY_MEGABYTES = 32
MAX_BODY_DEPTH = 64

ANY_KEY = ""
"""In `roles`: open to a key of any role."""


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


class JSONParser(parsers.BaseParser):
    """Gives only data that can be stored: NUL and half a surrogate pair get substitutes, and NaN becomes text."""

    media_type = "application/json"

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        check_size(parser_context["request"])
        try:
            return parse_json(stream.read())
        except OSError:
            raise Refused("The body was cut off.") from None


def check_size(request: Request) -> None:
    if int(request.META.get("CONTENT_LENGTH") or 0) > MAX_BODY_MEGABYTES * 2**20:
        raise TooLarge(f"The body is larger than the limit of {MAX_BODY_MEGABYTES} MB.")


def parse_json(text: str | bytes, field: str = "") -> Any:
    try:
        return storable.clean(storable.loads(text), MAX_BODY_DEPTH)
    except storable.TooDeep:
        raise Invalid(f"The JSON is nested deeper than the limit of {MAX_BODY_DEPTH} levels.", field=field) from None
    except ValueError as error:
        raise Invalid(f"This is not valid JSON: {error}", field=field) from None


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
    parser_classes: Any = [JSONParser]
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
        if self.roles[method] != ANY_KEY:
            self.actor.require(self.roles[method])
        if "\0" in request.path or any("\0" in value for value in request.query_params.values()):
            raise Invalid("The address holds a NUL character.")

    def parse(self, serializer: type[serializers.Serializer], data: Any = None) -> dict[str, Any]:
        """The valid content of the body, or of `data`."""
        form = serializer(data=self.request.data if data is None else data)
        _check_lengths(form, form.initial_data)
        form.is_valid(raise_exception=True)
        return form.validated_data

    def handle_exception(self, exc: Exception) -> Response:
        match exc:
            case exceptions.ValidationError():
                exc = Invalid("; ".join(problems(exc.detail)))
            case Http404():
                exc = NotFound("This project has nothing with that id.")
            case RequestDataTooBig():
                exc = TooLarge(str(exc))
            case SuspiciousOperation():
                exc = Refused(str(exc))
            case DataError():
                exc = Invalid(f"A value cannot be stored: {str(exc).splitlines()[0]}")
        match exc:
            case Refused():
                return error_reply(exc.status, exc.code, f"{exc.field}: {exc.message}" if exc.field else exc.message)
            case exceptions.APIException():
                headers = {"WWW-Authenticate": "Bearer"} if exc.status_code == 401 else {}
                return error_reply(exc.status_code, exc.default_code, str(exc.detail), headers)
            case OperationalError() | InterfaceError():
                return error_reply(503, "unavailable", "The database is not available.", {"Retry-After": "1"})
        raise exc


def _check_lengths(field: serializers.Field, value: Any, path: str = "") -> None:
    """DRF looks at a list's length only after it has validated every item, however many there are."""
    if isinstance(field, serializers.Serializer) and isinstance(value, dict):
        for name, part in field.fields.items():
            _check_lengths(part, value.get(name), f"{path}.{name}".lstrip("."))
    elif isinstance(field, serializers.ListField) and isinstance(value, list):
        longest = field.max_length
        if longest is not None and len(value) > longest:
            raise Invalid(field.error_messages["max_length"].format(max_length=longest), field=path)


def error_reply(status: int, code: str, message: str, headers: dict[str, str] | None = None) -> Response:
    return Response(_error_body(code, message), status=status, headers=headers)


def error_response(status: int, code: str, message: str) -> JsonResponse:
    """The same reply, for a view that is not a `ProjectAPI`."""
    return JsonResponse(_error_body(code, message), status=status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """The site's 404: the error body for an API client, and the page for anyone else."""
    if not request.path.startswith(("/v1/", "/otel/")) and "Authorization" not in request.headers:
        return page_not_found(request, exception)
    return error_response(404, "not_found", f"There is nothing at {request.path}. /v1/openapi.json lists the routes.")


def _error_body(code: str, message: str) -> dict[str, str]:
    # Clients differ in which of the two keys they show.
    return {"error": code, "message": message, "detail": message}


def problems(detail: Any, path: str = "") -> Iterator[str]:
    """A serializer's errors, each after the path of its field."""
    if isinstance(detail, str):
        yield f"{path}: {detail}" if path else detail
        return
    for key, value in detail.items() if isinstance(detail, dict) else enumerate(detail):
        anonymous = key == "non_field_errors" or (isinstance(detail, list) and isinstance(value, str))
        yield from problems(value, path if anonymous else f"{path}.{key}".lstrip("."))
