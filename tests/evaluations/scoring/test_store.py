from datetime import timedelta

from evaluations.scoring import totals, units
from evaluations.scoring.models import Tally
from evaluations.scoring.services import score_units, store
from evaluations.scoring.tasks import merge_tallies
from judges.services import releases
from tests.fixtures import NOON

TRACE, ROOT = "ab" * 16, "1" * 16


def test_two_scorers_of_one_unit_store_one_result(make_spans, make_judge):
    first, second = (span.pk for span in make_spans("Hooli", "fine"))
    version = make_judge()
    early, late = score_units(version, "span", [first]), score_units(version, "span", [first, second])
    assert [row.unit_id for row in store(early)] == [first]
    assert [row.unit_id for row in store(late)] == [second]
    assert totals.of([version])[version.pk].scored == version.results.count() == 2


def test_a_verdict_on_an_older_revision_never_replaces_a_newer_one(make_spans, make_judge):
    version = make_judge(scope="trace")
    [span] = make_spans({"trace_id": TRACE, "parent_id": ROOT, "output.value": "fine"})
    stale = score_units(version, "trace", [span.in_trace_id])
    make_spans({"trace_id": TRACE, "span_id": ROOT, "output.value": "Hooli"})
    store(score_units(version, "trace", [span.in_trace_id]))
    assert store(stale) == []
    assert version.results.get().label == "flagged"


def test_tallies_follow_replacements_and_survive_merging(make_spans, make_judge):
    version = make_judge(scope="trace")
    [span] = make_spans({"trace_id": TRACE, "parent_id": ROOT, "output.value": "fine"})
    store(score_units(version, "trace", [span.in_trace_id]))
    make_spans({"trace_id": TRACE, "span_id": ROOT, "output.value": "Hooli"})
    store(score_units(version, "trace", [span.in_trace_id]))
    before = totals.of([version])[version.pk]
    merge_tallies()
    assert before.labels == totals.of([version])[version.pk].labels == {("flagged", False): 1}
    assert Tally.objects.count() == 1


def test_errors_and_skips_stay_out_of_rates(make_spans, make_judge, run_all):
    source = "class Evaluator:\n  def evaluate(self, span):\n    n = int(span.attributes['output.value'])\n"
    make_spans("1", "0", "oops", {})
    version = make_judge(source=source + "    return EvaluationResult(label='ok' if n else 'flagged', score=n)")
    run_all(version)
    total = totals.of([version])[version.pk]
    assert (total.scored, total.skipped, total.failed, total.pass_rate, total.mean_score) == (2, 1, 1, 0.5, 0.5)


def test_a_span_carries_the_results_it_shows(project, admin, make_spans, make_judge, make_version, run_all):
    [span] = make_spans("Hooli")
    first = make_judge()
    run_all(first)
    run_all(make_judge("whole", scope="trace"))
    releases.promote(actor=admin, version=make_version(first, keywords=["Globex"]))
    attributes = units.spans(project, [span.pk])[span.pk]["attributes"]
    assert attributes["eval.no-competitors.label"] == attributes["trace_eval.whole.label"] == "flagged"
    assert (attributes["eval.no-competitors.version"], attributes["eval.no-competitors.score"]) == ("0.0", 0)


def test_code_can_read_another_judges_result(make_spans, make_judge, run_all):
    make_spans("Hooli")
    run_all(make_judge())
    source = "class Evaluator:\n  def evaluate(self, span):\n"
    source += "    return EvaluationResult(label=span.attributes['eval.no-competitors.label'])"
    assert run_all(make_judge("echo", source=source)).labels == {"flagged": 1}


def test_a_session_has_its_turns_in_order_and_only_the_spans_that_the_judge_sees(project, make_spans):
    def turn(n):
        root = {"trace_id": f"{n:032x}", "span_id": ROOT, "session.id": "s", "openinference.span.kind": "CHAIN"}
        child = {"trace_id": f"{n:032x}", "parent_id": ROOT, "input.value": f"q{n}", "output.value": f"a{n}"}
        return [span | {"start_time": NOON + timedelta(minutes=n)} for span in (root, child)]

    session = make_spans(*turn(2), *turn(1))[0].in_trace.in_session_id
    whole = units.groups(project, "session", [session])[session]
    assert whole["turns"] == [{"input": "q1", "output": "a1"}, {"input": "q2", "output": "a2"}]
    assert (whole["input"], whole["output"], whole["kind"], len(whole["spans"])) == ("q1", "a2", "CHAIN", 4)
    narrowed = units.groups(project, "session", [session], span_filter="kind = 'LLM'")[session]
    assert [span["kind"] for span in narrowed["spans"]] == ["LLM", "LLM"]
