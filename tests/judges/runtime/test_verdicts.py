import json

import pytest

from judges.runtime import verdicts
from judges.runtime.types import Output, Spec

BINARY = Spec("custom", "binary", {}, (Output("toxic", False), Output("clean", True)))
NUMERIC = Spec("custom", "numeric", {}, (Output("good", True), Output("bad", False)), threshold=0.7)
LOWER = Spec("custom", "numeric", {}, NUMERIC.outputs, threshold=0.7, higher_is_better=False)
LABELS = Spec("custom", "categorical", {}, (Output("Polite", True), Output("Rude", False), Output("Unclear")))


@pytest.mark.parametrize(
    ("spec", "said", "expected"),
    [
        (BINARY, {"label": True}, ("toxic", 1, False)),
        (BINARY, {"label": False}, ("clean", 0, True)),
        (BINARY, {"score": 1}, ("toxic", 1, False)),
        (BINARY, {"score": 1, "passed": False}, ("toxic", 1, False)),
        (BINARY, {"passed": True}, ("clean", 1, True)),
        (NUMERIC, {"score": 0.7}, ("good", 0.7, True)),
        (NUMERIC, {"score": 0}, ("bad", 0, False)),
        (LOWER, {"score": 0.9}, ("bad", 0.9, False)),
        (NUMERIC, {"score": 0.1, "passed": True}, ("good", 0.1, True)),
        (LABELS, {"label": " rude ", "score": 1}, ("Rude", 1, False)),
        (LABELS, {"label": "Rude", "passed": True}, ("Rude", None, True)),
        (LABELS, {"label": "Unclear", "score": 1}, ("Unclear", 1, None)),
        (LABELS, {"label": "new", "score": 0}, ("new", 0, False)),
        (LABELS, {"label": "new"}, ("new", None, None)),
        (LABELS, {"label": " ", "score": 1}, ("pass", 1, True)),
        (Spec("custom", "categorical", {}, (Output("Pass"), Output("Fail"))), {"score": 0}, ("Fail", 0, False)),
        (Spec("custom", "categorical", {}, ()), {"label": False}, ("false", 0, False)),
    ],
)
def test_the_version_decides_what_passes(spec, said, expected):
    outcome = verdicts.scored(spec, **said)
    assert (outcome.status, outcome.label, outcome.score, outcome.passed) == ("scored", *expected)


@pytest.mark.parametrize("said", [{}, {"label": ""}, {"score": float("nan")}, {"label": "Rude", "score": -1e16}])
def test_what_is_no_verdict_is_a_failure(said):
    outcome = verdicts.scored(LABELS, **said)
    assert (outcome.status, outcome.label, outcome.score, outcome.passed) == ("failed", "", None, None)


def test_text_and_metadata_are_made_safe_to_store():
    metadata = {"a\0": ["\ud83e", float("nan"), 2**64 + 1, "🦀"]}
    outcome = verdicts.scored(LABELS, "x" * 200, explanation="a\0b\ud83e" + "c" * 20_000, metadata=metadata)
    assert (len(outcome.label), len(outcome.explanation)) == (100, 10_000)
    assert outcome.explanation.startswith("a\ufffdb\ufffdc")
    assert json.loads(json.dumps(outcome.metadata, allow_nan=False)) == {"a\ufffd": ["\ufffd", "NaN", 2**64 + 1, "🦀"]}
