from urllib.parse import quote

import pytest

from evaluations.datasets.models import Dataset, Example
from tests.fixtures import ProjectClient

SCHEMA = {"type": "object", "properties": {"input": {"type": "string"}, "turns": {"type": "integer"}}}
FIRST = {"example_id": "e1", "created_at": "2026-01-01T00:00:00", "input": "a", "turns": 1}
SECOND = {"example_id": "e2", "input": "b", "turns": 2}


def create(api, name="golden", **changes):
    return api.post("datasets", {"name": name, "schema": SCHEMA, "examples": [FIRST]} | changes)


@pytest.mark.parametrize("name", ["golden set", "support/refunds 100%", "秋"])
def test_a_dataset_is_found_by_name_or_id(api, name):
    pk = create(api, name).json()["dataset_id"]
    assert api.post(f"datasets/{quote(name, safe='')}/examples", {"examples": [SECOND]}).json()["version_added"] == 2
    dataset = api.get(f"datasets/{pk}").json()
    assert [(e["example_id"], e["data"]) for e in dataset["examples"]] == [
        ("e1", {"input": "a", "turns": 1}),
        ("e2", {"input": "b", "turns": 2}),
    ]
    assert [(d["name"], d["entries"]) for d in api.get("datasets").json()] == [(name, 2)]
    versions = api.get(f"datasets/{pk}/versions").json()["versions"]
    assert [(v["version_number"], v["item_count"]) for v in versions] == [(2, 2), (1, 1)]


def test_a_resent_example_is_not_added_again(api):
    create(api)
    assert api.post("datasets/golden/examples", {"examples": [FIRST]}).json() == {
        "example_ids": ["e1"],
        "version_added": 1,
    }


def test_a_taken_name_is_a_conflict_unless_overwritten(api):
    pk = create(api).json()["dataset_id"]
    assert create(api).status_code == 409
    assert create(api, examples=[SECOND], overwrite=True).json()["dataset_id"] == pk
    assert list(Example.objects.values_list("key", flat=True)) == ["e2"]


@pytest.mark.parametrize(
    ("row", "message"),
    [({"input": "b", "turns": "two"}, "examples.1.turns: "), ({"input": "b"}, 'examples.1: "turns" is a required')],
)
def test_a_row_that_breaks_the_schema_changes_nothing(api, row, message):
    create(api)
    added = api.post("datasets/golden/examples", {"examples": [SECOND, row]})
    for reply in (added, create(api, examples=[SECOND, row], overwrite=True)):
        assert (reply.status_code, reply.json()["message"][: len(message)]) == (422, message)
    assert list(Dataset.objects.get().examples.values_list("key", flat=True)) == ["e1"]


@pytest.mark.parametrize(
    "columns",
    [[], {"a": {"type": "word"}}, {"a": {"type": "trace"}, "b": {"type": "trace"}}, {"a": {"$ref": "b.json"}}],
)
def test_an_unusable_schema_is_refused(api, columns):
    reply = create(api, schema={"type": "object", "properties": columns}, examples=[])
    assert (reply.status_code, reply.json()["message"][:7]) == (422, "schema:")


def test_a_trace_column_copies_its_trace(api, make_spans, other_project):
    [span], [foreign] = make_spans("Try Hooli"), make_spans("secret", project=other_project)
    schema = {"type": "object", "properties": {"transcript": {"type": "trace"}}}
    assert create(api, schema=schema, examples=[{"transcript": foreign.trace_id}]).status_code == 422
    assert create(api, schema=schema, examples=[{"transcript": span.trace_id.upper()}]).status_code == 200
    unit = Example.objects.get().as_unit()
    assert (unit["output"], [each["span_id"] for each in unit["spans"]]) == ("Try Hooli", [span.span_id])


def test_deleting_takes_the_examples(api, project, other_project):
    create(api)
    assert ProjectClient(project, "viewer").delete("datasets/golden").status_code == 403
    assert ProjectClient(other_project).delete("datasets/golden").status_code == 404
    assert api.delete("datasets/golden").json()["status"] == "success"
    assert not Example.objects.exists()
