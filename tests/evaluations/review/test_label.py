import pytest

from judges.runtime.types import Output
from tests.fixtures import signed_in


@pytest.fixture
def version(make_spans, make_judge, make_version, run_all):
    make_spans("Hooli", "Globex", "fine")
    first = make_judge()
    run_all(first)
    run_all(make_version(first, keywords=["Hooli", "Globex"]))
    return first


def work_through(client, url):
    """Label everything in a queue `ok`, and return the outputs that were shown."""
    seen, page = [], client.get(url)
    while page.context["unit"]:
        seen.append(page.context["unit"].sections[0].blocks[0].body.text)
        page = client.post(url, {"unit": page.context["unit_id"], "label": "ok"}, follow=True)
    return sorted(seen)


@pytest.mark.parametrize(
    ("queue", "expected"), [("sample", ["Globex", "Hooli", "fine"]), ("changed", ["Globex"]), ("failures", ["Hooli"])]
)
def test_a_queue_shows_each_of_its_units_once(developer, version, queue, expected):
    assert work_through(signed_in(developer), f"/p/support-bot/review/{version.judge_id}/?queue={queue}") == expected
    assert set(version.judge.reviews.values_list("source", flat=True)) == {queue}


def test_the_verdict_is_hidden_until_the_answer(developer, admin, version):
    client, url = signed_in(developer), f"/p/support-bot/review/{version.judge_id}/?queue=failures"
    explanation = version.results.get(label="flagged").explanation
    page = client.get(url)
    assert explanation not in page.text
    assert explanation in client.post(url, {"unit": page.context["unit_id"], "label": "ok"}, follow=True).text
    assert work_through(signed_in(admin), url.replace("failures", "second")) == ["Hooli"]


def test_the_panel_labels_and_withdraws(developer, viewer, outsider, version):
    url = f"/p/support-bot/labels/span/{version.results.first().unit_id}/"
    form = {"judge": version.judge_id, "label": "flagged", "note": "Names a rival"}
    assert signed_in(viewer).post(url, form).status_code == 403
    assert signed_in(outsider).get(url.replace("support-bot", "other")).status_code == 404
    signed_in(developer).post(url, form)
    assert "Names a rival" in signed_in(viewer).get(url).text
    signed_in(developer).post(url, {"judge": version.judge_id, "withdraw": 1})
    assert not version.judge.reviews.exists()


def test_a_label_that_no_longer_passes_is_a_change(developer, version, make_version, run_all):
    run_all(make_version(version, outputs=[Output("flagged", False), Output("ok", None)]))
    url = f"/p/support-bot/review/{version.judge_id}/?queue=changed&to=0.2"
    assert work_through(signed_in(developer), url) == ["Globex", "fine"]
