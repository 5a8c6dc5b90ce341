from playwright.sync_api import expect

from benchmarks import workload
from benchmarks.ingest import send
from tests.support.mock_provider import KEY, MockProvider

PROPOSAL = {
    "name": "no-rivals",
    "type": "prompt",
    "filter": "kind = 'LLM'",
    "labels": [{"name": "flagged", "passes": False}, {"name": "ok", "passes": True}],
    "implementation": "Does this send the customer to a rival? {output}",
}


def test_from_no_provider_to_a_tested_draft(stack, page):
    project = stack.project()
    send(project, list(workload.requests(workload.spans(60))))
    project.sign_in(page)
    with MockProvider() as mock:
        page.goto(project.url + "settings/providers/")
        page.get_by_role("button", name="Another endpoint").click()
        for label, text in {"Name": "Mock", "Address": mock.url, "API key": KEY, "Lite model": "tiny"}.items():
            page.get_by_role("dialog").get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name="Test connection").click()
        expect(page.get_by_role("dialog")).to_contain_text("Works", timeout=60_000)
        # The key was typed only once, before the test.
        with page.expect_navigation():
            page.get_by_role("button", name="Save", exact=True).click()
        page.get_by_text("key stored").wait_for()

        mock.script = [PROPOSAL]
        page.goto(project.url)
        page.get_by_role("button", name="New evaluator").first.click()
        page.get_by_role("button", name="Create From Scratch").click()
        page.get_by_role("button", name="Describe It").click()
        page.get_by_label("What should it check?").fill("Flag answers that recommend a rival")
        page.get_by_role("button", name="Draft it").click()
        page.get_by_text("Nothing stands out").first.wait_for(timeout=60_000)
    assert project.api().get("judges").json() == {"judges": []}
