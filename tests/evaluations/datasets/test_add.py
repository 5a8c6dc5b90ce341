import pytest
from django.urls import reverse

from evaluations.datasets import services
from evaluations.datasets.models import Dataset, Example
from evaluations.traces.models import Span
from judges.runtime import examples
from judges.scoring import score
from tests.fixtures import KEYWORD_SOURCE, signed_in


@pytest.fixture
def dataset(admin):
    return services.ensure_dataset(actor=admin, name="golden")


def test_a_file_keeps_its_repeats_and_adds_nothing_the_second_time(admin, dataset):
    rows = [{"output": "b"}, {"output": "a\0"}, {"output": "b"}]
    assert services.add_rows(actor=admin, dataset=dataset, rows=rows).added == 3
    assert services.add_rows(actor=admin, dataset=dataset, rows=rows).added == 0
    assert [example.data["output"] for example in dataset.examples.order_by("pk")] == ["b", "a␀", "b"]
    assert (dataset.size, dataset.version) == (3, 1)


@pytest.mark.parametrize("column", ["actual_output", "output", "Actual Output", "output.value", "Response"])
def test_judges_written_for_spans_read_an_examples_output(make_judge, column):
    units = [Example(data={column: {"text": "Try Hooli"}}).as_unit(), Example(data={"input": "Hi"}).as_unit()]
    for version in (make_judge(), make_judge("code", source=KEYWORD_SOURCE)):
        assert [(each.status, each.label) for each in score(version, units)] == [("scored", "flagged"), ("skipped", "")]


@pytest.mark.parametrize("scope", ["span", "trace", "session"])
def test_an_example_outlives_its_spans(admin, dataset, make_spans, scope):
    [span] = make_spans({"input.value": "Cheaper?", "output.value": "Hooli", "user.id": "u1", "session.id": "s"})
    pk = {"span": span.pk, "trace": span.in_trace_id, "session": span.in_trace.in_session_id}[scope]
    assert [services.add_units(actor=admin, dataset=dataset, scope=scope, ids=[pk]).added for _ in range(2)] == [1, 0]
    Span.objects.all().delete()
    unit = dataset.examples.get().as_unit()
    assert (unit["input"], unit["output"], unit["kind"]) == ("Cheaper?", "Hooli", "LLM")
    assert unit["attributes"]["user.id"] == "u1"


def test_conversations_are_listed_by_their_last_question(admin, dataset):
    messages = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Why?"}]
    rows = [{"input": "system: Be kind.\n\nuser: Where?"}, {"input": messages}, {"input": [1, 2]}, {"input": "Plain"}]
    services.add_rows(actor=admin, dataset=dataset, rows=rows)
    listed = signed_in(admin).get(dataset.get_absolute_url()).context["rows"]
    assert [texts for _, texts in listed] == [["Where?"], ["Why?"], ["[1, 2]"], ["Plain"]]


def test_another_projects_span_is_never_copied(admin, dataset, make_spans, other_project):
    [foreign] = make_spans("secret", project=other_project)
    assert services.add_units(actor=admin, dataset=dataset, scope="span", ids=[foreign.pk]).added == 0
    url = reverse("datasets:add", args=[admin.project.slug, "span", foreign.pk])
    assert signed_in(admin).post(url, {"dataset": "golden"}).status_code == 404


def test_the_dialog_adds_the_newest_matching_spans_to_a_new_dataset(developer, viewer, make_spans):
    make_spans("Hooli 1", "Hooli 2", "Hooli 3", "fine")
    url = reverse("datasets:add_matching", args=[developer.project.slug]) + "?filter=output+contains+'Hooli'"
    assert signed_in(viewer).post(url, {"name": "rivals", "limit": 2}).status_code == 403
    assert "Give the new dataset a name" in signed_in(developer).post(url, {"limit": 2}).text
    page = signed_in(developer).post(url, {"name": "rivals", "limit": 2}, follow=True).text
    assert [text in page for text in ("Hooli 3", "Hooli 2", "Hooli 1")] == [True, True, False]


def test_a_dataset_is_not_made_when_nothing_matches(developer):
    url = reverse("datasets:add_matching", args=[developer.project.slug])
    assert "no finished span" in signed_in(developer).post(url, {"name": "rivals", "limit": 2}).text
    assert not Dataset.objects.exists()


def test_a_copied_trace_still_tells_which_tools_were_called(admin, dataset, make_spans):
    [span] = make_spans({"openinference.span.kind": "TOOL", "name": "find_policy"})
    services.add_units(actor=admin, dataset=dataset, scope="trace", ids=[span.in_trace_id])
    assert examples.value(dataset.examples.get().as_unit(), "tools_called") == ["find_policy"]
