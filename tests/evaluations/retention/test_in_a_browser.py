from playwright.sync_api import expect

from benchmarks.faults import export


def test_an_admin_deletes_a_trace_and_then_the_project(stack, page):
    project = stack.project("To be deleted")
    project.api().post("/v1/traces", json=export({1: "First answer", 2: "Second answer"}))
    project.sign_in(page)
    page.goto(project.url + "spans/?scope=trace&range=all")
    page.locator("[data-row]", has_text="First answer").click()
    page.locator("#panel .panel-head .menu > :first-child").click()
    page.get_by_role("button", name="Delete trace").click()
    page.locator("#dialog").get_by_role("button", name="Delete trace").click()
    expect(page.get_by_text("The trace is deleted.")).to_be_visible(timeout=20_000)
    expect(page.locator("[data-row]")).to_have_count(1)
    assert "scope=trace" in page.url and "unit=" not in page.url

    page.goto(project.url + "settings/data/")
    page.get_by_role("button", name="Delete project").click()
    page.get_by_label("Type the project’s name").fill("To be deleted")
    page.locator("#dialog").get_by_role("button", name="Delete project").click()
    expect(page.get_by_text("“To be deleted” is deleted.")).to_be_visible(timeout=20_000)
    stack.wait_until(lambda: stack.python("result = not Project._base_manager.filter(pk=pk)", pk=project.id))
