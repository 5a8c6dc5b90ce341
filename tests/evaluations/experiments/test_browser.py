from playwright.sync_api import expect

from tests.judges.api.bodies import new_judge


def test_a_developer_makes_a_dataset_and_runs_an_evaluator_on_it(stack, page):
    site = stack.project()
    site.api().post("judges", json=new_judge()).raise_for_status()
    site.sign_in(page, "developer")
    dialog = page.locator("#dialog")

    page.goto(site.url + "datasets/")
    page.get_by_role("button", name="New dataset").click()
    dialog.get_by_label("Name").fill("Golden")
    dialog.get_by_role("button", name="Create dataset").click()
    page.get_by_role("button", name="Add example").click()
    dialog.locator("[name=actual_output]").fill("Cheaper at Hooli")
    dialog.get_by_role("button", name="Add example").click()
    page.get_by_role("button", name="Run evaluators").click()
    dialog.get_by_role("button", name="Run", exact=True).click()

    page.locator("[data-row] .chip.fail").wait_for()
    page.locator(".run-summary .legend").wait_for()
    page.get_by_role("link", name="Cheaper at Hooli").click()
    page.wait_for_url("**/?unit=*")
    page.reload()
    expect(page.locator("#panel")).to_contain_text("flagged", timeout=20_000)
