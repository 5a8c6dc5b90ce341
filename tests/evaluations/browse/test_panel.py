import json
from collections import namedtuple

from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.browse import tree
from evaluations.scoring.models import Result
from tests.fixtures import signed_in

TRACE = {"trace_id": "a" * 32}
MARKUP = '"><img src=x hx-get="/">'


def member(number, parent=None, **more):
    return TRACE | {"span_id": f"{number:016x}", "parent_id": parent and f"{parent:016x}", "name": f"s{number}"} | more


def test_children_follow_their_parents_and_orphans_are_roots(visit, make_spans):
    spans = make_spans(member(1), member(2, parent=9), member(3, parent=1), member(4, parent=2))
    nodes = visit(f"panel/span/{spans[0].pk}/").context["tree"].nodes
    shape = [(node.span.name, node.indent // tree.INDENT, node.orphan) for node in nodes]
    assert shape == [("s1", 0, False), ("s3", 1, False), ("s2", 0, True), ("s4", 1, False)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.integers(0, 12), max_size=10))
def test_any_parent_links_give_every_span_once(parents):
    spans = list(map(namedtuple("Span", "span_id parent_id")._make, enumerate(parents)))
    assert sorted(span.span_id for span, _ in tree.in_tree_order(spans)) == list(range(len(spans)))


def test_a_long_deep_trace_opens_at_the_span_and_loads_the_rest_in_windows(visit, make_spans):
    spans = make_spans(*(member(n, parent=n - 1 or None) for n in range(1, 1501)))
    window = visit(f"{spans[700].pk}/").context["tree"]
    assert len(window.nodes) == tree.WINDOW
    assert spans[700].pk in [node.span.id for node in window.nodes]
    later = visit(f"{spans[0].in_trace_id}/tree/{window.later}/later/").text
    assert f">s{window.later + 1}<" in later and f">s{window.later}<" not in later
    assert "Later spans" in later and "Earlier spans" not in later


def test_a_conversation_shows_as_messages_with_tool_calls(visit, make_spans):
    call = "llm.output_messages.0.message.tool_calls.0.tool_call.function"
    (span,) = make_spans(
        {
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.content": "Refund me",
            "llm.output_messages.0.message.role": "assistant",
            f"{call}.name": "issue_refund",
            f"{call}.arguments": '{"order":7}',
        }
    )
    sent, received = visit(f"{span.pk}/").context["unit"].sections
    assert (sent.blocks[0].role, sent.blocks[0].body.text) == ("user", "Refund me")
    ((name, arguments),) = received.blocks[0].calls
    assert (name, arguments.text) == ("issue_refund", '{\n  "order": 7\n}')


def test_retrieved_documents_show_with_their_scores(visit, make_spans):
    document = {
        f"retrieval.documents.0.document.{key}": value for key, value in [("content", "Policy"), ("score", 0.83)]
    }
    (span,) = make_spans({"openinference.span.kind": "RETRIEVER"} | document)
    text = visit(f"{span.pk}/").text
    assert "Policy" in text and "score 0.83" in text


def test_a_session_shows_its_turns_in_order(visit, make_spans):
    spans = make_spans(*({"session.id": "chat", "input.value": f"q{n}", "output.value": f"a{n}"} for n in range(2)))
    sections = visit(f"panel/session/{spans[0].in_trace.in_session_id}/").context["unit"].sections
    assert [[block.body.text for block in turn.blocks] for turn in sections] == [["q0", "a0"], ["q1", "a1"]]


def test_a_huge_text_is_cut_short_until_asked_for(visit, make_spans):
    (span,) = make_spans("word " * 200_000 + "\nthe end")
    for pk in span.pk, span.in_trace_id:
        panel = visit(f"{pk}/").text
        assert len(panel) < 30_000 and "Show everything" in panel
        assert "the end" in visit(f"{pk}/content/").text
    assert "the end" not in visit(f"{span.pk}/attributes/").text
    assert "the end" in visit(f"{span.pk}/attributes/?whole").text


def test_a_span_shows_its_own_results_and_its_traces(visit, make_spans, make_judge, run_all):
    (span,) = make_spans("Try Hooli")
    run_all(make_judge())
    run_all(make_judge("whole", scope="trace", keywords=["Globex"]))
    response = visit(f"{span.pk}/")
    own, traces = (verdict.result for verdict in response.context["listed"])
    assert (own.label, traces.label) == ("flagged", "ok")
    assert "Hooli" in own.explanation and "v0.0 · on the trace" in response.text


def test_a_results_prompt_reply_and_cost_are_shown(visit, make_spans, make_judge):
    (span,), version = make_spans("Fine"), make_judge()
    kept = {"prompt": "Is this kind? " * 10, "reply": "yes", "prompt_tokens": 1200, "cost": 0.0042}
    Result.objects.create(version=version, unit_id=span.pk, status="scored", label="ok", passed=True, metadata=kept)
    assert f"/results/{version.pk}/" in visit(f"{span.pk}/").text
    text = visit(f"{span.pk}/results/{version.pk}/").text
    assert all(part in text for part in ("Is this kind?", "yes", "1,200", "$0.0042"))


def test_markup_in_a_span_stays_text(visit, make_spans, make_judge):
    keys = ("name", "input.value", "output.value", "session.id", "llm.model_name", MARKUP)
    (span,) = make_spans(dict.fromkeys(keys, MARKUP) | {"metadata": json.dumps({MARKUP: 1})})
    version = make_judge()
    result = {"label": MARKUP, "explanation": MARKUP, "metadata": {MARKUP: MARKUP}}
    Result.objects.create(version=version, unit_id=span.pk, status="scored", **result)
    parts = ["", "attributes/", "content/", f"results/{version.pk}/"]
    pages = [visit(f"{span.pk}/{part}") for part in parts] + [visit(f"{span.in_trace.in_session_id}/")]
    for response in [*pages, visit(), visit(scope="trace"), visit(scope="session"), visit(filter=MARKUP)]:
        assert "&lt;img src=x" in response.text and "<img src=x" not in response.text


def test_another_projects_unit_is_not_found(make_spans, make_judge, run_all, outsider):
    (span,), version = make_spans("private"), make_judge()
    run_all(version)
    client = signed_in(outsider)
    for part in "", "detail/", "content/", "attributes/", "events/", f"results/{version.pk}/":
        assert client.get(f"/p/other/spans/{span.pk}/{part}").status_code == 404
    assert client.get(f"/p/other/spans/{span.in_trace_id}/tree/0/later/").status_code == 404


def test_only_those_who_may_are_offered_datasets_and_deletion(make_spans, viewer, developer, admin):
    (span,) = make_spans("Fine")
    panels = [signed_in(actor).get(f"/p/support-bot/spans/{span.pk}/").text for actor in (viewer, developer, admin)]
    assert ["Add to dataset" in panel for panel in panels] == [False, True, True]
    assert ["Delete trace" in panel for panel in panels] == [False, False, True]
