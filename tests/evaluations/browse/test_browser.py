import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

SEED = """
from datetime import UTC, datetime
from evaluations.traces.ingest import ingest
from evaluations.traces.records import from_attributes

ingest(project=Project.objects.get(pk=pk), live=False, records=[
    from_attributes(
        {"openinference.span.kind": kind, "output.value": f"{name} says hello"},
        name=name, trace_id="a" * 32, start_time=datetime(2026, 6, 1, 12, minute, tzinfo=UTC),
    )
    for minute, (name, kind) in enumerate([("third", "LLM"), ("second", "TOOL"), ("first", "LLM")])
])
"""

TEN_JUDGES = """
from judges.runtime.types import Output
from judges.services.drafts import new_draft
from judges.services.versions import create_judge
from judgeweb.accounts.access import Actor

project = Project.objects.get(pk=pk)
for number in range(10):
    version = create_judge(actor=Actor.for_command(project), draft=new_draft(
        project=project, name=f"a-rather-long-evaluator-name-{number}", judge_type="deterministic",
        score_type="categorical", outputs=[Output("not grounded at all", False), Output("ok", True)],
        config={"expression": {"check": "exists", "field": "output"}},
    ))
    for span in Span.objects.filter(project=project):
        version.results.create(unit_id=span.pk, status="scored", label="not grounded at all", passed=False)
"""


@pytest.fixture
def site(stack, page):
    project = stack.project()
    stack.python(SEED, pk=project.id)
    project.sign_in(page, "viewer")
    page.goto(f"{project.url}spans/")
    return project


def test_rows_open_and_close_by_keyboard(site, page):
    title = page.locator("#panel h2")
    for key in "j", "j", "Enter":
        page.keyboard.press(key)
    expect(title).to_have_text("second")
    page.keyboard.press("j")
    expect(title).to_have_text("third")
    page.keyboard.press("k")
    expect(title).to_have_text("second")
    page.keyboard.press("Escape")
    expect(title).to_be_hidden()
    expect(page.get_by_role("link", name="second")).to_be_focused()
    assert "unit=" not in page.url


def test_back_forward_and_reload_follow_the_panel(site, page):
    title = page.locator("#panel h2")
    page.get_by_text("first says hello").click()
    page.locator(".tree-span", has_text="third").click()
    expect(title).to_have_text("third")
    page.reload()
    expect(title).to_have_text("third")
    page.go_back()
    expect(title).to_have_text("first")
    page.go_back()
    expect(title).to_be_hidden()
    page.go_forward()
    expect(title).to_have_text("first")
    page.get_by_role("tab", name="Attributes").click()
    expect(page.get_by_text("openinference.span.kind")).to_be_visible()


def test_a_filter_is_completed_applied_and_undone_by_back(site, page):
    page.keyboard.press("/")
    for typed, offered in ("kin", "kind"), ("= 'to", "'TOOL'"):
        page.keyboard.type(typed)
        expect(page.get_by_role("option").first).to_contain_text(offered)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("[data-row-link]")).to_have_text(["second"])
    expect(page.get_by_text("1 span", exact=True)).to_be_visible()
    page.go_back()
    expect(page.locator("[data-row-link]")).to_have_count(3)
    expect(page.get_by_role("combobox", name="Filter")).to_have_value("")


def test_times_are_in_the_readers_zone_and_links_name_theirs(site, browser):
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        site.sign_in(page, "viewer")
        page.goto(f"{site.url}spans/")
        page.locator("summary", has_text="All time").click()
        page.get_by_label("From").fill("2026-06-01T21:02")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator("[data-row] time")).to_have_text([re.compile("21:02:00")])
        assert "start=2026-06-01T12%3A02%3A00.000Z" in page.url


def test_ten_evaluators_fit_without_scrolling(site, stack, page):
    stack.python(TEN_JUDGES, pk=site.id)
    page.reload()
    expect(page.locator("[data-row] .chip")).to_have_count(30)
    assert page.locator(".table-wrap").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_phone_shows_each_verdict_without_scrolling_sideways_and_filters_by_one(site, stack, page):
    stack.python(TEN_JUDGES, pk=site.id)
    page.set_viewport_size({"width": 390, "height": 900})
    page.reload()
    chips = page.locator("[data-row]").first.locator(".chip")
    expect(chips).to_have_count(10)
    for chip in chips.all():
        expect(chip).to_be_in_viewport(ratio=1)

    page.locator("th.judged summary").last.click()
    page.get_by_role("link", name="Show failing").click()
    expect(page.locator("#search [name=filter]")).to_have_value(re.compile(r"passed = false$"))


def test_megabytes_of_text_can_be_shown_whole(site, stack, page):
    stack.python("Span.objects.filter(project=pk, name='second').update(output='مرحبا 你好 ' * 200_000)", pk=site.id)
    page.get_by_role("link", name="second").click()
    page.get_by_role("button", name="Show everything").click()
    page.locator(".pieces > :nth-child(200)").scroll_into_view_if_needed()
    expect(page.get_by_role("button", name="Show everything")).to_be_hidden()


def test_score_now_brings_the_result_into_the_panel_its_tree_and_the_list(site, stack, page):
    stack.python(TEN_JUDGES + "Result.objects.filter(version=version).delete()", pk=site.id)
    site.sign_in(page, "developer")
    page.reload()
    page.get_by_role("link", name="first").click()
    page.get_by_role("button", name="Score now").click()
    expect(page.get_by_role("region", name="Results").get_by_role("listitem")).to_have_count(10, timeout=20_000)
    expect(page.locator("[data-row][aria-current] .chip")).to_have_count(10)
    expect(page.locator("[data-row] .chip")).to_have_count(28)
    in_tree = page.locator(".tree-span[aria-current] .marks")
    shown = in_tree.inner_text()
    page.reload()
    expect(in_tree).to_have_text(shown, use_inner_text=True)


def test_a_signed_out_request_says_so_and_keeps_the_page(site, page, console_errors):
    page.wait_for_load_state("networkidle")
    page.context.clear_cookies()
    page.get_by_role("link", name="first").click()
    expect(page.locator(".toast")).to_contain_text("You are signed out")
    expect(page.locator("[data-row]")).to_have_count(3)
    assert all("401" in error for error in console_errors)
    console_errors.clear()


EXPORT = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
provider.get_tracer("shop").start_span("answer", attributes={"output.value": "It ships today."}).end()
"""


@pytest.mark.parametrize(("tab", "then"), [("curl", ""), ("application", '"$PYTHON" -c "$EXPORT"')])
def test_the_empty_pages_snippet_sends_a_span_that_then_appears(stack, page, tab, then):
    project = stack.project()
    project.sign_in(page)
    page.goto(f"{project.url}spans/")
    page.get_by_role("tab", name=tab).click()
    environment = {"PATH": os.environ["PATH"], "JUDGEWEB_API_KEY": project.keys["ingest"]}
    environment |= {"PYTHON": sys.executable, "EXPORT": EXPORT}
    snippet = page.get_by_role("tabpanel").locator("pre").inner_text()
    subprocess.run(["sh", "-c", f"{snippet}\n{then}"], env=environment, check=True)
    expect(page.locator("[data-row]")).to_contain_text("It ships today.", timeout=20_000)
