"""OTLP/HTTP, and tags for traces."""

import gzip
import logging
import re
import zlib
from base64 import b64decode
from contextlib import suppress
from io import BytesIO
from typing import Any

from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from google.protobuf.json_format import MessageToDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.metrics.models import Intake
from evaluations.traces import otlp, services
from evaluations.traces.ingest import ingest
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.api import BearerKey, ProjectAPI, error_reply
from judgeweb.errors import Forbidden, Invalid, Refused, TooLarge

PROTOBUF = "application/x-protobuf"
JSON = "application/json"
DECODERS = {PROTOBUF: otlp.decode_protobuf, "application/protobuf": otlp.decode_protobuf, JSON: otlp.decode_json}

log = logging.getLogger(__name__)


class Unsupported(Refused):
    status = 415
    code = "unsupported_media_type"


class BasicKey(BearerKey):
    """Langfuse's SDKs send a public and a secret key as Basic credentials. Ours goes in the secret's place."""

    def authenticate(self, request: Request) -> tuple[None, Actor]:
        scheme, _, credentials = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "basic":
            return super().authenticate(request)
        try:
            actor = Actor.for_key(b64decode(credentials).decode().rpartition(":")[2])
        except ValueError:
            actor = None
        if actor is None:
            raise exceptions.AuthenticationFailed("The secret key must be one of this server's API keys.")
        return None, actor


class Export(ProjectAPI):
    roles = {"POST": Role.INGEST}

    @extend_schema(
        summary="Send spans as OTLP/HTTP",
        request={PROTOBUF: OpenApiTypes.BINARY, JSON: OpenApiTypes.OBJECT},
        responses={(200, PROTOBUF): OpenApiTypes.BINARY, (200, JSON): OpenApiTypes.OBJECT},
    )
    def post(self, request: Request) -> HttpResponse:
        if self.media_type not in DECODERS:
            raise Unsupported(f"The Content-Type must be {PROTOBUF} or {JSON}.")
        batch = DECODERS[self.media_type](_inflated(_body(request._request), request.headers.get("Content-Encoding")))
        if batch.problems and not batch.records:
            raise (TooLarge if batch.oversized else Refused)(f"No span could be stored: {batch.summary()}.")
        ingest(project=self.project, records=batch.records)
        reply = ExportTraceServiceResponse()
        if batch.problems:
            self._count(rejected=len(batch.problems))
            reply.partial_success.rejected_spans = len(batch.problems)
            reply.partial_success.error_message = batch.summary()
            log.warning("Rejected spans for %s: %s", self.project.slug, batch.summary())
        if self.media_type == JSON:
            return Response(MessageToDict(reply))
        return HttpResponse(reply.SerializeToString(), content_type=PROTOBUF)

    @property
    def media_type(self) -> str:
        return self.request.META.get("CONTENT_TYPE", "").partition(";")[0].strip().lower()

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # The reply has the request's format, whatever the Accept header says.
        return super().perform_content_negotiation(request, force=True)

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, DatabaseError):
            # Exporters try again after a 503, and drop their spans after a 500.
            log.error("Could not store spans: %s", exc)
            reply = error_reply(503, "unavailable", "The database cannot store spans now.", {"Retry-After": "1"})
        else:
            reply = super().handle_exception(exc)
            if isinstance(exc, Refused) and not isinstance(exc, Forbidden):
                self._count(refused=1)
        if not self.media_type.endswith("protobuf"):
            return reply
        status = Status(message=reply.data["message"]).SerializeToString()
        return HttpResponse(status, status=reply.status_code, headers={**reply.headers, "Content-Type": PROTOBUF})

    def _count(self, **counts: int) -> None:
        with suppress(DatabaseError):
            Intake.objects.create(project=self.project, **counts)


class LangfuseExport(Export):
    authentication_classes = [BasicKey]


class TagsSerializer(serializers.Serializer):
    tags = serializers.ListField(child=serializers.CharField(max_length=200), max_length=services.MAX_TAGS)


class TraceTags(ProjectAPI):
    roles = {"POST": Role.INGEST}

    @extend_schema(
        summary="Add tags to a trace",
        request=TagsSerializer,
        responses=inline_serializer("Tagged", {"success": serializers.BooleanField()}),
    )
    def post(self, request: Request, trace_id: str) -> Response:
        if not re.fullmatch("[0-9a-fA-F]{32}", trace_id):
            raise Invalid("A trace id has 32 hex digits.")
        services.tag_trace(actor=self.actor, trace_id=trace_id.lower(), tags=self.parse(TagsSerializer)["tags"])
        return Response({"success": True})


def _body(request: HttpRequest) -> bytes:
    try:
        body = request.read(otlp.MAX_REQUEST_BYTES + 1)
    except OSError:
        raise Refused("The body was cut off.") from None
    return _within_limit(body, "The body")


def _inflated(body: bytes, encoding: str | None) -> bytes:
    encoding = (encoding or "identity").strip().lower()
    if encoding == "identity":
        return body
    if encoding not in ("gzip", "x-gzip", "deflate"):
        raise Unsupported("The Content-Encoding must be gzip or deflate, or absent.")
    try:
        if encoding == "deflate":
            inflater = zlib.decompressobj()
            body = inflater.decompress(body, otlp.MAX_REQUEST_BYTES + 1)
            if not inflater.eof and len(body) <= otlp.MAX_REQUEST_BYTES:
                raise EOFError
        else:
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(otlp.MAX_REQUEST_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise Refused(f"The body is cut off, or is not {encoding} data.") from None
    return _within_limit(body, "Once inflated, the body")


def _within_limit(body: bytes, what: str) -> bytes:
    if len(body) > otlp.MAX_REQUEST_BYTES:
        raise TooLarge(f"{what} is larger than the limit of {otlp.MAX_REQUEST_BYTES >> 20} MB. Send smaller batches.")
    return body
