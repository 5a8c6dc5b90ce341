from evaluations.scoring.models import Result
from tests.fixtures import KEYWORD_SOURCE
from tests.judges.pages.editing import Editor, counts

FAULTY = """\
class Evaluator:
    def evaluate(self, span):
        print("<b>saw</b>", span.output)
        return EvaluationResult(label=span.output.lower(), score=1 / len(span.output.strip("!")))
"""


def test_the_latest_matching_spans_are_counted_and_nothing_is_stored(admin, make_spans):
    make_spans("Hooli, too old", "fine", "Hooli", {"input.value": "no output"}, {"output.value": "Hooli", "name": "x"})
    editor = Editor.new(admin, starter="plain").paste(KEYWORD_SOURCE)
    editor.document["settings"]["filter"] = "name = 'answer'"
    assert counts(editor.test(free_limit=3)) == {"ok": 1, "flagged": 1, "skipped": 1}
    assert not Result.objects.exists()


def test_changes_are_counted_against_stored_results_and_against_what_production_lacks(
    admin, make_spans, make_judge, run_all
):
    version = make_judge()
    [stored, _] = make_spans("Globex", "fine")
    run_all(version)
    [lacking, _] = make_spans("Globex again", "Hooli")
    editor = Editor.on(admin, version)
    editor.document["checks"]["keywords"] = "Hooli, Globex"
    summary = editor.test().context["panel"].summary
    assert (summary.compared, summary.changed) == (4, 2)
    assert [row.tried.unit_id for row in summary.rows[:2]] == [lacking.pk, stored.pk]


def test_a_rare_verdict_is_listed_however_old(admin, make_spans):
    rare, *_ = make_spans("Hooli", *["fine"] * 60)
    summary = Editor.new(admin, starter="plain").paste(KEYWORD_SOURCE).test().context["panel"].summary
    assert summary.rows[0].tried.unit_id == rare.pk
    assert len(summary.rows) == 51


def test_errors_come_with_their_line_and_prints_stay_text(admin, make_spans):
    make_spans("!", "Yes")
    editor = Editor.new(admin, starter="plain").paste(FAULTY)
    reply = editor.test()
    assert [(mark["line"], mark["message"]) for mark in reply.report["marks"]] == [
        (4, "ZeroDivisionError: division by zero")
    ]
    assert "&lt;b&gt;saw&lt;/b&gt; Yes" in reply.text and "Traceback" in reply.text
    assert [output.name for output in editor.save().spec.outputs] == ["yes"]


def test_a_problem_leaves_the_results_on_the_page_alone(admin, make_spans):
    make_spans("fine")
    editor = Editor.new(admin, template="json-parsable")
    editor.document["settings"] |= {"scope": "trace", "span_filter": "kind ="}
    reply = editor.test()
    assert reply.report["problem"]["path"] == "settings.span_filter"
    assert "hx-swap-oob" not in reply.text


def test_traces_and_sessions_are_tested_whole(admin, make_spans):
    make_spans({"output.value": "{}", "session.id": "s"}, {"output.value": "no", "session.id": "s"})
    editor = Editor.new(admin, template="json-parsable")
    for scope, expected in (("trace", {"ok": 1, "flagged": 1}), ("session", {"flagged": 1})):
        editor.document["settings"]["scope"] = scope
        reply = editor.test()
        assert counts(reply) == expected
        unit = reply.context["panel"].summary.rows[0].tried.unit_id
        assert f"Open this {scope}" in editor.post(f"unit/{unit}", scope=scope).text


def test_typed_input_stands_in_for_spans(admin):
    editor = Editor.new(admin, starter="plain").paste(KEYWORD_SOURCE)
    assert editor.test().report["noSpans"]
    assert "Mentions Hooli" in editor.test(typed="true", output="Hooli").text
    editor.paste(KEYWORD_SOURCE.replace('"hooli" in', "span.latency_ms > 800 and"))
    assert "Mentions Hooli" in editor.test(typed="true", output="x", attributes='{"latency_ms": 900}').text
    assert editor.test(typed="true", attributes="{oops").report["problem"]["path"] == "test.attributes"


def test_requirements_are_not_installed_by_typing(admin):
    assert Editor.new(admin, starter="sql-parses").test().report["problem"]["path"] == "code.packages"


def test_a_model_is_called_only_on_request_with_the_prompt_that_was_shown(
    admin, make_spans, make_llm_judge, provider, mock
):
    *_, newest = make_spans(*(f"Answer {number}" for number in range(8)))
    editor = Editor.on(admin, make_llm_judge())
    editor.document["prompt"]["text"] = "Is it polite? {reply}"
    editor.test()
    editor.document["prompt"]["variables"][0]["field"] = "output"
    assert editor.test().report["paid"]
    shown = editor.post(f"unit/{newest.pk}", scope="span").context["prompt"]["text"]
    assert mock.requests == []

    reply = editor.test(requested="true")
    assert (counts(reply), reply.context["panel"].summary.compared) == ({"ok": 5}, 0)
    assert len(mock.requests) == 5
    assert "Answer 7" in shown and shown in [request.prompt for request in mock.requests]


def test_names_and_units_are_the_projects_own(admin, other_project, make_spans):
    make_spans({"mine": 1})
    [theirs] = make_spans({"theirs": 1}, project=other_project)
    editor = Editor.new(admin, starter="plain")
    names = editor.client.get(f"{editor.base}editor/names/").text
    assert "attributes.mine" in names and "theirs" not in names
    assert editor.post(f"unit/{theirs.pk}", scope="span").status_code == 404
