import re

import pytest
from playwright.sync_api import expect

from benchmarks import workload
from tests.fixtures import KEYWORD_SOURCE
from tests.support.mock_provider import MockProvider

SPANS = workload.spans(300)


@pytest.fixture
def project(stack, page):
    expect.set_options(timeout=20_000)
    made = stack.project()
    for body in workload.requests(SPANS):
        made.api("ingest").post("/v1/traces", data=body, headers={"Content-Type": "application/x-protobuf"})
    made.sign_in(page)
    return made


def mentions(*names):
    return sum(any(name in workload.output_of(span) for name in names) for span in SPANS)


def count(page, label):
    return page.locator(".count", has_text=label).locator("strong")


def write(page, text):
    page.locator(".cm-content").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def latest(stack, project, expression):
    code = f"v = Version.objects.filter(judge__project=project).latest('pk'); result = {expression}"
    return stack.python(code, project=project.id)


def test_a_competitor_alert_is_made_in_one_form(stack, project, page):
    page.goto(project.url)
    page.get_by_role("button", name="New evaluator").first.click()
    page.get_by_label("Search templates").fill("competitor")
    expect(page.locator("#dialog .card:visible")).to_have_count(1)
    page.get_by_role("link", name="Contains any keyword").click()
    page.get_by_label("Keywords").fill("; ".join(workload.COMPETITORS))
    flagged = mentions(*workload.COMPETITORS)
    expect(count(page, "flagged")).to_have_text(str(flagged))
    expect(page.locator("#test-unit")).to_contain_text(re.compile("|".join(workload.COMPETITORS)))
    page.get_by_label("Good").check()
    expect(count(page, "ok")).to_have_text(str(flagged))
    page.get_by_label("Bad").check()

    page.get_by_role("tab", name="Actions").click()
    page.get_by_role("button", name="Add a rule").click()
    page.get_by_role("button", name="Webhook", exact=True).click()
    page.get_by_label("Webhook address").fill("https://example.com/page")
    assert page.get_by_label("Signing secret").input_value().startswith("whsec_")
    assert "whsec_" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    page.reload()
    expect(page.get_by_label("Keywords")).to_have_value("; ".join(workload.COMPETITORS))
    page.keyboard.press("Control+s")
    expect(page.get_by_label("Signing secret")).to_be_focused()
    page.get_by_role("button", name="Generate").click()
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Version 0.0 is saved.")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0
    [rule] = latest(stack, project, "v.action_groups")
    assert rule["when"] == {"kind": "categorical", "values": ["flagged"]}
    assert rule["frequency"] == {"count": 1, "window_seconds": 300}


def test_code_is_tested_as_it_is_typed_then_saved_and_compared(stack, project, page):
    page.goto(project.url + "evaluators/create/?starter=plain")
    write(page, KEYWORD_SOURCE.replace("hooli", "nobody"))
    page.keyboard.press("Control+s")
    page.get_by_role("link", name="Edit", exact=True).click()

    write(page, "class Evaluator:\n    def evaluate(self, span)\n")
    expect(page.locator("#test-notice")).to_contain_text("evaluator.py, line 2")
    expect(page.locator(".cm-lintRange-error")).not_to_have_count(0)
    expect(page.locator("#field-names")).to_be_attached()
    page.keyboard.type('span.attributes["llm.mod')
    expect(page.get_by_role("option", name="llm.model_name")).to_be_visible()

    page.get_by_role("button", name="Add a file").click()
    page.get_by_label("Name of the new file").fill("rivals.py")
    page.keyboard.press("Enter")
    write(page, f"RIVALS = {workload.COMPETITORS}")
    page.get_by_role("button", name="evaluator.py").click()
    condition = 'any(name in span.output for name in RIVALS) and not print("caught")'
    write(page, "from rivals import RIVALS\n" + re.sub(r'"hooli" in .*:', condition + ":", KEYWORD_SOURCE))
    page.reload()
    expect(page.locator("#test-difference")).to_contain_text(
        f"{mentions(*workload.COMPETITORS)} differ from production"
    )
    page.locator("[data-view=changed]").click()
    expect(page.locator("[data-views]:visible")).to_have_count(mentions(*workload.COMPETITORS))
    expect(page.get_by_label("Printed output")).to_have_text("caught")

    page.keyboard.press("Control+s")
    page.get_by_label("What changed, and why?").fill("All rivals")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Production has not changed.")).to_be_visible()
    assert latest(stack, project, "[v.note, sorted(v.config['files'])]") == [
        "All rivals",
        ["evaluator.py", "rivals.py"],
    ]


def test_with_no_spans_a_condition_is_tried_on_typed_input_and_turned_into_code(stack, page):
    empty = stack.project()
    empty.sign_in(page, "developer")
    page.goto(empty.url + "evaluators/create/?template=json-parsable")
    expect(page.get_by_text("This project has no spans yet.")).to_be_visible(timeout=20_000)
    page.get_by_label("Output", exact=True).fill("{}")
    page.get_by_label("Input", exact=True).fill("a secret")
    page.get_by_role("button", name="Combine with another check").click()
    page.keyboard.type("secret")
    page.get_by_label("Field", exact=True).last.click()
    page.get_by_role("option", name="input", exact=True).click()
    expect(page.locator("#test-results .chip")).to_have_text("ok")
    page.get_by_label("Not", exact=True).last.check()
    expect(page.locator("#test-results .chip")).to_have_text("flagged")
    page.get_by_role("button", name="Customize as code").click()
    expect(page.locator(".cm-content")).to_contain_text("class Evaluator")


def test_a_prompt_is_previewed_while_typing_and_sent_only_on_request(project, page):
    with MockProvider() as mock:
        project.api().post("providers", json=mock.settings()).raise_for_status()
        page.goto(project.url + "evaluators/create/?prompt=blank")
        write(page, "Is this curt? {reply}")
        page.get_by_label("reply").fill("output")
        expect(page.locator(".sent")).to_contain_text('Is this curt? <data name="reply">')
        assert mock.requests == []
        page.keyboard.press("Control+Enter")
        expect(page.locator("[data-views] .flip .chip")).to_have_count(5)
        assert 0 < len(mock.requests) <= 5


def test_a_name_typed_before_the_scripts_arrive_is_kept(stack, project, page):
    held = []
    page.route("**/js/editor.js", lambda route: held.append(route))
    page.goto(f"{project.url}evaluators/create/?starter=plain", wait_until="commit")
    name = page.get_by_label("Name", exact=True)
    name.fill("typed-early")
    held.pop().continue_()
    expect(page.locator(".count").first).to_be_visible()
    expect(name).to_have_value("typed-early")
    page.get_by_role("button", name="Save evaluator").click()
    page.wait_for_url("**/versions/**")
    assert latest(stack, project, "v.judge.name") == "typed-early"
