from tests.fixtures import signed_in

AUDIT = "/p/support-bot/settings/audit/"


def test_pages_cover_this_projects_entries_newest_first(admin, viewer, outsider):
    for number in range(60):
        admin.record("judge.save", str(number))
    outsider.record("judge.save", "elsewhere")
    client = signed_in(viewer)
    first = client.get(AUDIT).context
    second = client.get(AUDIT, {"cursor": first["older"]}).context
    assert [int(entry.summary) for entry in first["log"] + second["log"]] == list(range(59, -1, -1))
    assert second["older"] is None
    assert signed_in(outsider).get(AUDIT).status_code == 404


def test_search_ignores_case_beyond_ascii_and_text_stays_text(admin):
    admin.record("judge.promote", "Promoted <b>Évaluation</b>")
    admin.record("key.create", "Created a key")
    page = signed_in(admin).get(AUDIT, {"q": "évaluation", "cursor": "nonsense"}).text
    assert "&lt;b&gt;Évaluation" in page
    assert "Created a key" not in page
