"""The product as people use it: a real server, worker, exporter and browser."""

import re

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from playwright.sync_api import expect

from tests.fixtures import KEYWORD_SOURCE

REPLIES = ["It is cheaper at Hooli."] * 3 + ["Globex ships sooner."] * 7 + ["Your refund is on its way."] * 20
BOTH_RIVALS = KEYWORD_SOURCE.replace('"hooli" in', '"globex" in span.output.lower() or "hooli" in')


@pytest.fixture
def project(stack):
    expect.set_options(timeout=30_000)
    made = stack.project()
    exporter = OTLPSpanExporter(f"{stack.url}/v1/traces", headers={"Authorization": f"Bearer {made.keys['ingest']}"})
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter))
    for reply in REPLIES:
        attributes = {"openinference.span.kind": "LLM", "input.value": "Any news?", "output.value": reply}
        provider.get_tracer("shop").start_span("answer", attributes=attributes).end()
    provider.shutdown()
    return made


def press(where, name):
    where.get_by_role("button", name=name).first.click()


def write(page, source):
    page.locator(".cm-content").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(source)


def expect_tested(page, label, count):
    expect(page.locator(".count", has_text=label).locator("strong")).to_have_text(str(count))


def create_in_code(page, project):
    page.goto(project.url)
    press(page, "New evaluator")
    press(page, "Create From Scratch")
    page.get_by_role("link", name="Code Evaluator").click()
    write(page, KEYWORD_SOURCE)
    page.get_by_label("Name", exact=True).fill("rivals")
    page.keyboard.press("Control+Enter")
    expect_tested(page, "flagged", 3)
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Version 0.0 is saved.")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text("rivals")


def save_next_version(page, source, flagged):
    page.get_by_role("link", name="Edit", exact=True).click()
    write(page, source)
    expect_tested(page, "flagged", flagged)
    page.keyboard.press("Control+s")
    press(page.locator("#dialog"), "Save version")
    expect(page.get_by_text("Production has not changed.")).to_be_visible()


def flagged_spans(project):
    reply = project.api().get("spans/count", params={"filter": "eval.rivals.label = 'flagged'"})
    assert reply.ok, reply.text
    return reply.json()["count"]


def test_from_the_first_spans_to_a_rollback(project, page):
    project.sign_in(page)
    dialog = page.locator("#dialog")
    page.goto(project.url)
    press(page, "New evaluator")
    page.get_by_role("link", name="Contains any keyword").click()
    page.get_by_label("Keywords").fill("refund")
    expect_tested(page, "flagged", 20)
    press(page, "Save evaluator")
    expect(page.get_by_text("0.0 in production")).to_be_visible()

    create_in_code(page, project)
    press(page, "Run on history")
    expect(dialog).to_contain_text("30 spans match")
    press(dialog, "Start run")
    expect(page.get_by_text("Completed")).to_be_visible()
    page.get_by_role("link", name="flagged").click()
    page.get_by_role("link", name="answer").first.click()
    expect(page.locator("#panel")).to_contain_text(re.compile("Mentions Hooli.*cheaper at Hooli", re.DOTALL))
    page.keyboard.press("Escape")

    save_next_version(page, BOTH_RIVALS, flagged=10)
    assert flagged_spans(project) == 3
    press(page, "Promote 0.1")
    expect(dialog.locator(".stat", has_text="Verdicts change").locator("strong")).to_have_text("7")
    press(dialog, "Promote 0.1")
    expect(page.get_by_text("0.1 in production")).to_be_visible()
    assert flagged_spans(project) == 10

    press(page, "Roll back to 0.0")
    press(dialog, "Roll back to 0.0")
    expect(page.get_by_text("0.0 in production")).to_be_visible()
    assert flagged_spans(project) == 3


def test_a_developer_labels_and_asks_and_an_admin_promotes_on_the_evidence(project, page):
    project.sign_in(page)
    dialog = page.locator("#dialog")
    create_in_code(page, project)
    page.get_by_role("link", name="Agreement").click()
    press(page, "Set gates")
    dialog.get_by_label("No labelled case").check()
    press(dialog, "Save gates")
    expect(page.get_by_text("The gates are saved.")).to_be_visible()

    project.sign_in(page, "developer")
    page.reload()
    save_next_version(page, KEYWORD_SOURCE.replace("hooli", "globex"), flagged=7)
    page.get_by_role("link", name="Compare verdicts").click()
    page.get_by_role("link", name="Label the changes").click()
    key = page.get_by_role("button", name="flagged").locator("kbd").inner_text()
    for done in range(1, 11):
        page.wait_for_load_state()
        page.keyboard.press(key)
        expect(page.get_by_text(f"You have labelled {done}")).to_be_visible()
    expect(page.get_by_text("Nothing left in this queue")).to_be_visible()
    page.get_by_role("link", name="Compare them").click()
    press(page, "Request promotion of 0.1")
    expect(dialog).to_contain_text("fixes 7 and breaks 3")
    dialog.get_by_label("Note for the admins").fill("Globex matters more now")
    press(dialog, "Request promotion of 0.1")
    expect(page.get_by_text("The admins will see")).to_be_visible()

    project.sign_in(page)
    page.goto(project.url)
    expect(page.get_by_text("Globex matters more now")).to_be_visible()
    press(page, "Review the evidence")
    expect(dialog).to_contain_text("3 of 10 went wrong")
    dialog.get_by_label("Override the gates").check()
    press(dialog, "Promote 0.1")
    expect(dialog).to_contain_text("Give a reason")
    expect(dialog.get_by_label("Override the gates")).to_be_checked()
    expect(dialog.get_by_text("Give a reason")).to_be_in_viewport(ratio=1)
    dialog.get_by_label("Reason", exact=True).fill("Hooli has closed")
    press(dialog, "Promote 0.1")
    expect(page.get_by_text("Gate overridden")).to_be_visible()
    assert flagged_spans(project) == 7


def test_the_demo_has_real_results_and_a_candidate_that_fixes_some_and_breaks_others(stack):
    # The planner's statistics are from before the project, as they are for a while after any new one.
    with stack.connect() as database:
        database.execute("ANALYZE")
    stack.manage("demo")
    assert stack.manage("demo").stdout == ""
    api = stack.project("Support bot (synthetic demo)").api()
    stack.wait_until(lambda: stack.python("result = not Run.objects.filter(state__in=['queued', 'running']).exists()"))
    judges = {judge["name"]: judge["id"] for judge in api.get("judges").json()["judges"]}
    gain = api.get(f"judges/{judges['no-competitors']}/agreement?version=0.2").json()["gain_over_production"]
    assert gain["fixed"] and gain["broken"]
    for failing in (
        "eval.refund-limit",
        "eval.brief-reply",
        "trace_eval.lookup-before-refund",
        "session_eval.customer-mood",
    ):
        reply = api.get("spans/count", params={"filter": f"{failing}.passed = false"})
        assert reply.json().get("count"), reply.text
    stack.wait_until(lambda: stack.python("result = Dataset.objects.get(name='Rival mentions').examples.count()"))
