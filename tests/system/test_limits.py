"""Each stated limit on input, passed by far, with the process's memory and processor time capped.

The sandbox's own limits are tried in tests/judges/runtime/test_limits.py.
"""

import base64
import gzip
import io
import json
import re
import resource
import signal
import tarfile
import zipfile
from contextlib import contextmanager
from functools import cache

import psutil
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.evaluations.traces.exports import JSON, PROTOBUF, as_json, as_protobuf, pairs, post, proto_span, span
from tests.fixtures import keyword_config, signed_in
from tests.judges.api import bodies

MB = 2**20
MEMORY, SECONDS = 1024 * MB, 10
MANY = 2_000_000
CHECK = keyword_config(["a"])["expression"]


class OutOfTime(BaseException):
    pass


@contextmanager
def capped():
    """Processor time, unlike the clock, does not depend on what else the machine is doing."""

    def stop(*_):
        raise OutOfTime

    limits, handler = resource.getrlimit(resource.RLIMIT_DATA), signal.signal(signal.SIGPROF, stop)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + MEMORY, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_DATA, limits)


@cache
def gigabytes(byte=b"\0"):
    """Members of a gzip file simply follow each other."""
    return gzip.compress(byte * MB) * 4096


def nested(depth, wrap, value):
    return value if not depth else wrap(nested(depth - 1, wrap, value))


def with_resource(size, spans):
    group = {"resource": {"attributes": pairs({"a": "x" * size})}, "scopeSpans": [{"spans": [span()] * spans}]}
    return json.dumps({"resourceSpans": [group]}).encode()


def deep_attribute(depth):
    value = '{"arrayValue":{"values":[' * depth + "]}}" * depth
    return as_json(span(attrs={"a": "?"})).replace(b'{"stringValue": "?"}', value.encode())


def empty_spans(count):
    return b'{"resourceSpans":[{"scopeSpans":[{"spans":[' + b"{}," * count + b"{}]}]}]}"


EXPORTS = {
    "size": (lambda: bytes(100 * MB), PROTOBUF, "64 MB"),
    "inflated size": (gigabytes, "gzip", "64 MB"),
    "spans, as protobuf": (lambda: as_protobuf(*[{}] * 100_000) * 250, PROTOBUF, "100,000"),
    "spans, as JSON": (lambda: empty_spans(5_000_000), JSON, "100,000"),
    "objects": (lambda: empty_spans(20_000_000), JSON, "6,000,000"),
    "resource": (lambda: with_resource(MB, 20_000), JSON, "256 MB"),
    "span, as protobuf": (lambda: as_protobuf(proto_span(1, "x" * 60 * MB)), PROTOBUF, "16 MB"),
    "span, as JSON": (lambda: as_json(span(attrs={"a": "x" * 60 * MB})), JSON, "16 MB"),
    "nesting": (lambda: deep_attribute(1_000_000), JSON, "32 levels"),
    "session id": (lambda: as_json(span(attrs={"session.id": "s" * MB})), JSON, "500"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_export(name, api):
    make, kind, limit = EXPORTS[name]
    body, headers = make(), {"HTTP_CONTENT_ENCODING": kind} if kind == "gzip" else {}
    with capped():
        reply = post(api, body, JSON if headers else kind, **headers)
    assert reply.status_code in (400, 413) and limit.encode() in reply.content, reply.content[:300]


def test_brackets_inside_text_are_not_counted_as_objects(api):
    assert post(api, as_json(span(attrs={"a": '\\"' + "[]" * 7_000_000}))).status_code == 200


def template(expression):
    return bodies.new_judge(config={"expression": expression})


def code(packed=None, **more):
    config = bodies.bundle(**more) | ({"bundleBase64": base64.b64encode(packed).decode()} if packed else {})
    return bodies.new_judge("custom", config)


def many_files():
    return gzip.compress(tarfile.TarInfo("a").tobuf() * 40_000)


def filtered(text):
    return bodies.new_judge(advancedSettings={"filter": text})


TRACE = "ab" * 16
REQUESTS = {
    "body": ("judges", lambda: {"a": "x" * 100 * MB}, "32 MB"),
    "body's nesting": ("judges", lambda: b"[" * 30 * MB, "64 levels"),
    "filter's length": ("judges", lambda: filtered("name = 'a' OR " * MANY), "20,?000"),
    "filter's brackets": ("judges", lambda: filtered("(name=1 OR " * 1500 + "name=1" + ")" * 1500), "32 deep"),
    "filter's NOTs": ("judges", lambda: filtered("NOT " * 4900 + "name = 1"), "32 deep"),
    "judge's name": ("judges", lambda: bodies.new_judge(name="x" * 30 * MB), "100"),
    "labels": ("judges", lambda: bodies.new_judge(outputs=[{"name": "a"}] * MANY), "100"),
    "checks": ("judges", lambda: template({"all": [CHECK] * 300_000}), "100"),
    "checks' nesting": ("judges", lambda: template(nested(50, lambda inner: {"not": inner}, CHECK)), "10"),
    "keywords": ("judges", lambda: template(CHECK | {"keywords": list(map(str, range(MANY)))}), "10,?000"),
    "keyword": ("judges", lambda: template(CHECK | {"keywords": ["x" * 100_000]}), "1,?000"),
    "pattern": ("judges", lambda: template({"check": "regex", "field": "output", "pattern": "(a" * MANY}), "10,?000"),
    "schema": (
        "judges",
        lambda: template({"check": "json_schema", "field": "output", "schema": {"enum": list(range(MANY))}}),
        "1,000,000",
    ),
    "prompt": ("judges", lambda: bodies.new_judge("prompt", bodies.PROMPT | {"prompt": "{a}" * MANY}), "100,?000"),
    "bundle's size": ("judges", lambda: code(gigabytes()), "20 MB"),
    "bundle's files": ("judges", lambda: code(many_files()), "500 files"),
    "bundle's paths": ("judges", lambda: code(files={"a/" * 50_000 + "b.py": ""}), "255 bytes"),
    "requirements": ("judges", lambda: code(requirements="".join(f"p{n}\n" for n in range(MANY))), r"\b200\b|at most"),
    "tags": (f"traces/{TRACE}/tags", lambda: {"tags": ["a"] * MANY}, "100"),
    "tag": (f"traces/{TRACE}/tags", lambda: {"tags": ["a" * 30 * MB]}, "200"),
    "checked judges": ("check", lambda: {"judges": ["a"] * MANY, "span": {"attributes": {}}}, "20"),
    "evaluated traces": ("traces/evaluate", lambda: {"trace_ids": ["a"] * MANY}, "100"),
    "reviews": ("judges/{judge}/reviews", lambda: {"reviews": [{"label": 1}] * MANY}, "1,?000"),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_api_request(name, api, make_judge):
    path, make, limit = REQUESTS[name]
    path, body = path.format(judge=make_judge("there").judge_id), make()
    body = body if isinstance(body, bytes) else json.dumps(body, separators=",:").encode()
    with capped():
        reply = api.generic("POST", path, body, JSON)
    assert reply.status_code in (413, 422) and re.search(limit, reply.json()["message"]), reply.content[:300]
    assert len(reply.content) < 10_000


def workbook_of_shared_text():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("[Content_Types].xml", "")
        with archive.open("xl/sharedStrings.xml", "w") as part:
            for _ in range(260):
                part.write(bytes(MB))
    return buffer.getvalue()


JUDGE_FILE = b"judgeweb_evaluator: 1\nname: "
FILES = {
    "line.csv.gz": (lambda: gigabytes(b"a"), "64 MB"),
    "value.json.gz": (lambda: gzip.compress(b'[{"input": "') + gigabytes(b"a"), "64 MB"),
    "columns.csv": (lambda: ",".join(["input", "output", *(f"c{n}" for n in range(MANY))]).encode(), "2,000"),
    "shared.xlsx": (workbook_of_shared_text, "256 MB"),
    "levels.yaml": (lambda: JUDGE_FILE + b"[" * MANY, "100"),
    "values.yaml": (lambda: JUDGE_FILE + b"[" + b"1," * 10 * MANY + b"]", "1,000,000"),
    "aliases.yaml": (lambda: JUDGE_FILE + b"[&a [1, 1], &b [*a, *a], &c [*b, *b]]", "alias"),
}


@pytest.mark.parametrize("name", FILES)
def test_uploaded_file(name, admin, project):
    make, limit = FILES[name]
    client, file = signed_in(admin), SimpleUploadedFile(name, make())
    with capped():
        reply = client.post(f"/p/{project.slug}/import/", {"file": file}, follow=True)
    assert limit in reply.context["error"]
