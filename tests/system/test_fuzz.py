"""Mutated input for the three readers. Each must be taken or refused, and never raise anything else.

The suite tries a fixed few hundred of each. For a search:

    FUZZ_SECONDS=120 FUZZ_SEED=2 bin/test tests/system/test_fuzz.py
"""

import gzip
import io
import json
import os
import random
import tarfile
import time
from contextlib import suppress
from copy import deepcopy

import pytest
from django.db import transaction

from evaluations.scoring import selection, units
from evaluations.traces import otlp
from evaluations.traces.ingest import ingest
from evaluations.traces.models import Span
from judges.runtime import bundles
from judgeweb.errors import Refused
from tests.evaluations.traces import exports

SECONDS, SEED = float(os.environ.get("FUZZ_SECONDS", 0)), int(os.environ.get("FUZZ_SEED", 1))

FIELD_NAMES = """
name kind input output status model latency_ms prompt_tokens start_time session_id trace_id parent_id tags
attributes.a attributes.a.b.0 attributes."%s" attributes."" attributes.a.-1 metadata.k attributes.input.value.x
attributes."{}".",".NULL attributes.é.99999999999 eval.j.label eval.j.score eval.j.passed eval.j@0.0.explanation
eval.j.status trace_eval.t.label session_eval.s.score eval."%".label
"""
VALUES = [
    *(
        "'a'",
        "''",
        "'%'",
        "'\\'",
        "'%s'",
        "'%(x)s'",
        "'_'",
        '"q"',
        "'ß'",
        "'İ'",
        "‘x’",
        "'{'",
        "'NaN'",
        "true",
        "'true'",
    ),
    *("0", "-0.0", "1e308", "1e-400", "9" * 19, "9" * 300, "-" + "9" * 30, ".5", "'1_0'", "'٣'", "' 1 '"),
    *("'2026-06-01'", "'0001-01-01'", "'9999-12-31 23:59:59.999999'", "'0001-01-01T00:00+23:59'", "'2026-W01'"),
]
OPERATORS = ["=", "!=", "<", ">=", "CONTAINS", "NOT CONTAINS", "LIKE", "NOT LIKE"]
ODD = [
    *(None, True, 0, -1, 1.5, 1e308, 2**31, 2**63, 2**64 - 1, 2**64, 10**400, [], {}, [None], [[]], [{}], {"": None}),
    *("", " ", "\0", "\ud800", "NaN", "Infinity", "-1", "1e999", "9" * 5000, "é" * 3000, "0" * 32, "ab" * 16, "ab" * 8),
    *("{}", "[]", "null", "[null]", "[{}]", '[{"role": 1, "parts": [1, {"type": []}], "content": [{}]}]', '"\\u0000"'),
    *('{"messages": [[]], "input": {}, "total": 1e999}', '[{"role": "\\ud800", "content": "\\u0000"}]', "[" * 2000),
]


def rounds(count):
    """A generator of randomness for each round, which its number reproduces."""
    deadline, number = time.monotonic() + SECONDS, 0
    while number < count or time.monotonic() < deadline:
        yield random.Random(f"{SEED} {number}")
        number += 1
    print(f"{number} rounds")


def survive(make, take, count):
    crashes = {}
    for rng in rounds(count):
        given = make(rng)
        try:
            take(given)
        except Exception as error:
            crashes.setdefault(f"{type(error).__name__}: {error!s:.60}", f"{error!s:.300}\n  from {given!r:.1500}")
    assert not crashes, "\n".join(f"{kind}\n  {example}" for kind, example in list(crashes.items())[:8])


def spliced(rng, data, noise):
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(data))
        data = data[:at] + rng.choice([noise(), data[:0], data[at : at + 9]]) + data[at + rng.randint(0, 2) :]
    return data


def some_filter(rng, depth=0):
    field, shape = rng.choice(FIELD_NAMES.split()), rng.randrange(8 if depth < 3 else 5)
    if shape < 3:
        return f"{field} {rng.choice(OPERATORS)} {rng.choice(VALUES)}"
    if shape == 3:
        return f"{field} {rng.choice(['IN', 'NOT IN'])} ({', '.join(rng.sample(VALUES, 2))})"
    if shape == 4:
        return f"{field} IS {rng.choice(['', 'NOT'])} NULL"
    left, right = some_filter(rng, depth + 1), some_filter(rng, depth + 1)
    return [f"NOT {left}", f"({left} OR {right})", f"{left} AND {right}"][shape - 5]


def test_a_filter_is_refused_or_runs_in_the_database(project, make_spans, make_judge, run_all):
    values = ["1e999", "NaN", "٣", '{"b": ["\\u0000"]}', '{"b": [1e99999999]}', "[" * 20_000, {"b": [1]}, 2**70]
    make_spans(*({"a": value, "metadata": value, "output.value": "Hooli", "session.id": "s"} for value in values))
    for name, scope in {"j": "span", "t": "trace", "s": "session"}.items():
        run_all(make_judge(name, scope=scope))

    def make(rng):
        text = some_filter(rng)
        if rng.random() < 0.3:
            text = spliced(rng, text, lambda: rng.choice("'\"()%\\.@,-e \0\n{}é²\ud800"))
        return rng.choice(list(selection.MODELS)), text

    def take(given):
        with suppress(Refused), transaction.atomic():
            selection.units(project, *given).count()

    survive(make, take, 200)


def places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from places(value)


def sample_spans():
    """The attributes that real instrumentation sends, in each dialect."""
    bodies = [path.read_bytes() for path in sorted(exports.CAPTURES.glob("*.pb"))]
    records = [record for body in bodies for record in otlp.decode_protobuf(body).records]
    records += otlp.decode_json((exports.CAPTURES / "vercel-ai-v6.json").read_bytes()).records
    event = {"name": "gen_ai.user.message", "timeUnixNano": "1", "attributes": exports.pairs({"content": "hi"})}
    more = {"events": [event], "links": [exports.span()], "status": {"code": 2, "message": "no"}}
    plain = ({key: value for key, value in each.attributes.items() if isinstance(value, str | int)} for each in records)
    return [exports.span(2, attributes | {"session.id": "s"}, parent=1, **more) for attributes in plain]


def test_an_otlp_json_request_is_refused_or_stored_and_read_back(project):
    spans = sample_spans()

    def make(rng):
        resource = {"attributes": exports.pairs({"deployment.environment": "test"})}
        group = {"resource": resource, "scopeSpans": [{"spans": deepcopy([rng.choice(spans), exports.span()])}]}
        request = {"resourceSpans": [group]}
        for holder, key in rng.sample(list(places(request)), rng.randint(1, 5)):
            odd = deepcopy(rng.choice(ODD))
            holder[key] = exports.value(odd) if key == "value" and isinstance(odd, str | int | float) else odd
        body = json.dumps(request).encode()
        return spliced(rng, body, lambda: rng.randbytes(1)) if rng.random() < 0.1 else body

    def take(body):
        with suppress(Refused), transaction.atomic():
            ingest(project=project, records=otlp.decode_json(body).records)
            stored = list(Span.objects.values_list("pk", flat=True))
            assert len(units.spans(project, stored)) == len(stored)
            transaction.set_rollback(True)

    survive(make, take, 200)


def some_tar(rng):
    names = ["a.py", "a/b.py", "a", "./c", "../d", "/e", "é" * 90, "f\udcff", "C:g", "h\\i", "._j", ".", "k//l", "m/"]
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=rng.choice([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])) as archive:
        for name in rng.sample(names, rng.randint(1, 2)):
            content = rng.choice([b"", b"x = 1", b"\xff\0", b"9 size=1\n", b"1\n0\n1\n"])
            member = tarfile.TarInfo(name)
            member.size, member.type = len(content), rng.choice(b"00000012357SLKxg").to_bytes()
            keys = ["size", "path", "mtime", "hdrcharset", "GNU.sparse.map", "GNU.sparse.size", "GNU.sparse.major"]
            member.pax_headers = {rng.choice(keys): rng.choice(["-1", "-1024", "9" * 30, "1", "x", "nan", "", "1,2"])}
            archive.addfile(member, io.BytesIO(content))
    tar = bytearray(buffer.getvalue().rstrip(b"\0") + bytes(1024))
    for _ in range(rng.randint(0, 3)):
        start = rng.randrange(len(tar) // 512) * 512
        at = start + rng.choice([0, 124, 156, 257, 345, 386, 482, rng.randrange(500)])
        patch = rng.choice(
            [b"\xff" * 12, b"\xff" * 10 + b"\xfe\0", b"\x80" + b"\x7f" * 11, b"7" * 11, rng.randbytes(1)]
        )
        tar[at : at + len(patch)] = patch
        # With a wrong checksum, the header would not be read at all.
        tar[start + 148 : start + 156] = b"%06o\0 " % tarfile.calc_chksums(tar[start : start + 512])[0]
    packed = gzip.compress(tar, 1, mtime=0)
    return spliced(rng, packed, lambda: rng.randbytes(1)) if rng.random() < 0.1 else packed


def test_a_bundle_is_refused_in_our_words_or_survives_packing_again():
    def take(data):
        try:
            config = bundles.unpack(data)
        except ValueError as error:
            assert str(error).endswith("."), error
        else:
            assert not any(name.startswith("/") or ".." in name.split("/") for name in bundles.contents(config))
            assert bundles.unpack(bundles.pack(config)) == config

    survive(some_tar, take, 600)


def test_a_bundle_with_a_word_for_a_number_in_its_header_is_called_unreadable():
    member = tarfile.TarInfo("a.py")
    member.pax_headers = {"GNU.sparse.map": "x"}
    with pytest.raises(ValueError, match="not a readable"):
        bundles.unpack(gzip.compress(member.tobuf() + bytes(1024)))
