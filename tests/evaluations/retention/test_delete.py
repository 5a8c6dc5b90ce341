import re

import pytest
from django.db import connection

from evaluations.live.tasks import merge_counts
from evaluations.retention import services, tasks
from evaluations.review.services import Opinion, add_reviews
from evaluations.scoring.models import Result
from evaluations.scoring.tasks import merge_tallies
from evaluations.traces.models import Session, Span
from judgeweb.accounts.models import Project
from judgeweb.accounts.services.projects import create_project
from judgeweb.errors import NotFound
from tests.fixtures import signed_in
from tests.support.live_fixtures import action_group, work_off
from tests.system.world import HOSTILE, world  # noqa: F401

SECRET = "Hooli 4111-1111"
QUOTING = """
class Evaluator:
    def evaluate(self, span):
        return EvaluationResult(label="flagged", explanation=str(span.attributes))
"""


def rows():
    """Every row of the database as text, by table."""
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        return {name: cursor.execute(f"SELECT t::text FROM {name} AS t ORDER BY 1").fetchall() for name in tables}


def timeless(found):
    """Letting time pass makes every project's rows older."""
    return re.sub(r"\d{4}-\d\d-\d\d [\d:.]+", "", str(found))


def test_a_deleted_trace_is_quoted_nowhere(api, admin, project, make_spans, make_live):
    groups = [action_group()]
    versions = [
        make_live(scope, source=QUOTING, scope=scope, action_groups=groups) for scope in ("span", "trace", "session")
    ]
    span, other = make_spans(*({"output.value": text, "session.id": "s"} for text in (SECRET, "fine")))
    work_off()
    work_off(minutes=10)
    add_reviews(actor=admin, judge=versions[0].judge, opinions=[Opinion("span", span.pk, "ok", SECRET)])
    project.cached_replies.create(key=b"key", reply=b"a reply")
    project.outside_scores.create(scope="trace", target=span.trace_id, explanation=SECRET)
    assert len([name for name, found in rows().items() if SECRET in str(found)]) >= 5

    assert api.delete(f"traces/{span.trace_id.upper()}").json() == {"deleted_count": 1}
    assert [name for name, found in rows().items() if SECRET in str(found)] == []
    assert not project.cached_replies.exists()
    assert set(Result.objects.values_list("unit_id", flat=True)) == {other.pk, other.in_trace_id}
    assert Session.objects.get().trace_count == 1
    assert span.trace_id in project.audit.last().summary
    assert api.delete(f"traces/{span.trace_id}").status_code == 404


def test_deleting_a_project_takes_its_name(admin, project):
    reply = signed_in(admin).post(f"/p/{project.slug}/settings/data/delete-project/", {"confirmation": "yes"})
    assert "Type the project’s name, “Support bot”" in reply.text and Project.objects.count() == 1


def test_a_deleted_project_is_closed_at_once_and_emptied_later(api, admin, project, make_spans):
    make_spans("a")
    admin.user.is_operator = True
    admin.user.save()
    client = signed_in(admin)
    client.post(f"/p/{project.slug}/settings/data/delete-project/", {"confirmation": " Support  bot"})
    assert (client.get(project.get_absolute_url()).status_code, api.get("spans").status_code) == (404, 401)
    assert not admin.user.projects().exists() and Span.objects.count() == 1
    with pytest.raises(NotFound):
        make_spans("an import that was under way")
    assert create_project(name=project.name).slug == project.slug
    assert tasks.step() and not Span.objects.exists()


@pytest.fixture
def rows_before(outsider, make_spans, make_judge):
    make_judge(actor=outsider)
    make_spans("theirs", project=outsider.project, live=False)
    return rows()


def test_a_deleted_project_leaves_no_row_and_touches_no_other(rows_before, world, admin, project, make_spans):  # noqa: F811
    make_spans("not yet dispatched")
    project.cached_replies.create(key=b"key", reply=b"a reply")
    merge_tallies()
    merge_counts()
    services.delete_project(actor=admin, confirmation=HOSTILE)
    assert tasks.step()
    after = rows()
    # The first snapshot has this project's own row and its admin, whom the fixtures had already made.
    changed = {name for name in after if timeless(after[name]) != timeless(rows_before[name])}
    assert changed == {"accounts_user", "accounts_project", "accounts_membership"}
    assert len(after["accounts_project"]) == len(after["accounts_membership"]) == 1
