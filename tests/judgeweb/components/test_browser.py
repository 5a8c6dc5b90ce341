import pytest
from playwright.sync_api import expect


@pytest.fixture
def site(stack, page):
    project = stack.project()
    project.sign_in(page)
    return project


def test_nothing_is_done_until_it_is_confirmed(site, page):
    page.goto(f"{site.url}settings/keys/")
    revoke, question = page.locator("main").get_by_role("button", name="Revoke"), page.get_by_role("dialog")
    revoke.first.click()
    page.keyboard.press("Escape")
    expect(question).to_be_hidden()
    revoke.first.click()
    question.get_by_role("button", name="Revoke").click()
    expect(page.locator(".toast")).to_be_visible()
    expect(revoke).to_have_count(len(site.keys) - 1)


def test_a_failure_inside_a_dialog_is_shown_above_it(site, page, console_errors):
    page.goto(site.url)
    page.get_by_role("button", name="New evaluator").first.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.evaluate("htmx.ajax('get', 'spans/0/', '#dialog')")
    toast = page.locator(".toast", has_text="may have been deleted")
    toast.get_by_role("button", name="Dismiss").click()
    expect(toast).to_be_hidden()
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#dialog")).to_be_empty()
    assert all("404" in error for error in console_errors)
    console_errors.clear()


def test_a_menu_works_by_keyboard(site, page):
    page.goto(site.url)
    account, sign_out = page.locator("summary", has_text="Account"), page.get_by_role("button", name="Sign out")
    account.press("Enter")
    expect(sign_out).to_be_in_viewport(ratio=1)
    sign_out.press("Escape")
    expect(sign_out).to_be_hidden()
    expect(account).to_be_focused()
