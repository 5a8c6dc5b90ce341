import json
from pathlib import Path

import pytest
from sklearn import metrics

from judges.runtime.types import Output

LLMBAR = Path(__file__).parents[4] / "shared/data/public/llmbar"
ECHO = "class Evaluator:\n    def evaluate(self, span):\n        return EvaluationResult({})"


def label(api, version, spans, labels, **more):
    reviews = [
        {"trace_id": span.trace_id, "span_id": span.span_id, "label": value} | more
        for span, value in zip(spans, labels, strict=True)
    ]
    return api.post(f"judges/{version.judge_id}/reviews", {"reviews": reviews})


def agreement(api, version):
    return api.get(f"judges/{version.judge_id}/agreement?version={version}").json()


def test_precision_recall_and_the_matrix(api, make_spans, make_judge, run_all):
    spans = make_spans(*["Hooli"] * 10, *["fine"] * 20, {})
    truth = ["flagged"] * 7 + ["OK"] * 21 + ["Flagged"] * 3
    version = make_judge()
    run_all(version)
    assert label(api, version, spans, truth).json() == {"stored": 31}
    found = agreement(api, version)
    assert (found["n"], found["errors"], found["hand_picked"], found["enough_labels"]) == (30, 1, 30, True)
    expected = metrics.precision_recall_fscore_support([t.lower() for t in truth[:30]], ["flagged"] * 10 + ["ok"] * 20)
    assert [row["precision"] for row in found["labels"]] == pytest.approx(expected[0])
    assert [row["recall"] for row in found["labels"]] == pytest.approx(expected[1])
    assert {"people": "ok", "judge": "flagged", "count": 3} in found["confusion"]


def test_a_person_has_one_label_and_the_majority_decides(api, make_spans, make_judge, run_all):
    spans, version = make_spans("fine", "fine"), make_judge()
    run_all(version)
    label(api, version, spans, ["ok", "ok"], reviewer="first")
    label(api, version, spans, ["flagged", "flagged"], reviewer="second")
    label(api, version, spans[:1], ["flagged"], reviewer="third")
    label(api, version, spans[:1], ["ok"], reviewer="third")
    found = agreement(api, version)
    assert (found["n"], found["accuracy"], found["tied"], found["enough_labels"]) == (1, 1, 1, False)
    assert (found["between_people"]["n"], found["between_people"]["agreement"]) == (2, 0.25)


def test_a_bad_review_stores_none(api, make_spans, make_judge):
    spans, version = make_spans("a", "b"), make_judge()
    assert "use flagged, ok" in label(api, version, spans, ["ok", "maybe"]).json()["message"]
    spans[1].span_id = "f" * 16
    assert label(api, version, spans, ["ok", "ok"]).json()["message"].startswith("reviews.1:")
    assert label(api, version, spans[:1] * 1001, ["ok"] * 1001).status_code == 422
    assert not version.judge.reviews.exists()


def test_a_numeric_judge(api, make_spans, make_judge, run_all):
    spans = make_spans("0.1", "0.4", "0.6", "0.9")
    version = make_judge(source=ECHO.format("score=float(span.output)"), score_type="numeric", outputs=[])
    run_all(version)
    label(api, version, spans, [0.2, 0.6, 0.5, 1])
    found = agreement(api, version)
    assert (found["mean_absolute_error"], found["rank_correlation"]) == pytest.approx((0.125, 0.8))
    assert found["accuracy"] == 0.75


@pytest.mark.skipif(not LLMBAR.exists(), reason="The public LLMBar files are not here")
@pytest.mark.parametrize(
    ("subset", "expected"),
    [
        ("natural", {"GPT-4": (95, 0.8977), "ChatGPT": (80, 0.6025)}),
        ("neighbor", {"GPT-4": (104, 0.5474), "ChatGPT": (30, -0.5862)}),
        ("gptinst", {"GPT-4": (78, 0.6961), "ChatGPT": (25, -0.4469)}),
        ("gptout", {"GPT-4": (35, 0.4955), "ChatGPT": (17, -0.2412)}),
        ("manual", {"GPT-4": (35, 0.5217), "ChatGPT": (18, -0.1882)}),
    ],
)
def test_the_published_llmbar_figures(api, make_spans, make_judge, make_version, run_all, subset, expected):
    gold = [row["label"] for row in json.loads((LLMBAR / f"{subset}.json").read_text())]
    verdicts = [json.loads(line) for line in (LLMBAR / "published_judge_verdicts.jsonl").read_text().splitlines()]
    rows = sorted((row for row in verdicts if row["subset"] == subset), key=lambda row: row["index"])
    spans = make_spans(*({model: row[model]["original"] for model in expected} for row in rows))
    sources = [ECHO.format(f"label=span.attributes['{model}']") for model in expected]
    first = make_judge(source=sources[0], outputs=[Output("1"), Output("2")])
    label(api, first, spans, gold)
    for version, (right, kappa) in zip([first, make_version(first, source=sources[1])], expected.values(), strict=True):
        run_all(version)
        found = agreement(api, version)
        assert (found["n"], found["accuracy"]) == (len(gold), right / len(gold))
        assert found["kappa"] == pytest.approx(kappa, abs=5e-5)
    assert found["gain_over_production"]["verdict"] == "worse"
