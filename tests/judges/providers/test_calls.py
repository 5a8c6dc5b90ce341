import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from itertools import pairwise

import httpx2
import pytest

from judges import scoring
from judges.providers import failures, protocols
from judges.providers.models import Provider
from judges.providers.pins import Route
from judges.runtime.types import Halt
from judgeweb.work import release_connection
from tests.support.mock_provider import KEY, CutOff, Error, verdict

both_protocols = pytest.mark.parametrize("kind", ["openai", "anthropic"])


def score(version, *outputs):
    return scoring.score(version, [{"output": output} for output in outputs])


@both_protocols
def test_passing_failures_end_in_one_verdict(kind, add_provider, make_llm_judge, mock):
    add_provider(kind)
    version = make_llm_judge()
    mock.script = [Error(429, headers={"Retry-After": "0.3"}), Error(529)]
    assert score(version, "Hooli")[0].label == "flagged"
    assert next(later.at - earlier.at for earlier, later in pairwise(mock.requests)) >= 0.3
    assert len(mock.requests) == 3

    mock.script = [Error(500, "Overheated")] * 3
    [outcome] = score(version, "Again")
    assert (outcome.status, outcome.score, outcome.explanation) == ("failed", None, "“Mock” failed (500: Overheated).")


def test_a_timeout_is_tried_again(provider, make_llm_judge, mock, monkeypatch):
    monkeypatch.setattr(protocols, "TIMEOUT", httpx2.Timeout(1))
    mock.answer = lambda request: time.sleep(1.2 if len(mock.requests) == 1 else 0) or verdict(request)
    assert score(make_llm_judge(), "Hooli")[0].label == "flagged"
    assert len(mock.requests) >= 2


@pytest.mark.parametrize(
    ("status", "said", "headers", "kind", "words"),
    [
        (429, "insufficient_quota", {}, Halt, "out of credit"),
        (400, "Your credit balance is too low", {}, Halt, "out of credit"),
        (404, "", {}, Halt, "no model “m”"),
        (413, "", {}, failures.Rejected, "context window"),
        (503, "", {"Retry-After": "soon"}, failures.Transient, "failed"),
    ],
)
def test_what_an_error_means(status, said, headers, kind, words):
    response = httpx2.Response(status, json={"error": {"message": said}}, headers=headers)
    error = failures.of_status(Route(Provider(name="P"), "m"), response, "")
    assert (type(error), words in str(error)) == (kind, True)


def test_retry_after_may_be_a_date():
    response = httpx2.Response(429, headers={"Retry-After": formatdate(time.time() + 100, usegmt=True)})
    assert 60 < failures.of_status(Route(Provider(), "m"), response, "").wait <= 100


@both_protocols
def test_options_that_a_model_refuses_are_dropped_and_noted(kind, add_provider, make_llm_judge, mock):
    def picky(request):
        if "temperature" in request.body:
            return Error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if kind == "openai" and "max_tokens" in request.body:
            return Error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return Error(400, "This model does not support structured outputs.") if request.schema else "Flagged. Hooli"

    add_provider(kind)
    score(make_llm_judge("plain"), "Hooli")
    assert "temperature" not in mock.requests[0].body
    assert mock.requests[0].schema["properties"]["label"]["enum"] == ["flagged", "ok"]

    mock.answer, version = picky, make_llm_judge(config={"temperature": 0})
    [outcome] = score(version, "Hooli")
    assert (outcome.label, len(outcome.metadata["notes"])) == ("flagged", 2)
    learning = len(mock.requests)
    score(version, "Hooli again")
    assert len(mock.requests) == learning + 1


@both_protocols
def test_token_limits_and_unreadable_replies_are_errors_that_say_why(kind, add_provider, make_llm_judge, mock):
    add_provider(kind, concurrency=1)
    mock.script = [CutOff('{"explanation": "It is ok bec'), Error(400, "prompt is too long: 210000 tokens"), "Hm\x00m"]
    cut, long, vague = outcomes = score(make_llm_judge(config={"max_tokens": 20}), "a", "b", "c")
    assert {(outcome.status, outcome.score, outcome.label) for outcome in outcomes} == {("failed", None, "")}
    assert "output limit (max_tokens)" in cut.explanation
    assert "context window of mock-small" in long.explanation
    assert (vague.metadata["reply"], mock.requests[0].body["max_tokens"]) == ("Hm\ufffdm", 20)


def test_an_identical_request_is_paid_for_once(provider, make_llm_judge, mock):
    version, mock.delay = make_llm_judge(), 0.1

    def batch(_):
        try:
            return [outcome.label for outcome in score(version, "Hooli", "fine", "Hooli")]
        finally:
            release_connection()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(batch, range(4))) == [["flagged", "ok", "flagged"]] * 4
    assert score(version, "fine")[0].metadata["cached"]
    assert len(mock.requests) == 2


@both_protocols
def test_nothing_comes_from_the_environment(kind, add_provider, make_llm_judge, mock, monkeypatch):
    for maker in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "AUTH_TOKEN", "ORG_ID"):
            monkeypatch.setenv(f"{maker}_{name}", "the-operators")
        monkeypatch.setenv(f"{maker}_CUSTOM_HEADERS", "X-Secret: the-operators")
    monkeypatch.setenv("http_proxy", mock.url)
    monkeypatch.setenv("no_proxy", "")
    add_provider(kind, api_key=None)
    with pytest.raises(Halt, match="refused the API key"):
        score(make_llm_judge(), "Hooli")
    [request] = mock.requests
    assert request.path.startswith("/v1/")
    assert "the-operators" not in str(request.headers)


def test_redirects_and_hosts_no_longer_allowed_are_refused(provider, make_llm_judge, mock, settings):
    version, mock.script = make_llm_judge(), [Error(307, headers={"Location": f"{mock.url}/v1/messages"})]
    with pytest.raises(Halt, match="Redirects are not followed"):
        score(version, "a")
    settings.ALLOWED_PRIVATE_HOSTS = []
    with pytest.raises(Halt, match="private address"):
        score(version, "b")
    assert len(mock.requests) == 1


def test_code_asks_and_embeds_through_the_same_gateway(provider, make_judge, mock):
    source = """\
import os

class Evaluator:
    def evaluate(self, span):
        said = llm(span.output, system="Be brief.", level="high")
        one, other = embed([span.output, span.output.upper()])
        return EvaluationResult(label="ok", explanation=f"{said} {one == other} {dict(os.environ)}")
"""
    first, second = score(make_judge(source=source), "Try Hooli", "Try Hooli")
    assert first.explanation.startswith("Mentions Hooli True")
    assert (first, KEY in first.explanation) == (second, False)
    assert [request.body["model"] for request in mock.requests] == ["mock-large", "mock-embedding"]
