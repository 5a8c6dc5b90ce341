import json

import pytest

from tests.judges.api.bodies import create, lookup, new_judge


def send(api, method, path, text):
    return api.generic(method, path, text, content_type="application/json")


def test_nul_and_half_a_surrogate_pair_are_stored_as_substitutes(api):
    created = create(api)
    send(api, "PATCH", f"judges/{created['judge_id']}", r'{"update": {"judgeDescription": "a\u0000b\ud83d"}}')
    assert lookup(api, created)["judge_description"] == "a␀b\ufffd"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        (b"\xff\xfe\xfa", "not valid JSON"),
        ("[]", "Expected a dictionary"),
        ("9" * 5000, "not valid JSON"),
        ("[" * 100 + "]" * 100, "limit of 64 levels"),
        ("[" * 100_000, "limit of 64 levels"),
        (json.dumps(new_judge(advancedSettings={"threshold": float("nan")})), "threshold: A valid number"),
    ],
    ids=range(7),
)
def test_a_broken_body_is_refused_with_its_cause(api, text, cause):
    reply = send(api, "POST", "judges", text)
    assert reply.status_code == 422
    assert cause in reply.json()["message"]


def test_a_large_body_is_read_up_to_the_limit(api):
    assert api.post("judges", new_judge() | {"padding": "x" * 4 * 2**20}).status_code == 200
    reply = send(api, "POST", "judges", b" " * (32 * 2**20 + 1))
    assert (reply.status_code, "32 MB" in reply.json()["message"]) == (413, True)


def test_nul_in_the_address_is_refused(api):
    assert api.get("judges?version=%00").status_code == 422


@pytest.mark.parametrize("path", ["/v1/nothing", "judges/not-an-id/versions"])
def test_an_unknown_path_gets_the_error_body(api, path):
    reply = api.get(path)
    assert (reply.status_code, reply.json()["error"]) == (404, "not_found")


def test_a_misspelt_key_starts_no_uncapped_run_and_clears_no_gate(api, make_judge, make_spans):
    judge, [span] = make_judge().judge_id, make_spans("Hello")
    review = {"trace_id": span.trace_id, "spanId": "ab" * 8, "label": "ok"}
    provider = {"name": "Mine", "kind": "openai", "api_key": "k", "models": {"lite": "small"}, "baseUrl": "x"}
    replies = {
        "costCap": api.post("runs", {"judge_id": judge, "costCap": 1}),
        "min_accuracy": api.put(f"judges/{judge}/gates", {"min_accuracy": 90}),
        "reviews.0.spanId": api.post(f"judges/{judge}/reviews", {"reviews": [review]}),
        "baseUrl": api.post("providers", provider),
    }
    for key, reply in replies.items():
        assert (reply.status_code, reply.json()["message"].startswith(f"{key}: Unknown key")) == (422, True)
